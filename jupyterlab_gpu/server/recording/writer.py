"""Keeps the journal's file in the session's folder up to date, without ever waiting for a disk."""

import asyncio
import contextlib
import logging
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import List, Optional

from ...cells.journal import Journal, file_name

# A file is replaced once it is this much more than twice what is still wanted of it.
_SLACK_BYTES = 1_000_000


class Writer:
    def __init__(self, folder: str, journal: Journal, log: logging.Logger) -> None:
        self._folder = folder
        self._journal = journal
        self._log = log
        self._thread = ThreadPoolExecutor(1)
        self._writing: "Optional[Future[None]]" = None
        self._generation = self._size = 0
        self._failed = False

    def flush(self) -> None:
        """While a write hangs, the journal holds what comes next, within its bound."""
        if self._failed or (self._writing and not self._writing.done()):
            return
        lines = self._journal.take_unwritten(everything=False)
        if not lines:
            return
        self._size += sum(map(len, lines))
        anew = not self._generation or self._size > 2 * self._journal.size + _SLACK_BYTES
        if anew:
            lines = self._journal.take_unwritten(everything=True)
            self._generation, self._size = self._generation + 1, sum(map(len, lines))
        self._writing = self._thread.submit(self._write, lines, anew)

    async def close(self) -> None:
        await self._wait()
        self.flush()
        await self._wait()
        self._thread.shutdown(wait=False)

    async def _wait(self) -> None:
        if self._writing:
            await asyncio.wait([asyncio.wrap_future(self._writing)], timeout=1)

    def _write(self, lines: List[bytes], anew: bool) -> None:
        path, draft = self._path(self._generation), os.path.join(self._folder, ".cells")
        try:
            # Closing it each time is what makes NFS show it to the login node.
            with open(draft if anew else path, "wb" if anew else "ab", opener=_private) as file:
                file.writelines(lines)
            if anew:
                os.rename(draft, path)
                _remove(self._path(self._generation - 1))
        except OSError as error:
            # Trying again could take the room that the user frees for their notebook.
            self._failed = True
            self._log.warning("The record of cells' output on disk stops here: %s", error)
            _remove(draft)

    def _path(self, generation: int) -> str:
        return os.path.join(self._folder, file_name(generation))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
