"""Runs one of this package's modules in a child Python with the same import path."""

import json
import os
import subprocess
import sys
from typing import Any, Callable, List

#: How long a child may take to start the GPU driver and answer.
DRIVER_TIMEOUT_SECONDS = 30

# The folder that holds the package.
_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_ANSWER_PREFIX = "gpunb answers: "
_RUN = "import sys; sys.path[:] = sys.argv[1:]; from {} import main; main()"

Log = Callable[[str], None]


def command(module: str) -> List[str]:
    """The command line that calls the module's `main`.

    The current folder is left off the path, so that a user's own json.py is not imported.
    """
    path = [folder for folder in sys.path if folder not in ("", os.getcwd())]
    # The payload is loaded by its path, and holds the pynvml that goes with it.
    path = path if _ROOT in path else [_ROOT, *path]
    # A PYTHONHOME that this Python ignores is meant for another.
    flags = ["-E"] if sys.flags.ignore_environment else []
    return [sys.executable, *flags, "-c", _RUN.format(module), *path]


class NoAnswer(Exception):
    """The child timed out or crashed. The message says which, and is shown to the user."""


def log_to_stderr(message: str) -> None:
    """Writes to the sampler's log, which is that of Jupyter, the kernel or the supervisor."""
    print(message, file=sys.stderr, flush=True)


def ask(module: str, seconds: float, log: Log, about: object = None) -> Any:
    """Runs the module's `main` in a child, and returns the value that it passes to `answer`.

    The child gets `about` from `question`. If it crashes, its standard error goes to `log`.
    """
    process = subprocess.Popen(
        command(module), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        streams = process.communicate(json.dumps(about).encode(), seconds)
        output, errors = (stream.decode(errors="replace") for stream in streams)
        return json.loads(output.rpartition(_ANSWER_PREFIX)[2].partition("\n")[0])
    except subprocess.TimeoutExpired:
        raise NoAnswer("it did not answer") from None
    except ValueError:
        log(f"{module} ended with status {process.returncode} and no answer.\n{errors}".strip())
        raise NoAnswer("it crashed") from None
    finally:
        process.kill()  # and no wait: one that is stuck in the driver never ends


def question() -> Any:
    """In the child, what it is asked about."""
    return json.load(sys.stdin)


def answer(value: object) -> None:
    """In the child, sends `ask` its result. It has a prefix, as drivers and frameworks print."""
    print(_ANSWER_PREFIX + json.dumps(value), flush=True)
