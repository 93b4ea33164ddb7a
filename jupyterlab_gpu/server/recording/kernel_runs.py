"""Turns one kernel's requests and output messages into runs in the journal."""

import time
from typing import Any, Dict, List, Optional, Set
from weakref import WeakValueDictionary

from ...cells import run as runs
from ...cells.journal import Journal
from ...cells.run import Content, Run


def now() -> int:
    """The time in microseconds, as the journal counts it."""
    return int(time.time() * 1e6)


class KernelRuns:
    """Keeps the state and the output of one kernel's runs up to date."""

    def __init__(self, kernel_id: str, journal: Journal) -> None:
        self._kernel_id = kernel_id
        self._journal = journal
        self._runs: "WeakValueDictionary[str, Run]" = WeakValueDictionary()
        self._captures: Dict[str, str] = {}  # by Output widget, the run that it captures
        self._displays: Dict[Optional[str], Set[str]] = {}  # by id, the runs that have shown each
        self._displays_in_use = 0  # when they were last counted

    def on_request(self, message: Dict[str, Any], path: Optional[str]) -> Optional[Run]:
        """Adds a run for an execute_request. `path` is its notebook, if a page has named it.

        Returns None for a repeated request, and for code that a front end runs for itself.
        """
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
        run = self._runs[header["msg_id"]] = self._journal.add_run(facts)
        return run

    def on_message(self, kind: str, at: int, parent: str, content: Content) -> None:
        """Applies a message from the kernel. `parent` is the id of the request that caused it."""
        run = self._runs.get(parent)
        if kind == "comm_msg":
            self._track_output_widget(content)
        elif kind in (runs.DISPLAY, runs.UPDATE) and runs.display_id(content):
            for owner in self._runs_with_display(runs.display_id(content)):
                owner.add(runs.UPDATE, at, content)
        if run is None:
            return
        if kind == "execute_input":
            run.update_facts(at, state=runs.RUNNING, count=content.get("execution_count"))
        elif kind == "status" and content["execution_state"] == "idle" and not run.ended:
            skipped = run.facts["state"] == runs.QUEUED and not run.has_output
            run.update_facts(at, state=runs.SKIPPED if skipped else runs.DONE)
        elif kind in runs.OUTPUTS and parent not in self._captures.values():
            run.add(kind, at, content)
            if kind == runs.DISPLAY and runs.display_id(content):
                self._note_display(runs.display_id(content), parent)

    def on_kernel_exit(self) -> None:
        """Ends the unfinished runs: a running one is lost, and a queued one is skipped."""
        self._captures.clear()
        self._displays.clear()
        for run in list(self._runs.values()):
            if not run.ended:
                run.update_facts(
                    state=runs.LOST if run.facts["state"] == runs.RUNNING else runs.SKIPPED
                )
        self._runs.clear()

    def _runs_with_display(self, display: Optional[str]) -> List[Run]:
        shown_by = map(self._runs.get, self._displays.get(display, ()))
        return [run for run in shown_by if run and run.has_display(display)]

    def _note_display(self, display: Optional[str], run_id: str) -> None:
        """Notes who shows a display. Now and then it forgets those that were cleared or dropped."""
        self._displays.setdefault(display, set()).add(run_id)
        if len(self._displays) > 2 * self._displays_in_use:
            owners = ((each, self._runs_with_display(each)) for each in self._displays)
            self._displays = {each: {run.id for run in found} for each, found in owners if found}
            self._displays_in_use = len(self._displays)

    def _track_output_widget(self, content: Content) -> None:
        """Notes when an Output widget starts or stops capturing a run.

        Meanwhile a page gives that run's output and its clears to the widget, and not to the cell.
        """
        data = content.get("data")
        state = data.get("state") if isinstance(data, dict) else None
        if isinstance(state, dict) and "msg_id" in state:
            self._captures.pop(content["comm_id"], None)
            if state["msg_id"]:
                self._captures[content["comm_id"]] = state["msg_id"]
