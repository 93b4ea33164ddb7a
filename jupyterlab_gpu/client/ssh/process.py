"""Runs commands on this computer where Ctrl-C cannot reach them, as gpunb decides what it ends."""

import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from ..cancellation import NEVER, Cancellation
from ..errors import Failure
from ..threads import in_background
from .connection import Output, no_answer


@contextmanager
def started(
    command: Sequence[str], script: bytes = b"", env: Mapping[str, str] | None = None
) -> Iterator[Future[Output]]:
    """Starts a command with `script` as its input, and kills it at the end of the block."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    )

    def finish() -> Output:
        stdout, stderr = process.communicate(script)
        return Output.decoded(process.returncode, stdout, stderr)

    try:
        yield in_background(finish, expect=(OSError,))
    finally:
        process.kill()
        process.wait()


@contextmanager
def streamed(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    again: Callable[[str], bool] = lambda _: False,
) -> Iterator[socket.socket]:
    """Starts a command with a socket as its input and output, and ends it with the block.

    When it exits, `again` gets its errors, and says whether to start it once more.
    """
    ours, theirs = socket.socketpair()
    is_over: Future[None] = Future()

    def run_once() -> str:
        process = subprocess.Popen(
            command,
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=subprocess.PIPE,
            env=env,
            start_new_session=True,
        )
        is_over.add_done_callback(lambda _: process.terminate())
        return process.communicate()[1].decode(errors="replace")

    def run() -> None:
        with theirs:
            while again(run_once()) and not is_over.done():
                pass

    in_background(run, expect=(OSError, Failure))
    try:
        with ours:
            yield ours
    finally:
        is_over.set_result(None)


def feed(
    command: Sequence[str],
    script: bytes,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cancellation: Cancellation = NEVER,
) -> Output:
    """Runs a command with `script` as its input. Raises Unreachable if it takes too long."""
    while True:
        with started(command, script, env) as outcome:
            if not cancellation.wait(outcome, timeout):
                raise no_answer(timeout)
            output = outcome.result()
        # If Ctrl-C caught it before it had left our process group, it has not run.
        if output != Output(-signal.SIGINT, "", ""):
            return output
