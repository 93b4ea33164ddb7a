"""A login's questions, asked on the terminal whatever has been done with stdin and stdout."""

import getpass
import sys

from ...errors import printable


class Denied(Exception):
    """The login cannot go on, and trying again would not help."""


class Dismissed(Denied):
    """The server hung up in the middle of the login."""


def ask(question: str, secret: bool = True) -> str:
    question = printable(question)
    windows = sys.platform == "win32"
    try:
        with (
            open("CONIN$" if windows else "/dev/tty") as keyboard,
            open("CONOUT$" if windows else "/dev/tty", "w") as screen,
        ):
            if secret:
                return getpass.getpass(question)
            print(question, end="", file=screen, flush=True)
            if answer := keyboard.readline():
                return answer.rstrip("\r\n")
    except (OSError, EOFError):
        pass
    raise Denied(f"There is no terminal to answer this on: {question.strip()}")
