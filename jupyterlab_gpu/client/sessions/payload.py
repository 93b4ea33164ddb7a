"""The code that travels to the cluster: this package without client/, named by its content."""

import functools
import hashlib
import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

PACKAGE = Path(__file__).parents[2]


@functools.cache
def files() -> dict[str, bytes]:
    found = {"__main__.py": (PACKAGE / "node" / "__main__.py").read_bytes()}
    for top in sorted(PACKAGE.iterdir()):
        if top.name != "client":
            for path in [top, *sorted(top.rglob("*"))]:
                if path.is_file() and "__pycache__" not in path.relative_to(PACKAGE).parts:
                    found[path.relative_to(PACKAGE.parent).as_posix()] = path.read_bytes()
    return found


@functools.cache
def digest() -> str:
    whole = hashlib.sha256()
    for name, content in files().items():
        whole.update(f"{name}\0{len(content)}\0".encode() + content)
    return whole.hexdigest()[:16]


def archive(contents: Mapping[str, bytes]) -> bytes:
    """A .tar.gz of files that only their owner can read."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", format=tarfile.GNU_FORMAT) as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o600
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()
