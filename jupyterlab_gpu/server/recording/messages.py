"""Turns one kernel's messages into its runs."""

import time
from typing import Any, Dict, List, Optional
from weakref import WeakValueDictionary

from ...cells import run as runs
from ...cells.journal import Journal
from ...cells.run import Content, Run


def now() -> int:
    return int(time.time() * 1e6)


class KernelRuns:
    def __init__(self, kernel_id: str, journal: Journal) -> None:
        self._kernel_id = kernel_id
        self._journal = journal
        self._runs: "WeakValueDictionary[str, Run]" = WeakValueDictionary()
        self._captures: Dict[str, str] = {}  # an Output widget, and the run that it listens to

    def request(self, message: Dict[str, Any], path: Optional[str]) -> Optional[Run]:
        """None for code that a front end runs for itself."""
        header, content = message["header"], message["content"]
        if content.get("silent") or content.get("store_history") is False:
            return None
        if header["msg_id"] in self._journal.runs:
            return None
        cell = (message.get("metadata") or {}).get("cellId")
        facts = {
            "id": str(header["msg_id"]),
            "kernel": self._kernel_id,
            "client": str(header.get("session")),
            "path": path,
            "claimed": path is not None,
            "cell": cell if isinstance(cell, str) else None,
            "code": str(content["code"]),
            "sent": now(),
            "state": runs.QUEUED,
            "count": None,
            "seen": 0,
            "saved": 0,
        }
        run = self._runs[header["msg_id"]] = self._journal.begin(facts)
        return run

    def hear(self, kind: str, at: int, parent: str, content: Content) -> None:
        run = self._runs.get(parent)
        if kind == "comm_msg":
            self._note_capture(content)
        elif kind in (runs.DISPLAY, runs.UPDATE) and runs.display_id(content):
            for holder in self._holders(runs.display_id(content)):
                holder.add(runs.UPDATE, at, content)
        if run is None:
            return
        if kind == "execute_input":
            run.note(at, state=runs.RUNNING, count=content.get("execution_count"))
        elif kind == "status" and content["execution_state"] == "idle" and not run.ended:
            skipped = run.facts["state"] == runs.QUEUED and not run.has_output
            run.note(at, state=runs.SKIPPED if skipped else runs.DONE)
        elif kind in runs.OUTPUTS and parent not in self._captures.values():
            run.add(kind, at, content)

    def lose(self) -> None:
        """The kernel's process has gone."""
        self._captures.clear()
        for run in list(self._runs.values()):
            if not run.ended:
                run.note(state=runs.LOST if run.facts["state"] == runs.RUNNING else runs.SKIPPED)
        self._runs.clear()

    def _holders(self, display: Optional[str]) -> List[Run]:
        return [run for run in self._runs.values() if run.shows(display)]

    def _note_capture(self, content: Content) -> None:
        """While an Output widget names a run, a page gives it that run's output and its clears."""
        data = content.get("data")
        state = data.get("state") if isinstance(data, dict) else None
        if isinstance(state, dict) and "msg_id" in state:
            self._captures.pop(content["comm_id"], None)
            if state["msg_id"]:
                self._captures[content["comm_id"]] = state["msg_id"]
