"""How a login puts its questions to the user. cli/prompts.py does so on the terminal."""

from typing import Protocol

from .errors import Failure


class Prompter(Protocol):
    def show(self, text: str) -> None:
        """Shows the SSH server's own words, such as a banner or instructions."""

    def ask(self, question: str, secret: bool) -> str | None:
        """The user's answer, or None if there is nowhere to ask. OpenSSH asks for itself."""

    def ask_to_retry(self, failure: Failure) -> bool:
        """Whether the user wants a login that has failed to be tried again."""

    def is_attended(self) -> bool:
        """Whether someone is in a position to answer now."""

    def has_terminal(self) -> bool:
        """Whether there is one on which another program, such as ssh, could ask."""

    def can_be_abandoned(self) -> bool:
        """Whether the user could get out of a prompt without answering it."""


class Nobody:
    """The Prompter of a process that has no user."""

    def show(self, text: str) -> None:
        pass

    def ask(self, question: str, secret: bool) -> None:
        return None

    def ask_to_retry(self, failure: Failure) -> bool:
        return False

    def is_attended(self) -> bool:
        return False

    def has_terminal(self) -> bool:
        return False

    def can_be_abandoned(self) -> bool:
        return False
