"""Where the background process starts. Its standard error is its log."""

import logging
import os
import signal
import sys

from ...wire import open_files
from ..background.process import BackgroundProcess


def main() -> None:
    """Runs the process. After SIGTERM, as after a crash, the next command restores its sessions."""
    open_files.raise_limit()
    if sys.platform != "win32":
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s  %(message)s")
    BackgroundProcess().serve()
    os._exit(0)  # threads that carry streams would otherwise meet a Python that is shutting down
