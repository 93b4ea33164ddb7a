"""Asks about a class or an instance in ways that neither it nor its metaclass can intercept.

`isinstance` reads `__class__`, `cls.__name__` goes through the metaclass, and so does using a class
as a key. Any of those may be the user's code.
"""

import sys
import types
from typing import Any, Dict, Optional


def field(owner: type, name: str, instance: Any) -> Any:
    """Reads an attribute as `owner` defines it, whatever the instance's own class makes of it."""
    return getattr(owner, name).__get__(instance)


def inherits(cls: type, base: Optional[type]) -> bool:
    return base is not None and type.__subclasscheck__(base, cls)


def name_of(cls: type) -> str:
    return str.__str__(vars(type)["__name__"].__get__(cls))


def compiled_fields(cls: type) -> Dict[str, Any]:
    """The descriptors of those of a class's attributes that are written in C."""
    return {
        name: descriptor
        for base in vars(type)["__mro__"].__get__(cls)
        for name, descriptor in list(vars(type)["__dict__"].__get__(base).items())
        if type(descriptor) is types.GetSetDescriptorType
    }


def globals_of(module: Any) -> Dict[str, Any]:
    """A module's globals, or none for anything else. Unlike `vars`, it loads no lazy module."""
    is_module = inherits(type(module), types.ModuleType)
    return vars(types.ModuleType)["__dict__"].__get__(module) if is_module else {}


def loaded(module: str, name: str) -> Any:
    """Something that a module defines, or None if the module has not been imported."""
    return globals_of(sys.modules.get(module)).get(name)
