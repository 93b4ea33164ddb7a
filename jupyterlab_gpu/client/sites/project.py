"""A project: a folder with a gpunb.toml, which says where and how its work runs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .definition import Definition

FILE_NAME = "gpunb.toml"


@dataclass(frozen=True)
class Project:
    root: Path  # the folder that holds the file
    site: str | None = None
    requirements: str | None = None  # a path from the root, with '/' between its parts
    ignore: tuple[str, ...] = ()  # lines as in .gitignore
    settings: dict[str, Any] = field(default_factory=dict)
    sites: dict[str, Definition] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.root / FILE_NAME

    def is_for(self, site: str) -> bool:
        """Whether that is the name of its own site, which it may give as `user@site`."""
        return self.site is not None and site in (self.site, self.site.rpartition("@")[2])
