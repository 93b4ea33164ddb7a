"""Finds what a notebook has imported, which its variables alone do not show.

After `import xml.dom.minidom` the only variable is `xml`. To import every submodule that is loaded
would take seconds, so this looks for those that the notebook's cells have named.
"""

import os
import re
import sys
import sysconfig
from types import ModuleType
from typing import Any, Dict, Iterable, List, Optional, Set, Tuple

_DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)+")
_FROM = re.compile(r"\bfrom\s+([\w.]+)\s+import\b[ \t]*(\([^)]*|[^\n;#]*)")
_CHANGE = re.compile(
    r"(?:^|;)[ \t]*(\w+)\.(\w+)(?:\.\w+|\[[^]\n]*\])*"
    r"(?:\s*[-+*/|]*=(?!=)|\.(?:update|append|extend|insert|pop|clear)\()",
    re.MULTILINE,
)
_STANDARD = os.path.join(sysconfig.get_path("stdlib"), "")


def importable_name(value: Any) -> Optional[str]:
    """The name by which a new process would import this, if it is a module."""
    if not issubclass(type(value), ModuleType):
        return None
    name = getattr(value, "__name__", None)
    return name if name and sys.modules.get(name) is value else None


def named_in(cells: Iterable[str], namespace: Dict[str, Any]) -> Set[str]:
    """The loaded modules that these cells name, by their own names or through an alias.

    What a `from` statement takes is there too, as "module:attribute".
    """
    text = "\n".join(cells)
    found: Set[str] = set()
    for module, taken in _FROM.findall(text):
        if module in sys.modules:
            found.update([module], (f"{module}:{each}" for each in re.findall(r"\w+|\*", taken)))
    for dotted in set(_DOTTED.findall(text)):
        head, *rest = dotted.split(".")
        name = importable_name(namespace.get(head))
        while name and rest and f"{name}.{rest[0]}" in sys.modules:
            name = f"{name}.{rest.pop(0)}"
            found.add(name)
    return found


def changed_in(cells: Iterable[str], modules: Dict[str, str]) -> Set[Tuple[str, str]]:
    """Each (variable, attribute) where a cell sets something in a module, as `config.rate = 1`.

    What is commonly set in torch and in Python's own modules is carried by other means.
    """
    watched = {
        name
        for name, module in modules.items()
        if module.partition(".")[0] != "torch" and not is_standard(sys.modules[module])
    }
    return {found for found in _CHANGE.findall("\n".join(cells)) if found[0] in watched}


def is_installed(path: str) -> bool:
    """Whether pip or conda put it there."""
    return bool(re.search(r"/(site|dist)-packages/", path))


def is_in_a_package(module: Any) -> bool:
    return is_installed(_file_of(module))


def is_standard(module: Any) -> bool:
    is_built_in = getattr(module, "__name__", None) in sys.builtin_module_names
    return is_built_in or (_file_of(module).startswith(_STANDARD) and not is_in_a_package(module))


def holds_data(value: Any) -> bool:
    """Whether a notebook has probably changed it, even if it belongs to a package."""
    kind = type(value)
    return kind in (dict, list, set) or hasattr(kind, "state_dict") or hasattr(kind, "__dlpack__")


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


def _file_of(module: Any) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__"))


def _has_identity(value: Any) -> bool:
    plain = (type(None), int, float, complex, str, bytes, tuple, frozenset, type, ModuleType)
    return not issubclass(type(value), plain) and type(value).__name__ != "function"
