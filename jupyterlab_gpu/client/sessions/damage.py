"""Says what is wrong with a damaged record, and ends its job all the same."""

import re
import time

from ...record import files
from ...record.contents import Closed, session_of
from ...record.snapshot import Record
from ..errors import Failure, tail
from ..events import Notice
from ..remote.login_node import LoginNode
from ..schedulers import queueing
from ..schedulers.queue import State
from .find import find_jobs
from .session import Session

_PEM = r"-----BEGIN {0}-----\n[A-Za-z0-9+/=\n]+-----END {0}-----\n?"
_WHOLE_KEY = re.compile(_PEM.format("PRIVATE KEY") + _PEM.format("CERTIFICATE"))


def check_usable(node: LoginNode, record: Record) -> None:
    """Raises if one of the files that lead to a ready session is damaged."""
    token, key = record.secret(files.TOKEN), record.secret(files.KEY)
    faults = {
        files.DESCRIPTION: record.is_damaged,
        files.READY: record.has_damaged_ready,
        files.TOKEN: token is not None and not re.fullmatch("[0-9a-f]{48,}", token),
        files.KEY: key is not None and not _WHOLE_KEY.fullmatch(key),
    }
    for name in filter(faults.get, faults):
        raise damaged_file(node, record.id, name)


def damaged_file(node: LoginNode, record_id: str, name: str) -> Failure:
    session_id = session_of(record_id)
    return Failure(
        f"{session_id} cannot be reached, because {node.folder(record_id)}/{name} is damaged.",
        advice="A full disk or a crash of the file server can do that. Save your work in any tab "
        f"that is open, and end the session: {node.login.command_line('stop', session_id)}",
    )


def stop_damaged(node: LoginNode, record: Record, shutdown_seconds: float) -> Session:
    """Ends a session that has been asked to stop, and whose record does not name its scheduler."""
    warning = f"The record of {record.id} is damaged, so every scheduler is asked for its job."
    node.caller.view.show(Notice(warning, warning=True))
    deadline = time.monotonic() + shutdown_seconds
    while record.started and not record.ended and (left := deadline - time.monotonic()) > 0:
        record = node.await_change(record, left)
    node.end_launcher(record.id)
    job_id = record.job_id
    for scheduler in (each for each in queueing() if node.survey.cluster_names.get(each.name)):
        said = ""
        for _ in range(2):  # the second look is to see that the job has gone
            jobs = find_jobs(node, scheduler, [record], ())
            job = jobs.get(record.id)
            if record.id in jobs and (job is None or job.state is State.ENDED):
                break
            if job:
                job_id, said = job.id, node.ask(scheduler.cancel_command(job, ())).text
        else:
            raise Failure(
                f"{scheduler.title} has not confirmed that {record.id} has ended.",
                evidence=tail(said),
                advice=f"Try again later: {node.login.command_line('stop', record.id)}",
            )
    node.close_records({record.id: Closed(job_id, at=record.read_at)})
    return Session(node.read(record.id))
