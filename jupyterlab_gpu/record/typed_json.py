"""Reads a JSON object into a NamedTuple, and lets in nothing of the wrong type."""

import json
from typing import Any, Mapping, NamedTuple, Optional, Type, TypeVar, Union

T = TypeVar("T", bound=NamedTuple)

# Above any time, size or count, and safe in any sum.
_LARGEST = 10**15


def read_json(kind: Type[T], text: str) -> Optional[T]:
    """The value that a file holds, or None if the file is missing or damaged."""
    try:
        return from_fields(kind, json.loads(text))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def from_fields(kind: Type[T], fields: Mapping[str, Any]) -> T:
    """Passes over a field that is unknown or has the wrong type. TypeError if it is needed."""
    types = kind.__annotations__
    known = {k: value for k, value in fields.items() if k in types and _fits(value, types[k])}
    return kind(**known)  # type: ignore[call-overload, no-any-return]


def _fits(value: object, wanted: Any) -> bool:
    if wanted is Any:
        return True
    if wanted in (int, float):
        is_number = type(value) in (int, wanted)
        return is_number and abs(value) < _LARGEST  # type: ignore[arg-type]
    if wanted is str:
        return isinstance(value, str) and "\0" not in value
    generic = getattr(wanted, "__origin__", None)
    if generic is None:
        return isinstance(value, wanted)
    if generic is Union:
        return any(_fits(value, choice) for choice in wanted.__args__)
    if len(wanted.__args__) == 2:  # a Mapping
        return isinstance(value, dict) and all(_fits(v, wanted.__args__[1]) for v in value.values())
    return isinstance(value, list) and all(_fits(item, wanted.__args__[0]) for item in value)
