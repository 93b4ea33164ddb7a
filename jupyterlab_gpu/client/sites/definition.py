"""What one file says of one site."""

from dataclasses import dataclass, field
from typing import Any

#: The site that is this computer.
LOCAL = "local"


@dataclass(frozen=True)
class Definition:
    """One `[sites.NAME]` table, as checked values by key."""

    settings: dict[str, Any] = field(default_factory=dict)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    environments: dict[str, dict[str, Any]] = field(default_factory=dict)
    is_published: bool = False

    def layers(self, name: str) -> dict[str, dict[str, Any]]:
        """Each of its tables, by what stands before the keys in it."""
        groups = {"profiles": self.profiles, "environments": self.environments}
        inner = {f"{group}.{n}.": each for group in groups for n, each in groups[group].items()}
        return {f"sites.{name}.{key}": each for key, each in {"": self.settings, **inner}.items()}
