"""The events that a running command reports. The display and --json are two views of them.

The fields of most are the JSON fields of docs/commands.md, which later releases must keep.
"""

from dataclasses import asdict, dataclass
from typing import Any, Protocol, get_args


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
    gpus_unnamed_by: str | None = None  # the scheduler, if it did not say which are the job's


@dataclass(frozen=True)
class Reconnecting:
    session: str | None


@dataclass(frozen=True)
class LoginNeeded:
    """The background process has lost its login, and waits for a command to make another."""

    session: str | None
    host: str


@dataclass(frozen=True)
class Ended:
    session: str
    reason: str
    message: str
    advice: str | None = None
    exit_status: int | None = None  # of a batch job's command


Milestone = Submitted | Ready | Reconnecting | Ended
Step = Queued | Starting | Progress
Event = LoggingIn | LoginNeeded | Notice | Step | Milestone


def event_to_json(event: Event) -> dict[str, Any]:
    """For another gpunb process."""
    return {"kind": type(event).__name__, **asdict(event)}


def event_from_json(fields: dict[str, Any]) -> Event:
    kind = {each.__name__: each for each in get_args(Event)}[fields.pop("kind")]
    if kind is Ready:
        fields["forwards"] = tuple(Forwarded(**each) for each in fields["forwards"])
    event: Event = kind(**fields)
    return event


class View(Protocol):
    """Shows events. Any thread may call it."""

    def show(self, event: Event) -> None: ...
