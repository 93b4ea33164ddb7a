"""What a job asks a scheduler for, in terms that suit them all."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from ..errors import Failure, bad_input


class Gpus(NamedTuple):
    """The value of --gpus: `[TYPE:]N`."""

    kind: str | None
    number: int

    def __str__(self) -> str:
        return f"{self.kind}:{self.number}" if self.kind else str(self.number)


@dataclass(frozen=True)
class Resources:
    """Each field is the setting of that name in sites/settings.py."""

    gpus: Gpus | None = None
    gres: str | None = None
    devices: str | None = None
    partition: str | None = None
    constraint: str | None = None
    time: int | None = None  # seconds
    cpus: int | None = None
    mem: int | None = None  # mebibytes
    account: str | None = None
    qos: str | None = None
    scheduler_args: tuple[str, ...] = ()

    @classmethod
    def from_request(cls, request: Mapping[str, Any]) -> "Resources":
        """From a request as a session's record holds it."""
        values = {each.name: request[each.name] for each in fields(cls) if each.name in request}
        if gpus := values.get("gpus"):
            kind, _, number = gpus.rpartition(":")
            values["gpus"] = Gpus(kind or None, int(number))
        values["scheduler_args"] = tuple(values.get("scheduler_args", ()))
        return cls(**values)


def gres_names_gpu(gres: str) -> bool:
    """Whether --gres asks for GPUs, as far as can be told without knowing the scheduler.

    `name[=count]` may. `name:count` is a licence or the like, and `name=20G` a size or a time.
    """
    return any(
        item.partition(":")[0] in ("gpu", "gres/gpu", "shard", "mps")
        or not re.search(r":|=[\d.]+[kmgt]b?$", item, re.I)
        for item in gres.split(",")
    )


def gpus_asked_twice() -> Failure:
    return bad_input("--gpus and --gres both ask for GPUs.", advice="Give only one of them.")


def flag_for(field: str) -> str:
    """The option that sets a field of Resources."""
    return "--scheduler-arg" if field == "scheduler_args" else f"--{field}"
