"""Reads presets and the user's config file, which have one form, and adds to the latter."""

import os
from pathlib import Path

import platformdirs

from ...record import variables
from ..errors import Failure, bad_input
from ..whole_file import write_whole
from . import toml_file
from .checker import Checker
from .definition import Definition

PRESETS = Path(__file__).with_name("presets")
LARGEST_FILE = 1024 * 1024


def config_path() -> Path:
    if chosen := os.environ.get(variables.CONFIG):
        return Path(chosen).expanduser()
    return platformdirs.user_config_path("gpunb", appauthor=False) / "config.toml"


def read_presets() -> dict[str, Definition]:
    paths = sorted(PRESETS.glob("*.toml"))
    return {name: site for path in paths for name, site in read(path).items()}


def read(path: Path) -> dict[str, Definition]:
    """The sites that a file defines; none if it does not exist."""
    return _parse(path, _bytes_of(path))


def append(path: Path, text: str) -> None:
    """Adds text to a file, in the file's own encoding and line ends.

    Every byte that is there stays, and the file changes only if it will then be valid.
    """
    old = _bytes_of(path)
    before, encoding = toml_file.decode(path, old)
    gap = "" if not before else "\n" if before.endswith("\n") else "\n\n"
    added = (gap + text).replace("\n", "\r\n" if "\r\n" in before else "\n")
    new = old + added.encode(encoding, "replace")
    try:
        _parse(path, new)
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, new, is_users_own=True)
    except (Failure, OSError) as error:
        what = f"The site could not be added to {path}: {error}"
        raise Failure(what, evidence=text, advice="Add those lines yourself.") from error


def _parse(path: Path, data: bytes) -> dict[str, Definition]:
    document = toml_file.parse(path, toml_file.text_of(path, data))
    return Checker(path, config_path(), is_users_own=path == config_path()).sites(document)


def _bytes_of(path: Path) -> bytes:
    try:
        data = toml_file.first_bytes(path, LARGEST_FILE)
    except FileNotFoundError:
        return b""
    except OSError as error:
        advice = f"Make it a readable file, or point {variables.CONFIG} at another."
        raise bad_input(f"{path} cannot be read: {error.strerror}.", advice=advice) from error
    if len(data) > LARGEST_FILE:
        advice = f"Check that it is gpunb's config file, and what {variables.CONFIG} points at."
        raise bad_input(f"{path} is over 1 MB.", advice=advice)
    return data
