"""Finds a kernel's process from its manager. A kernel on another machine has none."""

from typing import Any, Optional


def pid_of(manager: Any) -> Optional[int]:
    return getattr(getattr(manager, "provisioner", None), "pid", None)


def process_of(manager: Any) -> Any:
    """Its `Popen`, or None. A restart gives it a new one."""
    return getattr(getattr(manager, "provisioner", None), "process", None)
