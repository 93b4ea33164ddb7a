"""Reads a TOML file however it was saved, and says where one that cannot be read is at fault."""

import re
from pathlib import Path
from typing import Any

import tomlkit
import webencodings
from tomlkit.exceptions import TOMLKitError

from ..errors import bad_input

#: A file's path or address, for messages.
Origin = Path | str


def first_bytes(path: Path, most: int) -> bytes:
    """The file's bytes, up to one more than `most`, so that the caller can refuse a larger one."""
    with path.open("rb") as file:
        return file.read(most + 1)


def decode(origin: Origin, data: bytes) -> tuple[str, str]:
    """The text and the name of its encoding, which is UTF-8 unless a byte-order mark says not."""
    try:
        text, encoding = webencodings.decode(data, "utf-8", errors="strict")
        return text, encoding.name
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise bad_input(
            f"{origin} is not UTF-8 at line {line}.", advice="Save it as UTF-8."
        ) from error


def text_of(origin: Origin, data: bytes) -> str:
    """The text, with a line feed at the end of each line."""
    return re.sub(r"\r\n?", "\n", decode(origin, data)[0])


def parse(origin: Origin, text: str) -> dict[str, Any]:
    try:
        return tomlkit.parse(text).unwrap()
    except (TOMLKitError, RecursionError) as error:
        advice = 'Correct that line. Text goes in straight quotes, as in time = "4h".'
        if "\N{NO-BREAK SPACE}" in text:
            advice += " The file has no-break spaces, as from a web page: type them again."
        raise bad_input(
            f"{origin} is not valid TOML.", evidence=str(error), advice=advice
        ) from error
