"""What the trials of the frameworks share. They run in child processes, which may crash."""

import importlib
import importlib.util
from typing import Any, Callable, Dict

from ...gpu import child

#: How long a trial may take, which is mostly importing a framework from a busy file server.
TIMEOUT_SECONDS = 180

#: What a trial learnt before any failure, such as the framework's `version`, and its `error`.
Trial = Dict[str, Any]


def run(module: str, attempt: Callable[[Any, Trial], None]) -> None:
    """Gives the module to `attempt`, and answers with its facts; with no such module, with none."""
    facts: Trial = {}
    if importlib.util.find_spec(module):
        try:
            attempt(importlib.import_module(module), facts)
            facts["error"] = None
        except Exception as error:
            facts["error"] = summary(error)
    child.answer(facts)


def summary(error: BaseException) -> str:
    """One line of an error. A framework wraps a failed import in a page of general advice."""
    if isinstance(error, ImportError) and error.__cause__:
        return summary(error.__cause__)
    return str(error).strip().partition("\n")[0] or type(error).__name__
