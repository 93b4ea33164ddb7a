"""What the user asked for, once every layer of settings has been applied."""

import hashlib
import json
import posixpath
import re
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from .. import shell, units
from ..schedulers.resources import Gpus, Resources
from .project import Project

FIRST_PORT = 7777
KEEP_VARIABLES = 1024  # mebibytes


class Forward(NamedTuple):
    """The value of --forward: a port of the job's node, and where to serve it here."""

    local: int  # the first to try
    port: int


@dataclass(frozen=True)
class LoginSettings:
    """How to reach a site. `flags` are the user's own, for the commands that we suggest."""

    site: str
    host: str | None  # None is this computer
    user: str | None = None
    state_dir: str = "~/.gpunb"
    flags: tuple[str, ...] = ()
    ssh: str | None = None
    share_login: int = 600  # seconds

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "LoginSettings":
        return cls(**{**facts, "flags": tuple(facts["flags"])})

    def command_line(self, verb: str, *arguments: str) -> str:
        """What the user would type to run that verb on this site."""
        return shell.words(["gpunb", verb, self.site, *arguments, *self.flags])

    def fill_in(self, advice: str) -> str:
        """Puts the site into advice from the cluster's scripts, which do not know its name."""
        return advice.replace("gpunb install SITE", self.command_line("install"))


@dataclass(frozen=True)
class Environment:
    """Where the session's Python and Jupyter come from."""

    pre: str | None = None
    modules: tuple[str, ...] = ()
    conda: str | None = None
    venv: str | None = None
    container: str | None = None
    binds: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobScript:
    """A job script that the user wrote."""

    origin: str  # its name, for messages
    text: str
    folder: str  # from which it is submitted
    sessions: str  # the folder of the cluster's sessions, which its job must be told
    path: str  # as it would be given again: the cluster's, or this computer's

    @property
    def file_name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]


@dataclass(frozen=True)
class ProjectCopy:
    """The copy of a project in which a batch job runs."""

    folder: str  # the project's own, on the cluster
    root: str  # the copy's

    @property
    def name(self) -> str:
        return self.root.split("/")[-2]

    def counterpart(self, path: str) -> str:
        """The same path in the copy, if it is one of the project's."""
        whole = posixpath.normpath(path)
        is_inside = whole.startswith(f"{self.folder}/")
        return self.root + whole.removeprefix(self.folder) if is_inside else path


@dataclass(frozen=True)
class Work:
    """What a batch job runs. With a script, `words` are its arguments."""

    words: tuple[str, ...] = ()
    notebook: str | None = None
    script: JobScript | None = None

    def describe(self) -> str:
        return self.notebook or (self.script.origin if self.script else shell.words(self.words))

    def arguments(self) -> tuple[str, ...]:
        """The words that ask `gpunb submit` for it."""
        script = ("--script", self.script.path) if self.script else ()
        words = (self.notebook,) if self.notebook else self.words
        return (*script, "--", *words) if words else script

    def copy_for(self, session_id: str) -> str:
        """The path to which that session saves the notebook, with its output."""
        return f"{(self.notebook or '').removesuffix('.ipynb')}.{session_id}.ipynb"


@dataclass(frozen=True)
class Request:
    """The session that the user wants. Most fields are the settings of those names."""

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
    keep_variables: int = KEEP_VARIABLES
    ssh_host: bool = True
    sshd: str | None = None
    port: int = FIRST_PORT
    no_browser: bool = False
    check_forwarding: bool = True
    warnings: tuple[str, ...] = ()
    kind: str | None = None  # None is a notebook
    route: str | None = None
    forwards: tuple[Forward, ...] = ()
    idle_timeout: int | None = None  # seconds
    notify_command: str | None = None
    work: Work | None = None
    subfolder: str = ""  # of the project, in which `submit` was typed, and its work starts
    copy: ProjectCopy | None = None
    usual_account: str | None = None  # for a job script that names none
    differs_there: bool = False  # whether the cluster has its own versions of the project's files
    project: Project | None = None  # if so, `dir` is its place on the cluster
    built_environment: str | None = None  # the name of the one built from its requirements

    @property
    def script(self) -> JobScript | None:
        return self.work.script if self.work else None

    def identity(self) -> dict[str, Any]:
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
        """A digest of `identity`. It must be the same in every release."""
        return hashlib.sha256(json.dumps(self.identity(), sort_keys=True).encode()).hexdigest()[:16]

    def describe(self) -> str:
        """The request in words."""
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
