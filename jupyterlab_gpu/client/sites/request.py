"""What the user asked for, once every layer of settings has been applied."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from .. import shell, units

FIRST_PORT = 7777
#: The kinds of session that have no Jupyter server.
SHELL, BATCH = "shell", "batch"


class Gpus(NamedTuple):
    kind: str | None
    number: int

    def __str__(self) -> str:
        return f"{self.kind}:{self.number}" if self.kind else str(self.number)


class Forward(NamedTuple):
    local: int  # the first to try
    port: int


def gres_names_gpu(gres: str) -> bool:
    """Slurm's `name:count` may be disk or licences. Grid Engine's `name[=count]` is a GPU."""
    names = [item.partition(":")[0] for item in gres.split(",")]
    return ":" not in gres or not {"gpu", "gres/gpu", "shard", "mps"}.isdisjoint(names)


@dataclass(frozen=True)
class Login:
    """How to reach a site. `flags` are the user's own, for the commands that we suggest."""

    site: str
    host: str | None  # None is this computer
    user: str | None = None
    state_dir: str = "~/.gpunb"
    flags: tuple[str, ...] = ()
    ssh: str | None = None
    share_login: int = 600  # seconds

    def command(self, verb: str, *arguments: str) -> tuple[str, ...]:
        return ("gpunb", verb, self.site, *arguments, *self.flags)

    def fill_in(self, advice: str) -> str:
        """The cluster's scripts do not know how the user names the site."""
        return advice.replace("gpunb install SITE", shell.words(self.command("install")))


@dataclass(frozen=True)
class Resources:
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

    @property
    def names_gpu(self) -> bool:
        return self.gpus is not None or bool(self.gres and gres_names_gpu(self.gres))


@dataclass(frozen=True)
class Environment:
    pre: str | None = None
    modules: tuple[str, ...] = ()
    conda: str | None = None
    venv: str | None = None
    container: str | None = None
    binds: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobScript:
    origin: str
    text: str
    folder: str  # from which it is submitted
    sessions: str  # the folder of the cluster's sessions, which its job must be told


@dataclass(frozen=True)
class Work:
    """What a batch job runs. With a script, `words` are its arguments."""

    words: tuple[str, ...] = ()
    notebook: str | None = None
    script: JobScript | None = None

    def describe(self) -> str:
        return self.notebook or (self.script.origin if self.script else shell.words(self.words))

    def copy_for(self, session_id: str) -> str:
        return f"{(self.notebook or '').removesuffix('.ipynb')}.{session_id}.ipynb"


@dataclass(frozen=True)
class Request:
    site: str
    profile: str | None = None
    name: str | None = None
    scheduler: str | None = None
    launch: str | None = None
    resources: Resources = field(default_factory=Resources)
    environment: Environment = field(default_factory=Environment)
    dir: str | None = None
    start_in: str | None = None  # the shell's folder, for a session on this computer
    python: str | None = None
    kernel_ipc: bool = True
    record_cells: bool = True
    port: int = FIRST_PORT
    no_browser: bool = False
    check_forwarding: bool = True
    warnings: tuple[str, ...] = ()
    kind: str | None = None  # None is a notebook
    route: str | None = None
    forwards: tuple[Forward, ...] = ()
    idle_timeout: int | None = None  # seconds
    work: Work | None = None
    usual_account: str | None = None  # for a job script that names none

    @property
    def script(self) -> JobScript | None:
        return self.work.script if self.work else None

    def essence(self) -> dict[str, Any]:
        """What makes two sessions the same. Defaults are left out, so new settings change none."""
        own = _set_fields(self)
        kept = ["name", "scheduler", "launch", "dir", "start_in", "python", "kind"]
        kept += ["kernel_ipc", "record_cells"]
        return {
            **_set_fields(self.resources),
            **_set_fields(self.environment),
            **{key: own[key] for key in kept if key in own},
        }

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.essence(), sort_keys=True).encode()).hexdigest()[:16]

    def describe(self) -> str:
        shown = {**_set_fields(self.resources), **_set_fields(self.environment)}
        if self.resources.time:
            shown["time"] = units.format_duration(self.resources.time)
        if self.resources.mem:
            shown["mem"] = units.format_size(self.resources.mem)
        if self.dir:
            shown["dir"] = self.dir
        if self.idle_timeout:
            shown["idle_timeout"] = units.format_duration(self.idle_timeout)
        if self.work:
            shown["run"] = self.work.describe()
        return ", ".join(
            f"{key.replace('_', ' ')} {' '.join(value) if isinstance(value, tuple) else value}"
            for key, value in shown.items()
        )


def _set_fields(instance: Request | Resources | Environment) -> dict[str, Any]:
    return {
        each.name: str(value) if isinstance(value, Gpus) else value
        for each in fields(instance)
        if (value := getattr(instance, each.name)) != each.default
    }
