"""What a project's folders here and on a cluster last had in common.

If it is lost, files that are equal are found so again, and those that differ are kept as conflicts.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import filelock

from ..cancellation import Cancellation
from ..errors import Failure
from . import store

_KIND = "synced"
FORMAT = 1


class Agreed(NamedTuple):
    """The content that both sides had at one path, and each side's stamp for it."""

    digest: str
    here: str
    there: str
    was_sent: bool  # whether a push wrote it there


@dataclass
class Synced:
    files: dict[str, Agreed] = field(default_factory=dict)
    #: Each folder of the last push, with the fingerprint of its rules for ignoring.
    folders: dict[str, str] = field(default_factory=dict)
    #: The digest and stamp of each file that was on its way when a push was cut off.
    in_doubt: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: The paths that cannot be sent and of which the user has been told.
    passed_over: list[str] = field(default_factory=list)


@contextmanager
def synced(key: object, cancellation: Cancellation) -> Iterator[Synced]:
    """Waits for any other push or pull with that key. It is saved however the block ends."""
    lock = filelock.FileLock(store.file_of(_KIND, key).with_suffix(".lock"))
    _acquire(lock, cancellation)
    try:
        record = _load(key)
        try:
            yield record
        finally:
            store.save(_KIND, key, {"format": FORMAT, **vars(record)})
    finally:
        lock.release()


def _acquire(lock: filelock.BaseFileLock, cancellation: Cancellation) -> None:
    while not lock.is_locked:
        cancellation.check()
        try:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=0.25)
        except OSError as error:
            what = f"gpunb cannot keep its notes on your project: {error}"
            raise Failure(what, advice="Make that folder writable, and try again.") from error


def _load(key: object) -> Synced:
    saved = store.load(_KIND, key)
    with suppress(TypeError, KeyError, AttributeError):
        if saved["format"] == FORMAT:
            files = {path: Agreed._make(each) for path, each in saved["files"].items()}
            return Synced(files, saved["folders"], saved["in_doubt"], saved["passed_over"])
    return Synced()
