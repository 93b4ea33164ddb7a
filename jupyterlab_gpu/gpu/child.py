"""Runs one of this package's modules in a new Python that finds what this one finds."""

import json
import os
import subprocess
import sys
from typing import Any, List

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_MARK = "gpunb answers: "
_RUN = "import sys; sys.path[:] = sys.argv[1:]; from {} import main; main()"


def command(module: str) -> List[str]:
    """Calls the module's `main`. A user's json.py in the current folder is not on its path."""
    path = [folder for folder in sys.path if folder not in ("", os.getcwd())]
    # The payload is loaded by its path, and holds the pynvml that goes with it.
    path = path if _ROOT in path else [_ROOT, *path]
    # A PYTHONHOME that this Python ignores is meant for another.
    flags = ["-E"] if sys.flags.ignore_environment else []
    return [sys.executable, *flags, "-c", _RUN.format(module), *path]


class NoAnswer(Exception):
    pass


def ask(module: str, seconds: float) -> Any:
    """What the module's `main` gives to `answer`."""
    process = subprocess.Popen(
        command(module), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        output = process.communicate(timeout=seconds)[0].decode(errors="replace")
        return json.loads(output.rpartition(_MARK)[2].partition("\n")[0])
    except subprocess.TimeoutExpired:
        raise NoAnswer("it did not answer") from None
    except ValueError:
        raise NoAnswer("it crashed") from None
    finally:
        process.kill()  # and no wait: one that is stuck in the driver never ends


def answer(value: object) -> None:
    """Marked, because drivers and frameworks print."""
    print(_MARK + json.dumps(value), flush=True)
