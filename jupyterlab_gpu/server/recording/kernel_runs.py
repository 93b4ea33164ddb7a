"""Turns one kernel's requests and output messages into runs in the journal."""

from collections import deque
from typing import Any, Deque, Dict, List, Optional, Sequence, Set
from weakref import WeakValueDictionary

from ...cells import run as runs
from ...cells.journal import Journal
from ...cells.run import Content, Run
from . import dates
from .widgets.states import WidgetStates
from .widgets.text import WidgetTexts

COMMS = ("comm_open", "comm_msg", "comm_close")
_REMEMBERED_REQUESTS = 10_000


class KernelRuns:
    """Keeps the state and the output of one kernel's runs up to date."""

    def __init__(self, kernel_id: str, journal: Journal) -> None:
        self._kernel_id = kernel_id
        self._journal = journal
        self._runs: "WeakValueDictionary[str, Run]" = WeakValueDictionary()
        self._unfinished: Dict[str, str] = {}  # each one's client, by its id
        self._requests: Deque[str] = deque(maxlen=_REMEMBERED_REQUESTS)  # recorded or not
        self.widgets = WidgetStates()
        self._widget_texts = WidgetTexts(self.widgets, journal.runs)
        self._displays: Dict[Optional[str], Set[str]] = {}  # by id, the runs that have shown each
        self._displays_in_use = 0  # when they were last counted

    def on_request(self, message: Dict[str, Any], path: Optional[str]) -> Optional[Run]:
        """Adds a run for an execute_request. `path` is its notebook, if a page has named it.

        Returns None for a repeated request, and for code that a front end runs for itself.
        """
        header, content = message["header"], message["content"]
        self._requests.append(header["msg_id"])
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
            "sent": dates.now(),
            "state": runs.QUEUED,
            "count": None,
            "seen": 0,
            "saved": 0,
        }
        run = self._runs[header["msg_id"]] = self._journal.add_run(facts)
        self._unfinished[run.id] = run.facts["client"]
        return run

    def was_sent(self, request: str) -> bool:
        """Whether a request to run code has reached the server."""
        return request in self._journal.runs or request in self._requests

    def is_unfinished(self, request: str) -> bool:
        return request in self._unfinished

    def has_unfinished(self, client: str) -> bool:
        return client in self._unfinished.values()

    def on_message(
        self,
        kind: str,
        at: int,
        parent: str,
        content: Content,
        client: str = "",
        buffers: Sequence[bytes] = (),
    ) -> None:
        """Applies a message from the kernel. `parent` is the id of `client`'s request for it."""
        run = self._runs.get(parent)
        if kind in COMMS:
            self.widgets.on_comm(kind, at, content, buffers)
        elif kind in (runs.DISPLAY, runs.UPDATE) and runs.display_id(content):
            for owner in self._runs_with_display(runs.display_id(content)):
                owner.add(runs.UPDATE, at, content)
        is_captured = kind in runs.OUTPUTS and self.widgets.capture(
            kind, at, parent, client, content
        )
        if run is None:
            return
        if is_captured or kind in COMMS:
            if not run.ended:
                run.changed = max(run.changed, at)
        elif kind == "execute_input":
            self._unfinished[run.id] = run.facts["client"]
            run.update_facts(at, state=runs.RUNNING, count=content.get("execution_count"))
        elif kind == "status" and content["execution_state"] == "idle" and not run.ended:
            self.record_widgets()
            self._unfinished.pop(run.id, None)
            skipped = run.facts["state"] == runs.QUEUED and not run.has_output
            run.update_facts(at, state=runs.SKIPPED if skipped else runs.DONE)
        elif kind in runs.OUTPUTS:
            is_display = kind in (runs.DISPLAY, runs.RESULT)
            run.add(kind, at, self._widget_texts.follow(run, content) if is_display else content)
            if kind == runs.DISPLAY and runs.display_id(content):
                self._note_display(runs.display_id(content), parent)

    def on_answer(self, run_id: str, prompt: Content, answer: str) -> None:
        """Adds the line that JupyterLab leaves in the place of an input box."""
        run = self._runs.get(run_id)
        if run and not run.ended:
            text = f"{prompt.get('prompt', '')} {'·' * 8 if prompt.get('password') else answer}\n"
            # The page that answered has it already, and would take a newer date for missed output.
            run.add(runs.STREAM, run.changed, {"name": "stdin", "text": text})

    def record_widgets(self) -> None:
        """Brings the text of the runs' widgets up to date. It costs only as much as has changed."""
        self._widget_texts.record()

    def on_kernel_exit(self) -> None:
        """Ends the unfinished runs: a running one is lost, and a queued one is skipped."""
        self.record_widgets()
        self.widgets = WidgetStates()
        self._widget_texts = WidgetTexts(self.widgets, self._journal.runs)
        self._displays.clear()
        self._unfinished.clear()
        for run in list(self._runs.values()):
            # A request that was sent after the kernel died may still reach the next one.
            if run.facts["state"] != runs.QUEUED:
                del self._runs[run.id]
            if not run.ended:
                run.update_facts(state=runs.state_without_kernel(run.facts["state"]))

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
