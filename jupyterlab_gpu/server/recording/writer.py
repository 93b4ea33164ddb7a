"""Keeps the journal's file in the session's folder up to date."""

import asyncio
import contextlib
import logging
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import List, Optional

from ...cells.journal import Journal, file_name

# A file is replaced once it is this much more than twice what is still wanted of it.
_SLACK_BYTES = 1_000_000


class JournalWriter:
    """Writes from a thread, so that the server never waits for the disk."""

    def __init__(self, folder: str, journal: Journal, log: logging.Logger) -> None:
        self._folder = folder
        self._journal = journal
        self._log = log
        self._thread = ThreadPoolExecutor(1)
        self._writing: "Optional[Future[None]]" = None
        self._generation = self._size = 0
        self._failed = False

    def flush(self) -> None:
        """Starts writing what is new, or the next file if most of this one is outdated.

        It does nothing while a write hangs. The journal holds what comes next, within its size
        limit.
        """
        if self._failed or (self._writing and not self._writing.done()):
            return
        lines = self._journal.take_unwritten(everything=False)
        if not lines:
            return
        self._size += sum(map(len, lines))
        is_new_file = not self._generation or self._size > 2 * self._journal.size + _SLACK_BYTES
        if is_new_file:
            lines = self._journal.take_unwritten(everything=True)
            self._generation, self._size = self._generation + 1, sum(map(len, lines))
        self._writing = self._thread.submit(self._write, lines, is_new_file)

    async def close(self) -> None:
        """Writes what is left, and waits at most two seconds for the disk."""
        await self._wait()
        self.flush()
        await self._wait()
        self._thread.shutdown(wait=False)

    async def _wait(self) -> None:
        if self._writing:
            await asyncio.wait([asyncio.wrap_future(self._writing)], timeout=1)

    def _write(self, lines: List[bytes], is_new_file: bool) -> None:
        path, temporary = self._path(self._generation), os.path.join(self._folder, ".cells")
        try:
            # Closing it each time is what makes NFS show it to the login node.
            with open(
                temporary if is_new_file else path,
                "wb" if is_new_file else "ab",
                opener=_open_private,
            ) as file:
                file.writelines(lines)
            if is_new_file:
                os.rename(temporary, path)
                _remove(self._path(self._generation - 1))
        except OSError as error:
            # Trying again could take the room that the user frees for their notebook.
            self._failed = True
            self._log.warning("The record of cells' output on disk stops here: %s", error)
            _remove(temporary)
        except Exception:
            # These lines are lost, and later ones would make no sense without them.
            self._failed = True
            self._log.exception("The record of cells' output on disk stops here.")
            _remove(temporary)

    def _path(self, generation: int) -> str:
        return os.path.join(self._folder, file_name(generation))


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
