"""The user's private folder of control sockets, where one command finds another's login."""

import contextlib
import hashlib
import os
import secrets
import shutil
import socket
import stat
import tempfile
import time
from functools import cache
from pathlib import Path

from ..destination import Destination

_WHAT_MAKES_A_LOGIN = ("user", "hostname", "port", "proxyjump", "proxycommand", "hostkeyalias")


def new_shared(destination: Destination) -> str:
    """A path for a master that others may share. Two logins at once get different ones."""
    return str(_folder() / f"{_key(destination)}-{secrets.token_hex(4)}")


def new_private() -> str:
    return str(_folder() / f"private-{secrets.token_hex(4)}")


def newest_shared(destination: Destination) -> str | None:
    found = [str(path) for path in _folder().glob(f"{_key(destination)}-????????")]
    return max(filter(_is_listening, found), key=made_at, default=None)


def new_workspace() -> str:
    """A folder for one connection's forwards."""
    return tempfile.mkdtemp(prefix=f"of-{os.getpid()}-", dir=_folder())


def made_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _key(destination: Destination) -> str:
    facts = repr([destination.option(name) for name in _WHAT_MAKES_A_LOGIN])
    return hashlib.sha256(facts.encode()).hexdigest()[:12]


@cache
def _folder() -> Path:
    # TMPDIR can be too long for a control socket, which may have about 86 bytes.
    parent = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
    folder = Path(parent, f"gpunb-ssh-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    facts = folder.lstat()
    if not stat.S_ISDIR(facts.st_mode) or facts.st_uid != os.getuid() or facts.st_mode & 0o077:
        return Path(tempfile.mkdtemp(prefix="gpunb-ssh-", dir=parent))  # someone took our name
    _sweep(folder)
    return folder


def _sweep(folder: Path) -> None:
    """Removes what killed processes have left."""
    for path in folder.iterdir():
        with contextlib.suppress(OSError, ValueError):
            if path.is_dir():
                if not _is_running(int(path.name.split("-")[1])):
                    shutil.rmtree(path)
            elif time.time() - path.stat().st_mtime > 60 and not _is_listening(
                str(path.with_suffix(""))
            ):
                path.unlink()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as knock:
        knock.settimeout(1)
        return knock.connect_ex(path) == 0
