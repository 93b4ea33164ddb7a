"""Puts questions to the user on the terminal: a login's, and what Ctrl-C should do."""

import getpass
import os
import select
import signal
import sys
from collections.abc import Callable

from ..cancellation import NEVER, Cancellation, Choice
from ..errors import Failure, printable
from .output import write

_WHAT_NEXT = "Stop the session and give its GPUs back (s), detach (d), {}or go on (Enter)? "
_WHAT_OF_QUEUED = "Stop the queued job (s), detach and keep its place (d), {}or go on (Enter)? "
_BACKGROUND = "background (b), "
_ANSWERS = {"s": Choice.STOP, "d": Choice.DETACH, "g": Choice.GO_ON, "": Choice.GO_ON}


class TerminalPrompter:
    """The Prompter of a command that runs in a terminal, or may do."""

    def __init__(self, ctrl_c_works: Callable[[], bool]) -> None:
        self._ctrl_c_works = ctrl_c_works

    def show(self, text: str) -> None:
        write(sys.stderr, text, end="")

    def ask(self, question: str, secret: bool) -> str | None:
        """Asks on the terminal itself, whatever has been done with stdin and stdout."""
        question, windows = printable(question), sys.platform == "win32"
        try:
            with (
                open("CONIN$" if windows else "/dev/tty") as keyboard,
                open("CONOUT$" if windows else "/dev/tty", "w") as screen,
            ):
                if secret:
                    return getpass.getpass(question)
                print(question, end="", file=screen, flush=True)
                answer = keyboard.readline()
        except (OSError, EOFError):
            return None
        except KeyboardInterrupt:  # on Windows getpass reads Ctrl-C as a key, and no handler runs
            signal.raise_signal(signal.SIGINT)
            return None
        return answer.rstrip("\r\n") if answer else None

    def ask_to_retry(self, failure: Failure) -> bool:
        return bool(_read_answer(f"{failure.what} Press Enter to try again. "))

    def is_attended(self) -> bool:
        return can_ask_user()

    def has_terminal(self) -> bool:
        return has_a_terminal()

    def can_be_abandoned(self) -> bool:
        return self._ctrl_c_works()


def can_ask_user() -> bool:
    """Whether this command is in the foreground of a terminal, and so can ask and be answered."""
    try:
        in_front = sys.platform == "win32" or os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
    return in_front and os.isatty(0) and sys.stderr.isatty()


def has_a_terminal() -> bool:
    """Whether this command runs under a terminal at all, if only in its background."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


def ask_what_next(is_queued: bool, offers_background: bool, cancellation: Cancellation) -> Choice:
    """Asks what to do with a session after Ctrl-C."""
    template = _WHAT_OF_QUEUED if is_queued else _WHAT_NEXT
    question = template.format(_BACKGROUND if offers_background else "")
    answers = _ANSWERS | ({"b": Choice.BACKGROUND} if offers_background else {})
    write(sys.stderr, "")
    while answer := _read_answer(question, cancellation):
        if choice := answers.get(answer.strip().lower()[:1]):
            if choice is Choice.GO_ON:
                write(sys.stderr, "Going on.")
            return choice
    return Choice.DETACH


def says_yes(question: str, cancellation: Cancellation) -> bool:
    """Asks a yes-or-no question. Unlike click.confirm, it heeds a cancellation."""
    return _read_answer(f"{question} [y/N] ", cancellation).strip().lower() in ("y", "yes")


def _read_answer(question: str, cancellation: Cancellation = NEVER) -> str:
    """A line with its end, or nothing if the terminal has closed."""
    write(sys.stderr, question, end="")
    try:
        # Another thread's request, as for `gpunb detach`, would not end the read.
        while sys.platform != "win32" and not select.select([sys.stdin], [], [], 0.25)[0]:
            cancellation.check()
        return sys.stdin.readline()
    except (OSError, UnicodeDecodeError):
        return ""
