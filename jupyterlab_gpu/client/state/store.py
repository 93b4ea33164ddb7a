"""Keeps small JSON values in the user's state folder, each under a kind and a key.

Any of them may be missing or out of date, so no failure here is an error.
"""

import contextlib
import hashlib
import json
import time
from pathlib import Path
from typing import Any

import platformdirs

from ..whole_file import write_whole


def save(kind: str, key: object, value: object) -> None:
    path = file_of(kind, key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps(value).encode())


def claim(kind: str, key: object) -> bool:
    """Marks the key as taken. False if any process has done so before."""
    with contextlib.suppress(OSError):
        _folder(kind).mkdir(parents=True, exist_ok=True)
        try:
            file_of(kind, key).touch(exist_ok=False)
        except FileExistsError:
            return False
    return True


def load(kind: str, key: object) -> Any:
    return _read(file_of(kind, key))


def load_all(kind: str) -> list[Any]:
    return [_read(path) for path in sorted(_folder(kind).glob("*.json"))]


def forget(kind: str, key: object) -> None:
    with contextlib.suppress(OSError):
        file_of(kind, key).unlink()


def forget_older(kind: str, seconds: float) -> None:
    for path in _folder(kind).glob("*.json"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - seconds:
                path.unlink()


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text())
    except (OSError, ValueError):
        return None


def _folder(kind: str) -> Path:
    return platformdirs.user_state_path("gpunb", appauthor=False) / kind


def file_of(kind: str, key: object) -> Path:
    return _folder(kind) / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}.json"
