"""The ways in which a login by paramiko ends short of success."""

from ...prompter import Prompter


class Denied(Exception):
    """The login cannot go on, and trying again would not help."""


class Dismissed(Denied):
    """The server hung up in the middle of the login."""


def ask_or_give_up(prompter: Prompter | None, question: str, secret: bool = True) -> str:
    """The user's answer. Raises Denied if there is nobody to give one."""
    answer = prompter.ask(question, secret) if prompter else None
    if answer is None:
        raise Denied(f"There is no terminal to answer this on: {question.strip()}")
    return answer
