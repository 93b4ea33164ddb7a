"""Opens a session in the browser, without its token showing in the browser's command line."""

import contextlib
import html
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from ..events import Notice, Ready, View
from ..sites.request import Request

_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={url}">
<title>gpunb</title>
<p><a href="{url}">Open Jupyter</a></p>
"""
_PAGE_SECONDS = 120

# In a process of its own, because webbrowser may wait for the browser to exit.
_OPEN = "import sys, webbrowser; webbrowser.open(sys.argv[1], new=2)"


@contextlib.contextmanager
def opener(request: Request, view: View) -> Iterator[Callable[[Ready], None]]:
    """Gives a function that opens a ready session. Its page is removed at the end of the block."""
    with contextlib.ExitStack() as pages:

        def open_session(ready: Ready) -> None:
            pages.callback(remove_redirect_page, ready.session)
            try:
                if not request.no_browser:
                    _open_page(ready.session, ready.url)
            except OSError as error:
                view.show(Notice(f"Open the URL yourself: {error}", warning=True))

        yield open_session


def _open_page(session_id: str, url: str) -> None:
    """Sends the browser to a private file, which sends it on to the URL. Raises OSError."""
    page = _page(session_id)
    page.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    page.unlink(missing_ok=True)
    with open(os.open(page, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(_PAGE.format(url=html.escape(url)))
    expiry = threading.Timer(_PAGE_SECONDS, remove_redirect_page, [session_id])
    expiry.daemon = True
    expiry.start()
    subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN, page.as_uri()],
        # With TERM set, and no desktop, it would pick a text-mode browser.
        env={name: value for name, value in os.environ.items() if name != "TERM"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def remove_redirect_page(session_id: str) -> None:
    """Removes the file that sent the browser to a session, which holds its token."""
    with contextlib.suppress(OSError):
        _page(session_id).unlink()


def _page(session_id: str) -> Path:
    # Ubuntu's browsers are snaps, which may read neither /tmp nor hidden folders.
    confined = (Path.home() / "snap").is_dir()
    folder = Path.home() if confined else platformdirs.user_cache_path("gpunb", appauthor=False)
    return folder / f"gpunb-open-{session_id}.html"
