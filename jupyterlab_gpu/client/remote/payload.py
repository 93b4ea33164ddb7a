"""Packs the payload, which is the code that is uploaded to the cluster.

It is this package without client/, the sidebar's bundle, pynvml and cloudpickle.
"""

import functools
import hashlib
import io
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path

from ...record import variables

PACKAGE = Path(__file__).parents[2]
#: The payload's scripts/, as shell text for where the payload's variable is set.
SCRIPTS = f'"${variables.PAYLOAD}"/{PACKAGE.name}/scripts'
_BUNDLE = "labextension"


def script_from_session(name: str) -> str:
    """The path of one of the payload's scripts, from a session's folder."""
    return f"../../payload/{digest()}/{PACKAGE.name}/scripts/{name}"


@functools.cache
def files() -> dict[str, bytes]:
    """Each file's content, by its path in the payload."""
    import importlib.metadata  # slow, and this is called while the login is under way

    # Another distribution, pynvml, can install a module of the same name.
    pynvml = importlib.metadata.distribution("nvidia-ml-py").locate_file("pynvml.py")
    # A wheel has the bundle inside the package, and a checkout beside it.
    bundle = next(p for p in (PACKAGE / _BUNDLE, PACKAGE.with_name(_BUNDLE)) if p.is_dir())
    sources = {"__main__.py": PACKAGE / "node" / "__main__.py", "pynvml.py": Path(str(pynvml))}
    # variables/cloud.py loads this one file, by its path.
    for file in importlib.metadata.files("cloudpickle") or ():
        if file.name == "cloudpickle.py" or file.name.startswith("LICENSE"):
            sources[f"cloudpickle/{file.name}"] = Path(str(file.locate()))
    sources |= {f"share/labextensions/jupyterlab-gpu/{name}": p for name, p in _tree(bundle)}
    for name, path in _tree(PACKAGE, but=("client", "login_node", _BUNDLE)):
        sources[f"{PACKAGE.name}/{name}"] = path
    listing = "".join(f"{name}\n" for name in sources).encode()
    return {**{name: path.read_bytes() for name, path in sources.items()}, "contents": listing}


def _tree(folder: Path, but: tuple[str, ...] = ()) -> list[tuple[str, Path]]:
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (*but, "__pycache__")]
        paths += [Path(parent, name) for name in names]
    return sorted((path.relative_to(folder).as_posix(), path) for path in paths if path.is_file())


@functools.cache
def digest() -> str:
    """The hash of its content, which names its folder on the cluster."""
    whole = hashlib.sha256()
    for name, content in files().items():
        whole.update(f"{name}\0{len(content)}\0".encode() + content)
    return whole.hexdigest()[:16]


def archive(contents: Mapping[str, bytes]) -> bytes:
    """A .tar.gz of files that only their owner can read."""
    packed = io.BytesIO()
    with tarfile.open(
        fileobj=packed, mode="w:gz", compresslevel=6, format=tarfile.GNU_FORMAT
    ) as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o600
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()
