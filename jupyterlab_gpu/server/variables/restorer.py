"""Offers saved variables to the first kernel of their notebook, and keeps the note on them."""

import asyncio
import os
from typing import Any, Dict, Optional, Set

from ...variables import folder
from ..futures import log_failure
from .asking import KernelGone, KernelUnsupported, RequestFailed, ask
from .note import Note, write_note
from .store import Store

_UNFINISHED = "an earlier attempt to load them did not finish"
_DIED = "the kernel died as it loaded them"
_RESTARTED = "the kernel was restarted as it loaded them"
_NO_WARNING = "the last job ended with no time to save them"
_TOO_LATE = "this kernel had already run a cell"


class Restorer:
    """Has each new kernel load its notebook's saved variables, at most once."""

    def __init__(self, server: Any, store: Store) -> None:
        self._server, self._store = server, store
        self._loads: "Dict[str, asyncio.Future[None]]" = {}
        self._notes: Dict[str, Note] = {}
        self._served: Set[str] = set()  # kernels that may be offered nothing more
        #: By kernel, the pages that show its note themselves.
        self.shown_to: Dict[str, Set[str]] = {}

    def offer(self, session: Dict[str, Any]) -> None:
        """Hands a notebook's saved variables, if it has any, to its session's kernel.

        Once this returns, the kernel will load them before it runs anything.
        """
        notebook = self._store.notebook_of(session)
        kernel_id: str = session["kernel"]["id"]
        names = self._store.left_for(notebook) if notebook else []
        if not names or kernel_id in self._served:
            return
        self._served.add(kernel_id)
        name = max(names, key=self._store.has_saved)
        if name.endswith(folder.LOADING):
            self._conclude(kernel_id, {"problem": _UNFINISHED})
        elif not self._store.has_saved(name):
            self._conclude(kernel_id, {"problem": self._store.label_of(name).get("problem")})
        else:
            os.rename(self._store.path(name), self._store.path(kernel_id + folder.OFFERED))
            load = self._loads[kernel_id] = asyncio.ensure_future(self._load(kernel_id))
            log_failure(load, self._server.log, "A notebook's variables could not be loaded.")
        for name in names:
            self._store.remove(name)

    def expect(self, kernel_id: str) -> None:
        """Notes that no variables were saved, if a replacement kernel was offered none."""
        if kernel_id in self._server.kernel_manager and kernel_id not in self._served:
            self._served.add(kernel_id)
            self._conclude(kernel_id, {"problem": _NO_WARNING})

    def is_loading(self, kernel_id: str) -> bool:
        self._collect_report(kernel_id)
        return kernel_id in self._loads

    def note_for(self, kernel_id: str) -> Optional[Note]:
        self._collect_report(kernel_id)
        return self._notes.get(kernel_id)

    def dismiss(self, kernel_id: str) -> None:
        self._notes.pop(kernel_id, None)

    def forget(self, kernel_id: str, is_restart: bool) -> None:
        """Drops the load and the note of a kernel that is being restarted or shut down.

        One that is shut down before it begins to load leaves the variables for the next.
        """
        self._served.add(kernel_id)
        self._collect_report(kernel_id)
        self.dismiss(kernel_id)
        self.shown_to.pop(kernel_id, None)
        if kernel_id in self._loads:
            self._loads.pop(kernel_id).cancel()
            self._store.remove(kernel_id + folder.REPORT)
            if is_restart:
                self._store.remove(kernel_id + folder.OFFERED)
                self._store.remove(kernel_id + folder.LOADING)
                self._conclude(kernel_id, {"problem": _RESTARTED})

    async def _load(self, kernel_id: str) -> None:
        offered = self._store.path(kernel_id + folder.OFFERED)
        try:
            await ask(self._server, kernel_id, "load")
            problem = _TOO_LATE if os.path.exists(offered) else None
        except KernelUnsupported as error:
            problem = str(error)
        except RequestFailed as error:
            problem = f"loading them failed ({error})"
        except KernelGone:
            problem = _DIED
        if self.is_loading(kernel_id):
            unknown = {"remarks": ["There was no room on the disk to note which came back."]}
            self._conclude(kernel_id, {"problem": problem} if problem else unknown)
        self._store.remove(kernel_id + folder.OFFERED)
        self._store.remove(kernel_id + folder.LOADING)

    def _collect_report(self, kernel_id: str) -> None:
        """Ends a load once its report is on disk, which is before any output of the first cell."""
        if kernel_id in self._loads:
            report = folder.read_json(self._store.path(kernel_id + folder.REPORT))
            if report:
                self._conclude(kernel_id, report)

    def _conclude(self, kernel_id: str, report: Dict[str, Any]) -> None:
        self._loads.pop(kernel_id, None)
        self._store.remove(kernel_id + folder.REPORT)
        note = write_note(report)
        if note:
            self._notes[kernel_id] = note
