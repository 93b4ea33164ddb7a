"""Runs several of LSF's commands in one call, and tells their outputs apart."""

import re
from collections.abc import Mapping

from ..asking import Answer, Command

# While a daemon is down, LSF's commands try again for ever.
_PRELUDE = """set -o pipefail; export LSB_NTRIES=1 LC_ALL=C
with_timeout() { if command -v timeout >/dev/null; then timeout 20 "$@"; else "$@"; fi; }"""


def in_one_call(parts: Mapping[str, str], *arguments: str) -> Command:
    """Runs `parts`, which are lines of shell by name, until one fails. Its status is kept."""
    lines = [f"echo; echo '== {name}'; {{ {shell}; }} || exit" for name, shell in parts.items()]
    return ("bash", "-c", "\n".join([_PRELUDE, *lines]), "bash", *arguments)


def split_outputs(answer: Answer) -> dict[str, str]:
    """The output of each part of `in_one_call` that ran, by its name."""
    _, *pieces = re.split(r"(?m)^== (\w+)\n", answer.text)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))
