"""Two views of a session's events: lines for people, live on a terminal, and JSON for programs."""

import json
import os
import sys
import textwrap
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import IO, TYPE_CHECKING

from .. import events
from ..errors import Failure, printable
from ..events import Event, Milestone, Progress, Queued, Starting, Step
from . import event_text
from .output import unless_gone, write
from .prompts import can_ask_user

if TYPE_CHECKING:
    from rich.live import Live

# Without a terminal, a step that goes on is reported again this often.
_REPEAT_SECONDS = 60


class Display:
    """Lines for people. On a terminal, the step that is under way has a spinner."""

    def __init__(self, progress_on_stdout: bool) -> None:
        #: What a user at the terminal can do once the session is ready.
        self.ready_hint = ""
        self._stream = sys.stdout if progress_on_stdout else sys.stderr
        self._live: Live | None = None
        self._step: Step | None = None
        self._step_at = self._reported_at = 0.0
        self._last_ready: events.Ready | None = None
        self._lock = threading.RLock()

    def show(self, event: Event) -> None:
        with self._lock:
            self._show(event)

    def fail(self, failure: Failure) -> None:
        self.end_progress()
        self._line(f"Error: {failure.what}", "bold red", sys.stderr)
        if failure.evidence:
            self._line(textwrap.indent(failure.evidence, "    "), stream=sys.stderr)
        self._line(failure.advice, stream=sys.stderr)

    def _show(self, event: Event) -> None:
        if isinstance(event, Step):
            self._progress(event)
            return
        self.end_progress()
        match event:
            case events.LoggingIn(host):
                self._line(f"Logging in to {host}...")  # no live display: ssh may prompt
            case events.Notice(text, warning=True):
                self._line(f"Warning: {text}", "yellow", sys.stderr)
            case events.Notice(text):
                self._line(text)
            case events.LoginNeeded():
                pass  # a command asks for itself
            case _:
                self._milestone(event)

    def _milestone(self, event: Milestone) -> None:
        match event:
            case events.Submitted(session, job_id):
                self._line(f"Submitted {session} as job {job_id}.")
            case events.Reconnecting():
                self._line(f"The connection was lost at {_clock()}. Reconnecting...", "yellow")
            case events.Ready() if self._last_ready and self._last_ready.job_id == event.job_id:
                self._line(f"Connected again at {_clock()}, on the same URL.", "green")
            case events.Ready():
                is_same = self._last_ready and self._last_ready.url == event.url
                self._last_ready, where = event, event.node or "its node"
                where += ", at the same URL" if is_same else ""
                self._line(f"Ready on {where}.", "bold green")
                self._line(event_text.ready(event))
                if self.ready_hint and can_ask_user():
                    self._line(self.ready_hint)
            case events.Ended(message=message, advice=advice):
                self._line(
                    f"{message}\n{advice}" if advice else message, "yellow" if advice else ""
                )

    def _progress(self, step: Step) -> None:
        now = time.monotonic()
        news = self._step is None or _gist(step) != _gist(self._step)
        if news or not isinstance(step, Starting):
            self._step, self._step_at = step, now
        if self._animates():
            if self._live is None:
                self._live = _spinner(self._stream, self._step_in_words)
                with unless_gone(self._stream):
                    self._live.start(refresh=True)
        elif news or now - self._reported_at >= _REPEAT_SECONDS:
            self._reported_at = now
            self._report(step)

    def _animates(self) -> bool:
        return self._stream.isatty() and os.environ.get("TERM") != "dumb"

    def _report(self, step: Step) -> None:
        self._line(self._step_in_words())

    def _step_in_words(self) -> str:
        since = time.monotonic() - self._step_at
        if isinstance(self._step, Queued):
            return event_text.queued(self._step, since)
        if isinstance(self._step, Progress):
            return textwrap.shorten(self._step.text, 76, placeholder="...")
        return event_text.starting(self._step, since) if self._step else ""

    def end_progress(self) -> None:
        if self._live:
            with unless_gone(self._stream):
                self._live.stop()
        self._live = self._step = None

    def _line(self, text: str, style: str = "", stream: IO[str] | None = None) -> None:
        stream = stream or self._stream
        if style and stream.isatty():
            with unless_gone(stream):
                _print_styled(stream, text, style)
        else:
            write(stream, text)


class JsonEvents(Display):
    """One event a line on stdout. What is only for people goes to stderr."""

    def __init__(self) -> None:
        super().__init__(progress_on_stdout=False)

    def fail(self, failure: Failure) -> None:
        super().fail(failure)
        _emit("error", message=failure.what, evidence=failure.evidence, advice=failure.advice)

    def _milestone(self, event: Milestone) -> None:
        _emit(type(event).__name__.lower(), **asdict(event))

    def _animates(self) -> bool:
        return False

    def _report(self, step: Step) -> None:
        _emit(type(step).__name__.lower(), **asdict(step))


def _spinner(stream: IO[str], words: Callable[[], str]) -> "Live":
    # rich is slow to import, so that waits until the login is done.
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="cyan")

    def frame() -> Spinner:
        spinner.update(text=Text(printable(words())))
        return spinner

    return Live(console=Console(file=stream), get_renderable=frame, transient=True)


def _print_styled(stream: IO[str], text: str, style: str) -> None:
    from rich.console import Console
    from rich.text import Text

    Console(file=stream).print(Text(printable(text), style), soft_wrap=True)


def _clock() -> str:
    return time.strftime("%H:%M:%S")


def _gist(step: Step | None) -> object:
    """What must change for a step to be news."""
    if isinstance(step, Queued):
        return step.reason, step.starts_in is None
    return step.step if isinstance(step, Starting) else None


def _emit(event: str, **fields: object) -> None:
    write(sys.stdout, json.dumps({"event": event, **fields}))
