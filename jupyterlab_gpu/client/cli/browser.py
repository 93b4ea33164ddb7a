"""Opens an address in the user's browser."""

import os
import subprocess
import sys
from collections.abc import Callable

from ..errors import Failure
from ..events import Notice, View

# In a process of its own, because webbrowser may wait for the browser to exit.
_OPEN = "import sys, webbrowser; webbrowser.open(sys.argv[1], new=2)"


def open_in_browser(view: View, address: Callable[[], str]) -> None:
    """Starts the browser. The address must hold no token, as others can read a command line."""
    try:
        subprocess.Popen(
            [sys.executable, "-I", "-c", _OPEN, address()],
            # With TERM set, and no desktop, it would pick a text-mode browser.
            env={name: value for name, value in os.environ.items() if name != "TERM"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, Failure) as error:
        view.show(Notice(f"Open the URL yourself: {error}", warning=True))
