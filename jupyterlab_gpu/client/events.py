"""The events that a running command reports. The display and --json are two views of them.

The fields of most are the JSON fields of docs/commands.md, which later releases must keep.
"""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class LoggingIn:
    host: str


@dataclass(frozen=True)
class Notice:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Submitted:
    session: str
    job_id: str | None


@dataclass(frozen=True)
class Queued:
    session: str
    job_id: str | None
    reason: str
    waited: float
    starts_in: float | None


@dataclass(frozen=True)
class Starting:
    session: str
    job_id: str | None
    node: str | None
    step: str


@dataclass(frozen=True)
class Progress:
    """The latest line from a long step."""

    text: str


@dataclass(frozen=True)
class Forwarded:
    port: int
    local_port: int


@dataclass(frozen=True)
class Ready:
    session: str
    job_id: str | None
    node: str | None
    route: str
    url: str
    local_port: int
    jupyter_port: int | None
    cuda_visible_devices: str | None
    gpus: str | None  # as requested
    time_limit: int | None
    time_left: float | None
    idle_timeout: int | None
    forwards: tuple[Forwarded, ...]
    cpus: int | None = None
    memory: int | None = None  # bytes
    rocr_visible_devices: str | None = None


@dataclass(frozen=True)
class Reconnecting:
    session: str | None


@dataclass(frozen=True)
class Ended:
    session: str
    reason: str
    message: str
    advice: str | None = None
    exit_status: int | None = None  # of a batch job's command


Event = LoggingIn | Notice | Submitted | Queued | Starting | Progress | Ready | Reconnecting | Ended


class View(Protocol):
    """Shows events. Any thread may call it."""

    def show(self, event: Event) -> None: ...
