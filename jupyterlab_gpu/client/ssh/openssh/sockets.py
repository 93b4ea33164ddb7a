"""The user's private folder of control sockets, where one command finds another's login."""

import contextlib
import hashlib
import os
import secrets
import shutil
import socket
import stat
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from ...errors import Failure
from ..destination import Destination

_WHAT_MAKES_A_LOGIN = ("user", "hostname", "port", "proxyjump", "proxycommand", "hostkeyalias")
# TMPDIR can be too long for a control socket, which may have about 86 bytes.
_PARENTS = ("/tmp", "/var/tmp", "/dev/shm")


class ControlSocket:
    """The way to a master. Its name is in a shared folder, from which a cleaner may remove it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._held: int | None = None
        if sys.platform == "linux" and is_ours(path):
            with contextlib.suppress(OSError):
                self._held = os.open(path, os.O_PATH)

    def address(self) -> str | None:
        """Where it can be reached now. Linux can reach an open socket that has lost its name."""
        if is_ours(self.path):
            return self.path
        held = f"/proc/{os.getpid()}/fd/{self._held}"
        return held if os.path.exists(held) else None

    def close(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            os.close(held)


def is_ours(path: str) -> bool:
    """Whether it is there, and not another user's: anyone may take a name that was removed."""
    try:
        owner, parents_owner = (os.lstat(each).st_uid for each in (path, Path(path).parent))
    except OSError:
        return False
    return owner == os.getuid() and parents_owner in (owner, 0)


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


def _folder() -> Path:
    """The folder, in the first place that has room. It is made again if it has been removed."""
    errors = []
    for parent in filter(None, [*_PARENTS, os.environ.get("TMPDIR")]):
        try:
            folder = _folder_in(Path(parent))
            os.rmdir(tempfile.mkdtemp(prefix=f"of-{os.getpid()}-", dir=folder))
            _sweep(folder)
            return folder
        except OSError as error:
            errors.append(f"{parent}: {error.strerror}")
    raise Failure(
        "This computer has no temporary folder in which ssh can make a socket.",
        evidence="\n".join(errors),
        advice="Make room in /tmp, or add --ssh paramiko.",
    )


def _folder_in(parent: Path) -> Path:
    usual = parent / f"gpunb-ssh-{os.getuid()}"
    with contextlib.suppress(FileExistsError):
        usual.mkdir(mode=0o700)
    if _is_private(usual):
        return usual
    # Someone has taken that name. Later commands find this one, and so still share a login.
    earlier = min(filter(_is_private, parent.glob(f"{usual.name}-*")), default=None)
    return earlier or Path(tempfile.mkdtemp(prefix=f"{usual.name}-", dir=parent))


def _is_private(folder: Path) -> bool:
    try:
        facts = folder.lstat()
    except OSError:
        return False
    return facts.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700 and facts.st_uid == os.getuid()


@cache
def _sweep(folder: Path) -> None:
    """Removes what killed processes have left, once for each command."""
    for path in folder.iterdir():
        with contextlib.suppress(OSError, ValueError, IndexError):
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
