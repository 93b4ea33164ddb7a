"""Runs one command for `gpunb shell`, as a process whose standard output is the `exec` stream."""

import contextlib
import fcntl
import json
import os
import pwd
import queue
import select
import signal
import struct
import subprocess
import termios
import threading
from typing import IO, Any, Dict, Iterator, List, Optional, Tuple

from ..job.allocation import Allocation
from ..job.memory_kills import MemoryKills
from ..record import variables
from ..wire import protocol
from ..wire.relay import CHUNK
from .out_of_memory import MemoryWatch

# A container may lack the user's own shell.
_USERS_SHELL = '[ -x "$SHELL" ] || SHELL=$(command -v bash || echo sh); exec "$SHELL"'
# Once the command has exited, more than a pipe can hold is from a program that it left running.
_LAST_CHUNKS = 256
_CRASHES = [getattr(signal, f"SIG{name}") for name in ("ILL", "ABRT", "BUS", "FPE", "KILL", "SEGV")]
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError, struct.error)


class Command:
    """The user's command, on a terminal of its own or on pipes."""

    def __init__(self, start: Dict[str, Any]) -> None:
        """`start` has the `command`, and for a terminal its `term` and `size`."""
        wrapper, shell = json.loads(os.environ[variables.TERMINAL])
        command = start["command"] or [shell, "-c", _USERS_SHELL]
        words = [*(wrapper or ["env", "-u", variables.TERMINAL]), *command]
        with contextlib.suppress(KeyError):  # a scheduler may have set its queue's shell
            os.environ["SHELL"] = pwd.getpwuid(os.getuid()).pw_shell
        self._on_terminal = bool(start["size"])
        self.newline = "\r\n" if self._on_terminal else "\n"
        if self._on_terminal:
            os.environ["TERM"] = start["term"]
            self._input, its_input = os.openpty()
            its_output = its_errors = its_input
            self.outputs = {self._input: protocol.OUTPUT}
            self.resize(start["size"])
        else:
            (its_input, self._input), (output, its_output) = os.pipe(), os.pipe()
            errors, its_errors = os.pipe()
            self.outputs = {output: protocol.OUTPUT, errors: protocol.ERRORS}
        self.process = subprocess.Popen(
            [word.encode("utf-8", "surrogateescape") for word in words],
            stdin=its_input,
            stdout=its_output,
            stderr=its_errors,
            start_new_session=True,
            preexec_fn=self._prepare_child,
        )
        for descriptor in {its_input, its_output, its_errors}:
            os.close(descriptor)

    def resize(self, size: List[int]) -> None:
        fcntl.ioctl(self._input, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))

    def write_input(self, data: bytes) -> None:
        """Passes input on. Empty data is its end."""
        if not (data or self._on_terminal):
            os.close(self._input)
        while data:
            data = data[os.write(self._input, data) :]

    def _prepare_child(self) -> None:
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # a background job starts with it ignored
        if self._on_terminal:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Client:
    """Sends frames to the user's computer, from any thread."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def send(self, kind: bytes, data: bytes = b"") -> None:
        with self._lock:
            self._stream.write(protocol.frame(kind, data))
            self._stream.flush()


def _write_input(typed: "queue.Queue[bytes]", command: Command, client: Client) -> None:
    with contextlib.suppress(OSError):  # the command has closed its input, or the client gone
        while True:
            command.write_input(typed.get())
            client.send(protocol.TAKEN)


def _pass_input(
    frames: Iterator[Tuple[bytes, bytes]], typed: "queue.Queue[bytes]", command: Command
) -> None:
    """Applies the client's frames until it goes. Input waits in a queue, so that we notice that."""
    with contextlib.suppress(OSError):
        for kind, data in frames:
            if kind == protocol.INPUT:
                typed.put(data)
            elif kind == protocol.RESIZE:
                with contextlib.suppress(OSError, *_MALFORMED):  # no reason to end a shell
                    command.resize(json.loads(data.decode()))
    _hang_up(command)


def _pass_output(command: Command, client: Client) -> int:
    """Sends the command's output until it exits, and returns its status."""
    outputs, allowance, memory = dict(command.outputs), _LAST_CHUNKS, MemoryWatch()
    while outputs and allowance:
        memory.look()
        exited = command.process.poll() is not None
        ready, _, _ = select.select(list(outputs), [], [], 0.05 if exited else 0.25)
        allowance = (allowance - 1 if ready else 0) if exited else allowance
        for descriptor in ready:
            data = b""
            with contextlib.suppress(OSError):  # how a terminal says that it has closed
                data = os.read(descriptor, CHUNK)
            if data:
                client.send(outputs[descriptor], data)
            else:
                del outputs[descriptor]
    code = command.process.wait()
    why = _why_it_died(code, memory)
    if why:
        client.send(protocol.ERRORS, f"gpunb: {why}{command.newline}".encode())
    return 128 - code if code < 0 else code


def _why_it_died(code: int, memory: MemoryWatch) -> Optional[str]:
    """What a shell would have said of it, had there been one."""
    if memory.explains(code):
        return MemoryKills().explain("The command", Allocation(os.environ, os.getpid()).supervised)
    return f"The command was killed by {signal.Signals(-code).name}." if -code in _CRASHES else None


def _hang_up(command: Command) -> None:
    """Hangs up on the command and exits, which also tells the terminal's foreground program."""
    with contextlib.suppress(OSError):
        if command.process.returncode is None:
            os.killpg(command.process.pid, signal.SIGHUP)
    os._exit(0)


def main() -> None:
    incoming, outgoing = open(os.dup(1), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)
    frames = protocol.read_frames(incoming)
    kind, start = next(frames, (None, b""))
    if kind != protocol.START:
        return
    client = Client(outgoing)
    typed: "queue.Queue[bytes]" = queue.Queue()
    command = None
    try:
        command = Command(json.loads(start.decode()))
        threading.Thread(target=_write_input, args=(typed, command, client), daemon=True).start()
        threading.Thread(target=_pass_input, args=(frames, typed, command), daemon=True).start()
    except (OSError, RuntimeError, *_MALFORMED) as error:
        with contextlib.suppress(OSError):
            outgoing.write(protocol.refusal(error))
            outgoing.flush()
        if command:
            _hang_up(command)
        return
    with contextlib.suppress(OSError):
        client.send(protocol.EXIT, b"%d" % _pass_output(command, client))
    _hang_up(command)
