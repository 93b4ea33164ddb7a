"""What IPython keeps of earlier cells: their results, and the last error with its frames."""

import re
import sys
from typing import Any, Collection, Dict, List, Tuple

_UNDERSCORES = ("_", "__", "___")
_RESULT_NAME = re.compile(r"_{1,3}|_\d+")
_LAST_ERROR = ("last_type", "last_value", "last_traceback", "last_exc")


def variables(shell: Any) -> Dict[str, Any]:
    """The user's own variables, in the order in which they were made."""
    results = _named_results(shell)
    return {
        name: value
        for name, value in shell.user_ns.copy().items()
        if type(name) is str and not (name in results and results[name] is value)
    }


def namespaces(shell: Any) -> List[Any]:
    """The dicts that hold every variable and result, which a walk must not enter."""
    return [shell.user_ns, shell.user_global_ns, shell.user_ns_hidden, _out(shell)]


def results(shell: Any) -> List[Tuple[str, Any]]:
    """Each result that is kept, once, under the best of its names."""
    named = [
        (f"Out[{key}]", value) for key, value in _out(shell).copy().items() if type(key) is int
    ]
    mine = variables(shell)
    # Where the user has taken its name, IPython still has a copy of its own.
    named += [
        ("an earlier result" if name in mine else name, value)
        for name, value in _named_results(shell).items()
    ]
    named += [("an earlier result", getattr(shell.displayhook, name)) for name in _UNDERSCORES]
    named.append(("the last result", getattr(_last_execution(shell), "result", None)))
    first: Dict[int, Tuple[str, Any]] = {}
    for name, value in named:
        first.setdefault(id(value), (name, value))
    return list(first.values())


def last_error(shell: Any) -> List[Any]:
    """All that refers to the last error, or to the frames that %debug was last in."""
    printer = shell.InteractiveTB
    return [
        *(getattr(sys, name, None) for name in _LAST_ERROR),
        getattr(_last_execution(shell), "error_in_exec", None),
        getattr(printer, "tb", None),
        getattr(printer, "pdb", None),
    ]


def forget_results(shell: Any, ids: Collection[int]) -> None:
    """Drops IPython's references to the results that have these ids."""
    for key, value in _out(shell).copy().items():
        if id(value) in ids:
            del _out(shell)[key]
    for name, value in _named_results(shell).items():
        for namespace in (shell.user_ns, shell.user_ns_hidden) if id(value) in ids else ():
            if name in namespace and namespace[name] is value:
                del namespace[name]
                if name in _UNDERSCORES:
                    namespace[name] = ""  # as in a new shell
    for name in _UNDERSCORES:
        if id(getattr(shell.displayhook, name)) in ids:
            setattr(shell.displayhook, name, "")
    if id(getattr(_last_execution(shell), "result", None)) in ids:
        shell.last_execution_result = None


def forget_last_error(shell: Any) -> None:
    """Drops IPython's references to the last error.

    Its frames are left as they are, since a variable may hold the same error.
    """
    for name in _LAST_ERROR:
        vars(sys).pop(name, None)
    if getattr(_last_execution(shell), "error_in_exec", None) is not None:
        shell.last_execution_result = None
    printer = shell.InteractiveTB
    printer.tb = printer.pdb = None  # it makes another debugger when it needs one


def _named_results(shell: Any) -> Dict[str, Any]:
    """What IPython last bound to _, __, ___ and each _N. Any other value there is the user's."""
    hidden = shell.user_ns_hidden.copy()
    return {name: hidden[name] for name in hidden if _RESULT_NAME.fullmatch(name)}


def _out(shell: Any) -> Any:
    return shell.history_manager.output_hist


def _last_execution(shell: Any) -> Any:
    return getattr(shell, "last_execution_result", None)  # IPython 5 has none
