"""How functions are pickled: with live globals, and with closures that stay shared.

cloudpickle would give each function a private copy of both.
"""

import dis
import functools
import linecache
import marshal
import sys
import types
from typing import Any, Dict, FrozenSet, Optional

from . import rebuild

_ATTRIBUTES = (
    "__name__",
    "__qualname__",
    "__module__",
    "__doc__",
    "__defaults__",
    "__kwdefaults__",
    "__annotations__",
    "__dict__",
)


def reduce_function(function: Any, notebook: Dict[str, Any]) -> Any:
    """Pickles a function whose globals are the notebook's or a module's.

    Returns NotImplemented for one that was made by `exec` with globals of its own.
    """
    scope = function.__globals__
    module: Optional[str] = None if scope is notebook else scope.get("__name__", "")
    if module is not None and getattr(sys.modules.get(module), "__dict__", None) is not scope:
        return NotImplemented
    state = {name: getattr(function, name) for name in _ATTRIBUTES}
    arguments = (function.__code__, module, function.__closure__)
    return rebuild.function, arguments, state, None, None, rebuild.set_attributes


def reduce_cell(cell: Any) -> Any:
    try:
        state = {"cell_contents": cell.cell_contents}
    except ValueError:  # an empty one
        return rebuild.cell, ()
    return rebuild.cell, (), state, None, None, rebuild.set_attributes


def reduce_code(code: types.CodeType) -> Any:
    """Pickles a code object, with its source if that is a cell's."""
    entry: Any = linecache.cache.get(code.co_filename, ())
    is_from_a_cell = len(entry) == 4 and entry[1] is None
    return rebuild.code, (marshal.dumps(code), entry[2] if is_from_a_cell else None)


def reduce_cached_function(cached: Any) -> Any:
    """Pickles a function under `lru_cache`. It comes back with an empty cache."""
    state = dict(vars(cached))
    get_parameters = state.pop("cache_parameters", None)
    parameters = get_parameters() if get_parameters else {"maxsize": cached.cache_info().maxsize}
    arguments = (cached.__wrapped__, parameters)
    return rebuild.cached_function, arguments, state, None, None, rebuild.update_dict


def reduce_cached_property(cached: Any) -> Any:
    """Pickles a `cached_property` without the lock that it holds before Python 3.12."""
    state = {"attrname": cached.attrname}
    return type(cached), (cached.func,), state, None, None, rebuild.set_attributes


@functools.lru_cache(maxsize=4096)
def globals_read_by(code: types.CodeType) -> FrozenSet[str]:
    names = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    inner = [globals_read_by(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return frozenset(names.union(*inner))
