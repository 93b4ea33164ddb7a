"""A project: a folder with a gpunb.toml, which says where and how its work runs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FILE_NAME = "gpunb.toml"


@dataclass(frozen=True)
class Project:
    root: Path  # the folder that holds the file
    site: str | None = None
    requirements: str | None = None  # a path from the root, with '/' between its parts
    ignore: tuple[str, ...] = ()  # lines as in .gitignore
    settings: dict[str, Any] = field(default_factory=dict)
