"""The warnings about a job script's text that several schedulers give. Each follows its name."""

import re
from collections.abc import Callable

REQUEUES_ITSELF = "requeues itself, but a session runs once. Submit it again instead."


def without_comments(script: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", script)


def asks_for_own_path(title: str, folder_variable: str) -> str:
    """A script that asks for its path gets that of job.sh, which is all the scheduler knows."""
    return (
        f"asks {title} for its own path, and will get that of gpunb's job script. Use "
        f"${folder_variable}, which is --dir or else the script's folder."
    )


def late_directives(script: str, prefix: str, read: Callable[[str], list[str]]) -> list[str]:
    """A warning that quotes the first directive which follows a command, if there is one.

    `read` gives the directives that count in a text. Nothing after the start of a here-document is
    looked at, as that may be another job's script.
    """
    text = re.split(r"(?m)^[^#\n]*(?<!<)<<(?!<)", script)[0]
    for line in re.finditer(rf"(?m)^{re.escape(prefix)}[ \t]*-.*", text):
        if read(text[: line.end()]) == read(text[: line.start()]):
            return [
                "has a directive after its first command, where it is ignored "
                f"({line[0].strip()}). Move every {prefix} line above that command."
            ]
    return []
