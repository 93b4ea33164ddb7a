"""A display that a thread keeps up to date: a widget where one works, else a plain output."""

import contextlib
import threading
import time
from typing import Any, Callable, Dict, Optional

from IPython.display import display

Bundle = Dict[str, str]

_REFRESH_SECONDS = 1
# A page that has widgets says so as it draws one.
_DRAWN_WITHIN_SECONDS = 5

_stopping = threading.Event()


def start(shell: Any, render: Callable[[], Bundle]) -> None:
    """Replaces any earlier view, which would otherwise go on unseen."""
    global _stopping
    if not hasattr(shell, "kernel"):
        _show_in_terminal(render)
        return
    stop()
    _stopping = threading.Event()
    view = _View(render())
    threading.Thread(target=view.follow, args=(render, _stopping), daemon=True).start()


def stop() -> None:
    _stopping.set()


def _show_in_terminal(render: Callable[[], Bundle]) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            print(f"\x1b[H\x1b[J{render()['text/plain']}\nCtrl-C ends this.", flush=True)
            time.sleep(_REFRESH_SECONDS)


class _View:
    def __init__(self, first: Bundle) -> None:
        self._shown = first
        self._widget = _make_widget(first)
        widget = {"model_id": self._widget.model_id, "version_major": 2} if self._widget else None
        extra = {"application/vnd.jupyter.widget-view+json": widget} if widget else {}
        self._handle = display({**first, **extra}, raw=True, display_id=True)

    def follow(self, render: Callable[[], Bundle], stopping: threading.Event) -> None:
        deadline = time.monotonic() + _DRAWN_WITHIN_SECONDS
        drawn = False
        while not stopping.wait(_REFRESH_SECONDS):
            drawn = drawn or bool(self._widget and self._widget._view_count)
            if self._widget and not drawn and time.monotonic() > deadline:
                self._drop_widget()
            self._show(render())
        self._drop_widget()
        self._show({kind: text + "\n(No longer updated.)" for kind, text in render().items()})

    def _show(self, bundle: Bundle) -> None:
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


def _make_widget(first: Bundle) -> Optional[Any]:
    try:
        import ipywidgets
    except ImportError:
        return None
    return ipywidgets.HTML(first["text/html"], _view_count=0)
