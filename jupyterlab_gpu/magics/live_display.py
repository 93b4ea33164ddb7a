"""The display of %gpuinfo --watch, which a thread keeps up to date while other cells run."""

import contextlib
import functools
import threading
import time
from typing import Any, Callable, Dict, Optional

from IPython.display import display

from .background import start_thread

MimeBundle = Dict[str, str]

_REFRESH_SECONDS = 1
# A page that has widgets says so as it draws one.
_DRAWN_WITHIN_SECONDS = 5

_stopping = threading.Event()


def start(shell: Any, render: Callable[[], MimeBundle]) -> None:
    """Shows what `render` returns, and refreshes it every second until `stop`.

    It stops any earlier display, which would otherwise go on unseen. In a terminal it blocks until
    Ctrl-C.
    """
    global _stopping
    if not hasattr(shell, "kernel"):
        _show_in_terminal(render)
        return
    stop()
    _stopping = threading.Event()
    view = _LiveDisplay(render())
    update = functools.partial(view.update_until_stopped, render, _stopping)
    start_thread(update, "%gpuinfo --watch has stopped updating.")


def stop() -> None:
    _stopping.set()


def _show_in_terminal(render: Callable[[], MimeBundle]) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            print(f"\x1b[H\x1b[J{render()['text/plain']}\nCtrl-C ends this.", flush=True)
            time.sleep(_REFRESH_SECONDS)


class _LiveDisplay:
    """One output: a widget if both the kernel and the page have widgets, else a plain display."""

    def __init__(self, first: MimeBundle) -> None:
        self._shown = first
        self._widget = _make_widget(first)
        widget = {"model_id": self._widget.model_id, "version_major": 2} if self._widget else None
        extra = {"application/vnd.jupyter.widget-view+json": widget} if widget else {}
        self._handle = display({**first, **extra}, raw=True, display_id=True)

    def update_until_stopped(
        self, render: Callable[[], MimeBundle], stopping: threading.Event
    ) -> None:
        deadline = time.monotonic() + _DRAWN_WITHIN_SECONDS
        drawn = False
        while not stopping.wait(_REFRESH_SECONDS):
            drawn = drawn or bool(self._widget and self._widget._view_count)
            if self._widget and not drawn and time.monotonic() > deadline:
                self._drop_widget()
            self._show(render())
        self._drop_widget()
        self._show({kind: text + "\n(No longer updated.)" for kind, text in render().items()})

    def _show(self, bundle: MimeBundle) -> None:
        if bundle != self._shown:  # each message counts as the kernel's activity
            self._shown = bundle
            if self._widget:
                self._widget.value = bundle["text/html"]
            else:
                self._handle.update(bundle, raw=True)

    def _drop_widget(self) -> None:
        if self._widget:
            self._widget.close()
        self._widget, self._shown = None, {}


def _make_widget(first: MimeBundle) -> Optional[Any]:
    try:
        import ipywidgets
    except ImportError:
        return None
    return ipywidgets.HTML(first["text/html"], _view_count=0)
