"""Finds what a notebook has imported, which its variables alone do not show.

After `import xml.dom.minidom` the only variable is `xml`. To import every submodule that is loaded
would take seconds, so this looks for those that the notebook's cells have named.
"""

import os
import re
import sys
import sysconfig
from types import ModuleType
from typing import Any, Dict, Iterable, List, Optional, Set

_DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)+")
_FROM = re.compile(r"\bfrom\s+([\w.]+)\s+import\b")
_STANDARD = os.path.join(sysconfig.get_path("stdlib"), "")


def importable_name(value: Any) -> Optional[str]:
    """The name by which a new process would import this, if it is a module."""
    if not issubclass(type(value), ModuleType):
        return None
    name = getattr(value, "__name__", None)
    return name if name and sys.modules.get(name) is value else None


def named_in(cells: Iterable[str], namespace: Dict[str, Any]) -> Set[str]:
    """The loaded modules that these cells name, by their own names or through an alias."""
    text = "\n".join(cells)
    found = {name for name in _FROM.findall(text) if name in sys.modules}
    for dotted in set(_DOTTED.findall(text)):
        head, *rest = dotted.split(".")
        name = importable_name(namespace.get(head))
        while name and rest and f"{name}.{rest[0]}" in sys.modules:
            name = f"{name}.{rest.pop(0)}"
            found.add(name)
    return found


def is_installed(module: Any) -> bool:
    """Whether it is part of Python or of a package, rather than a file of the user's own."""
    path = vars(module).get("__file__")
    if not isinstance(path, str):
        return vars(module).get("__name__") in sys.builtin_module_names
    return path.startswith(_STANDARD) or bool(re.search(r"/(site|dist)-packages/", path))


def shared_with_modules(modules: Iterable[str], values: Dict[str, Any]) -> List[List[str]]:
    """Each [module, attribute, variable] where a variable is an object that a module holds."""
    names = {id(value): name for name, value in values.items() if _has_identity(value)}
    return [
        [module, attribute, names[id(value)]]
        for module in modules
        for attribute, value in list(getattr(sys.modules.get(module), "__dict__", {}).items())
        if id(value) in names and module != "__main__"
    ]


def version_of(package: str) -> Optional[str]:
    version = getattr(sys.modules.get(package), "__dict__", {}).get("__version__")
    return str(version) if isinstance(version, str) else None


def _has_identity(value: Any) -> bool:
    plain = (type(None), int, float, complex, str, bytes, tuple, frozenset, type, ModuleType)
    return not issubclass(type(value), plain) and type(value).__name__ != "function"
