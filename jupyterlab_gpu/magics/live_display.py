"""The display of %gpuinfo --watch, which a thread keeps up to date while other cells run.

It is a plain display that always carries its time, because it can outlive its updates without the
kernel having a say: in a reloaded page, a saved file, or once the kernel has died. A widget would
be an error message in each of those.
"""

import contextlib
import functools
import math
import threading
import time
import uuid
from typing import Any, Callable, Optional

from . import output
from .background import start_thread
from .output import MimeBundle

_REFRESH_SECONDS = 1
# Each update counts as the kernel's activity. Other people's work on a shared card changes the
# table all day, and would keep a forgotten session from its idle release.
PAUSE_AFTER_SECONDS = 600

_WATCHING = "If a reload or a restart stops its updates, run the cell again."
_PAUSED = "Paused until a cell is run."
_STOPPED = "No longer updated."

_current: "Optional[_LiveDisplay]" = None


def start(shell: Any, render: Callable[[], MimeBundle]) -> None:
    """Shows what `render` returns, and refreshes it every second until `stop`.

    It stops any earlier display, which would otherwise go on unseen. In a terminal it blocks until
    Ctrl-C.
    """
    global _current
    if not hasattr(shell, "kernel"):
        _show_in_terminal(render)
        return
    stop()
    _current = _LiveDisplay(shell, render)


def stop() -> None:
    global _current
    stopping, _current = _current, None
    if stopping:
        stopping.close()


def _show_in_terminal(render: Callable[[], MimeBundle]) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            text = _with_time(render(), time.time(), "Ctrl-C ends this.")["text/plain"]
            print(f"\x1b[H\x1b[J{text}", flush=True)
            time.sleep(_REFRESH_SECONDS)


def _with_time(table: MimeBundle, read_at: float, note: str) -> MimeBundle:
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC%z", time.localtime(read_at))
    caption = output.mime_bundle([f"As of {when}. {note}"])
    return {kind: f"{table[kind]}\n{caption[kind]}" for kind in caption}


class _LiveDisplay:
    """One output, and the thread that updates it."""

    def __init__(self, shell: Any, render: Callable[[], MimeBundle]) -> None:
        self._render = render
        self._events = shell.events
        # Not `display`, which would hand the updates to any cell that runs under %%capture.
        name = {"display_id": uuid.uuid4().hex}
        self._publish = functools.partial(shell.display_pub.publish, transient=name)
        self._pause_at = math.inf
        self._closing = threading.Event()
        self._read()
        self._shown = (self._table, _WATCHING)
        self._publish(_with_time(self._table, self._read_at, _WATCHING))
        self._events.register("pre_run_cell", self._on_cell_started)
        self._events.register("post_run_cell", self._on_cell_ended)
        self._thread = start_thread(self._follow, "%gpuinfo --watch has stopped updating.")

    def close(self) -> None:
        self._closing.set()
        self._events.unregister("pre_run_cell", self._on_cell_started)
        self._events.unregister("post_run_cell", self._on_cell_ended)
        self._thread.join()

    def _on_cell_started(self, *_: object) -> None:
        self._pause_at = math.inf

    def _on_cell_ended(self, *_: object) -> None:
        self._pause_at = time.monotonic() + PAUSE_AFTER_SECONDS

    def _follow(self) -> None:
        try:
            while not self._closing.wait(_REFRESH_SECONDS):
                if time.monotonic() < self._pause_at:
                    self._read()
                    self._update(_WATCHING)
                else:
                    self._update(_PAUSED)
        finally:
            self._update(_STOPPED)

    def _read(self) -> None:
        self._table, self._read_at = self._render(), time.time()

    def _update(self, note: str) -> None:
        """Sends nothing if only the time is new, for the sake of idle release."""
        if (self._table, note) != self._shown:
            self._shown = (self._table, note)
            self._publish(_with_time(self._table, self._read_at, note), update=True)
