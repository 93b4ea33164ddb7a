"""Pickles one object and loads it again, as a trial of whether that works."""

import io
import pickle
from typing import Any, Callable, List

from . import rebuild

_MOST_BYTES = 2 * 2**20


def reduce_plainly(value: Any) -> Any:
    """Reduces an object as pickle would, but never has __getattr__ asked for __setstate__.

    Loading would ask that of a new, empty object.
    """
    kind: Any = type(value)
    made = kind.__reduce_ex__(value, 5)
    if hasattr(kind, "__getattr__") and not hasattr(kind, "__setstate__"):
        has_state = isinstance(made, tuple) and 2 < len(made) < 6 and isinstance(made[2], dict)
        return (*(*made, None, None)[:5], rebuild.update_dict) if has_state else made
    return made


def copy(value: Any, is_kept: Callable[[Any], bool]) -> Any:
    """Copies an object by pickling, but for the parts that `is_kept` picks.

    Returns None for one that is too large to try.
    """
    kept: List[Any] = []
    file = io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> Any:
            if file.tell() > _MOST_BYTES:
                raise OverflowError
            if not is_kept(part):
                return None
            kept.append(part)
            return len(kept) - 1

        def reducer_override(self, part: Any) -> Any:
            return reduce_plainly(part) if hasattr(type(part), "__getattr__") else NotImplemented

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, at: int) -> Any:
            return kept[at]

    try:
        Pickler(file, 5).dump(value)
    except Exception:  # the real pickler, which knows more kinds, has managed it
        return None
    file.seek(0)
    return Unpickler(file).load()
