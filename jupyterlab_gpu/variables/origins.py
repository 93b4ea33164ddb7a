"""Has a new kernel find the user's own modules where the old kernel found them.

`sys.path` alone would not, since it holds the working folder, which a notebook may have left since.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Dict, List, Optional

from . import imports

#: By a top-level module's name, the folders that hold it. A namespace package may have several.
Origins = Dict[str, List[str]]

_inherited: Origins = {}


class _Finder:
    @staticmethod
    def find_spec(name: str, *_: object) -> Optional[ModuleSpec]:
        return PathFinder.find_spec(name, _inherited[name]) if name in _inherited else None


def read() -> Origins:
    """Where the user's own modules are.

    Those of earlier jobs stay, as a function may import one only when it is called.
    """
    found = {
        name: _folders(module) for name, module in list(sys.modules.items()) if "." not in name
    }
    return {**_inherited, **{name: folders for name, folders in found.items() if folders}}


def inherit(origins: Origins) -> None:
    """Has imports look in these folders first."""
    _inherited.clear()
    _inherited.update(origins)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _folders(module: Any) -> List[str]:
    spec = getattr(module, "__dict__", {}).get("__spec__")
    if not isinstance(spec, ModuleSpec) or imports.is_standard(module):
        return []
    file = [str(spec.origin)] if spec.has_location else []
    places = list(spec.submodule_search_locations or file)
    is_installed = any(map(imports.is_installed, places))
    return [] if is_installed else [os.path.dirname(place) for place in places]
