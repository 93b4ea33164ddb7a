"""Returns a finished job's results and removes its copy; and finds the copies that are due."""

import atexit
import contextlib
import errno
import fcntl
import glob
import os
import shutil
import time
from typing import List, Optional

from ..record import files
from . import layout
from .layout import Copy
from .results import Results

# With no record, it may be a `submit` that is under way. A job that runs keeps its copy's time new.
_ABANDONED_SECONDS = 24 * 3600


def settle(copy: Copy, session_id: str, remove_at_exit: bool = False) -> Optional[str]:
    """Returns the results and removes the copy. If one fails, the copy stays, and this says why."""
    try:
        with open(copy.note(layout.ORIGIN), "r+b") as lock:
            if not _try_lock(lock.fileno()):
                return None
            problems = Results(copy, session_id).finish()
        if not problems:
            # Half a copy would pass for one in which the job had deleted its results.
            old = f"{os.path.dirname(copy.place)}/.old-{copy.name}"
            os.rename(copy.place, old)
            if remove_at_exit:
                atexit.register(_remove_tree, old)
            else:
                _remove_tree(old)
            return None
    except (OSError, ValueError) as error:
        if not os.path.isdir(copy.place):  # another command has just settled it
            return None
        problems = [str(error)]
    more = f", and {len(problems) - 1} more" if problems[1:] else ""
    return (
        f"{session_id}: Some results could not be put in the project's folder ({problems[0]}"
        f"{more}). They are in {copy.inside(copy.top)}, and 'gpunb pull' will try again."
    )


def settle_finished(project: str, unwanted: Optional[str] = None) -> List[str]:
    """Settles each copy whose job has gone, and returns the failures.

    `unwanted` names a copy whose submission has probably failed.
    """
    failures = []
    for place in _own_entries(f"{project}/{layout.JOBS}"):
        name = os.path.basename(place)
        with contextlib.suppress(OSError, ValueError):
            is_abandoned = time.time() - os.lstat(place).st_mtime > _ABANDONED_SECONDS
            if name.startswith(".old-") or (name.startswith(".draft-") and is_abandoned):
                _remove_tree(place)
            elif not name.startswith("."):
                failures.append(_settle_if_finished(Copy(place), is_abandoned or name == unwanted))
    return list(filter(None, failures))


def take_news(project: str) -> List[str]:
    """What the user has yet to be told."""
    lines: List[str] = []
    for path in _own_entries(f"{project}/{layout.NEWS}"):
        with contextlib.suppress(FileNotFoundError):
            with open(path, "rb") as file:
                lines += map(os.fsdecode, file.read().split(b"\0")[:-1])
            os.unlink(path)
    return list(dict.fromkeys(lines))


def _settle_if_finished(copy: Copy, needs_no_record: bool) -> Optional[str]:
    sessions = glob.escape(copy.read_origin().sessions)
    marks = glob.glob(f"{sessions}/*/{files.copy_mark(copy.name)}")
    if not marks and needs_no_record:
        return settle(copy, copy.name)
    for record in map(os.path.dirname, marks):
        if files.CLOSED in os.listdir(record):
            return settle(copy, os.path.basename(record))
    return None


def _own_entries(folder: str) -> List[str]:
    """Those of this user, as a lab may share the project's folder."""
    paths = []
    for path in glob.glob(f"{glob.escape(folder)}/*") + glob.glob(f"{glob.escape(folder)}/.*"):
        with contextlib.suppress(FileNotFoundError):
            if os.lstat(path).st_uid == os.getuid():
                paths.append(path)
    return sorted(paths)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some file systems have no locks
        return error.errno != errno.EAGAIN
    return True


def _remove_tree(root: str) -> None:
    shutil.rmtree(root, ignore_errors=True)
    for folder, _, _ in os.walk(root):  # the job may have made some read-only
        with contextlib.suppress(OSError):
            os.chmod(folder, 0o700)
    shutil.rmtree(root, ignore_errors=True)
