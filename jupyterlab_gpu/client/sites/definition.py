"""What one file says of one site."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Definition:
    """One `[sites.NAME]` table, as checked values by key."""

    settings: dict[str, Any] = field(default_factory=dict)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    environments: dict[str, dict[str, Any]] = field(default_factory=dict)
