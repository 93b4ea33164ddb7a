"""Reads the small files under /sys in which the driver keeps its facts."""

from pathlib import Path
from typing import Dict, List, Mapping, Optional

from ... import proc
from ...record.variables import SYSTEM_ROOT


def root_of(environ: Mapping[str, str]) -> Path:
    """The folder that holds sys/ and dev/."""
    return Path(environ.get(SYSTEM_ROOT) or "/")


def text(path: Path) -> str:
    """A file's text. Empty if it is missing, or if the driver refuses, as during a reset."""
    return proc.read(str(path)).strip()


def number(path: Path) -> Optional[int]:
    """A decimal number, or a hexadecimal one after 0x."""
    try:
        return int(text(path), 0)
    except ValueError:
        return None


def properties(folder: Path) -> Dict[str, int]:
    """The `name value` lines of a KFD folder's `properties`."""
    lines = (line.partition(" ") for line in text(folder / "properties").splitlines())
    return {name: int(value) for name, _, value in lines if value.isdecimal()}


def entries(folder: Path) -> List[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def numbered(folder: Path) -> List[Path]:
    """The entries that are named by numbers, with 10 after 9."""
    return sorted((p for p in entries(folder) if p.name.isdecimal()), key=lambda p: int(p.name))
