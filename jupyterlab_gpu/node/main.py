"""Runs the supervisor, and however it ends, cleans up and records why."""

import contextlib
import errno
import os
import signal
import time
import traceback
from typing import List, Optional

from .. import job
from ..record import files, variables
from ..record.contents import BATCH, Ended, Problem
from ..record.folder import Folder
from ..wire import open_files
from . import reaper
from .exceptions import SessionFailed, SessionOver
from .last_error import last_error
from .out_of_memory import MemoryWatch
from .supervisor import Supervisor
from .threads import log
from .work import end_strays


def main(arguments: List[str]) -> int:
    """Returns the job's exit status."""
    folder = Folder(os.environ[variables.SESSION_DIR])
    reaper.adopt_orphans()
    open_files.raise_limit()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(end_strays)
        cleanup.callback(folder.remove_secrets)
        ended = _run(folder, "--activated" in arguments, cleanup)
        if ended.reason == "time-limit" and folder.description.asked.kind == BATCH:
            _record(folder, ended)  # now, as work that is saving may last until we are killed
    _record(folder, ended)
    folder.give_space_back()
    return _exit_status(folder, ended)


def _record(folder: Folder, ended: Ended) -> None:
    if ended.status:
        ended = ended._replace(last_error=last_error(folder, ended.status))
    with contextlib.suppress(OSError):
        if not folder.has(files.ENDED):
            folder.write_ended(ended._replace(at=time.time(), output_sizes=folder.output_sizes()))


def _run(folder: Folder, activated: bool, cleanup: contextlib.ExitStack) -> Ended:
    code, memory = None, MemoryWatch()
    try:
        if not folder.description.is_readable:
            path = folder.path(files.DESCRIPTION)
            raise SessionFailed(f"The job cannot read {path}.", "Start a new session.")
        folder.set_space_aside()
        Supervisor(folder, activated, memory).run(cleanup)
    except SessionOver as over:
        killed_by = _signal_in(over.code)
        status = 128 + killed_by if killed_by else over.code
        return Ended(
            over.reason, status, signal=killed_by, out_of_memory=memory.explains(over.code)
        )
    except SessionFailed as failed:
        problem, code = failed.problem, failed.code
    except Exception as error:
        problem = _explain(error)
    try:
        folder.write_problem(problem)
    except OSError as error:
        log(f"cannot write in the session folder: {error.strerror}")
    return Ended("failed", signal=_signal_in(code), out_of_memory=memory.explains(code))


def _explain(error: Exception) -> Problem:
    if isinstance(error, BlockingIOError) or "can't start new thread" in str(error):
        return Problem(
            "The job could not start a process, as you are at your limit on this node.",
            "End some of your processes there, or raise 'ulimit -u', then try again.",
        )
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Check your disk quota and the node's /tmp, then try" if full else "Try"
        return Problem(f"The job could not go on: {error}.", f"{advice} again.")
    log(traceback.format_exc().rstrip())
    return Problem(f"gpunb failed inside the job: {error!r}.", "Please report it, with its log.")


def _signal_in(code: Optional[int]) -> Optional[int]:
    return -code if code and code < 0 else None


def _exit_status(folder: Folder, ended: Ended) -> int:
    """The job's status. A batch job's is 0 only on success, as other jobs may depend on it."""
    scheduler = folder.description.scheduler
    current = job.find(os.environ, scheduler) or job.JOB_TYPES.get(scheduler)
    if ended.reason == "failed" or (current and ended.status in current.reserved_statuses):
        return 1  # ended.json has the real one
    must_show_kill = ended.reason == "signal" and current and current.goes_by_status_alone
    if ended.status is None and (folder.description.asked.kind == BATCH or must_show_kill):
        return 128 + signal.SIGTERM
    return ended.status or 0
