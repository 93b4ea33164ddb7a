"""Puts the stanza in a file beside the user's ssh config, and has that config include it."""

import re
import subprocess
from pathlib import Path

import webencodings

from ..errors import Failure
from ..whole_file import write_whole
from .stanza import VERB

_OURS = "gpunb.conf"
#: It must come first: ssh keeps the first value that it reads, and a `Host` above would own it.
LINE = f"Include {_OURS}"

_INCLUDED = re.compile(rf"(?i:include)[\s=]+\"?(~/\.ssh/)?{re.escape(_OURS)}\"?\s*(#.*)?")


def users_config() -> Path:
    return Path.home() / ".ssh" / "config"


def stanza_file() -> Path:
    return users_config().with_name(_OURS)


def is_included() -> bool:
    """Whether the line is there, with nothing above it that could override it."""
    text, _ = _decode(_read())
    lines = (line.strip() for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return bool(_INCLUDED.fullmatch(first))


def write_stanza(text: str) -> None:
    _replace(stanza_file(), text.encode())


def add_line() -> None:
    """Puts LINE at the top, in the file's own encoding and line end. Every other byte stays."""
    old = _read()
    text, encoding = _decode(old)
    mark = "\ufeff".encode(encoding)
    mark = mark if old.startswith(mark) else b""
    line = LINE + ("\r\n" if "\r\n" in text else "\n")
    _replace(users_config(), mark + line.encode(encoding) + old.removeprefix(mark))


def check_ssh_uses_stanza(host: str) -> None:
    """Raises unless ssh would use the stanza. It asks ssh, as the stanza may be in any file."""
    install = "gpunb ssh-config --install"
    try:
        asked = subprocess.run(["ssh", "-G", host], capture_output=True, errors="replace")
    except OSError as error:
        advice = f"Install OpenSSH's client, and then run: {install}"
        raise Failure("An editor needs the ssh command.", advice=advice) from error
    if asked.returncode:
        raise Failure("ssh cannot read its config.", evidence=asked.stderr, advice="Correct that.")
    if not re.search(rf"^proxycommand .* {VERB} ", asked.stdout, re.M):
        raise Failure(f"Your ssh config does not know {host} yet.", advice=f"Run: {install}")


def _decode(data: bytes) -> tuple[str, str]:
    text, encoding = webencodings.decode(data, "utf-8")
    return text, encoding.name


def _read() -> bytes:
    try:
        return users_config().read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        what = f"{users_config()} cannot be read: {error.strerror}."
        raise Failure(what, advice="Make it a readable file.") from error


def _replace(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_whole(path, data, mode=0o600, is_users_own=True)
    except OSError as error:
        raise Failure(
            f"{path} cannot be written: {error.strerror}.",
            advice=f"Put what 'gpunb ssh-config' prints at the top of {users_config()} yourself.",
        ) from error
