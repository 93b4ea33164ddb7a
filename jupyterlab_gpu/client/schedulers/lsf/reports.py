"""Runs several of LSF's commands in one call, and tells their outputs apart."""

import re
from collections.abc import Mapping

from ..asking import Answer, Command

# While a daemon is down, LSF's commands try again for ever.
_PATIENCE = """set -o pipefail; export LSB_NTRIES=1 LC_ALL=C
briefly() { if command -v timeout >/dev/null; then timeout 20 "$@"; else "$@"; fi; }"""


def question(parts: Mapping[str, str], *arguments: str) -> Command:
    """`parts` are lines of shell, by name. One that fails ends the call, and its status is kept."""
    lines = [f"echo; echo '== {name}'; {{ {shell}; }} || exit" for name, shell in parts.items()]
    return ("bash", "-c", "\n".join([_PATIENCE, *lines]), "bash", *arguments)


def parts_of(answer: Answer) -> dict[str, str]:
    _, *pieces = re.split(r"(?m)^== (\w+)\n", answer.text)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))
