"""Commands on this computer, out of the terminal's reach: what Ctrl-C ends is for us to decide."""

import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from concurrent.futures import TimeoutError as TooLate
from contextlib import contextmanager

from ..background import in_background
from .connection import Output, no_answer


@contextmanager
def started(
    command: Sequence[str], script: bytes = b"", env: Mapping[str, str] | None = None
) -> Iterator[Future[Output]]:
    """The command's outcome. It is killed if that has not come by the end of the block."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    )

    def finish() -> Output:
        stdout, stderr = process.communicate(script)
        return Output.decoded(process.returncode, stdout, stderr)

    try:
        yield in_background(finish)
    finally:
        process.kill()
        process.wait()


def feed(
    command: Sequence[str], script: bytes, timeout: float, env: Mapping[str, str] | None = None
) -> Output:
    while True:
        with started(command, script, env) as outcome:
            try:
                output = outcome.result(timeout)
            except TooLate:
                raise no_answer(timeout) from None
        # If Ctrl-C caught it before it had left our process group, it has not run.
        if output != Output(-signal.SIGINT, "", ""):
            return output
