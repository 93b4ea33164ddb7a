"""Writes a file on this computer so that a reader sees the old content or the new, never part."""

import contextlib
import os
import shutil
import threading
from pathlib import Path


def write_whole(path: Path, data: bytes, mode: int = 0o666, is_users_own: bool = False) -> None:
    """Writes a draft beside the file, and renames it. After an OSError, nothing has changed.

    A file that `is_users_own` keeps its permissions, and may be a link into their dotfiles.
    """
    if is_users_own:
        path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        if is_users_own and path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
