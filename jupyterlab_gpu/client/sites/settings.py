"""Every setting, once: its key in the config file, its flags, and how its value is checked."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import units
from ..errors import one_of
from ..schedulers import ENTRIES, LAUNCHERS, SCHEDULERS
from ..schedulers.resources import Gpus
from .request import Forward

# Checked values by key. None stands for a setting that was cleared with an empty value.
Layer = dict[str, Any]


def _text(text: str) -> str:
    return text


def _destination(text: str) -> str:
    if not re.fullmatch(r"[^\s'\"`$;&|<>(){}\\-][^\s'\"`$;&|<>(){}\\]*", text):
        raise ValueError("Give a host name, user@host or an alias from ~/.ssh/config.")
    if re.search(r"(?i)\.gpunb\.?(:\d+)?$", text):
        raise ValueError("That is the inside of a job. Give a session's name without '.gpunb'.")
    if re.fullmatch(r"[^:]*:\d+", text):
        raise ValueError(f"ssh takes a port only in the form ssh://{text}.")
    return text


def _user(text: str) -> str:
    if text.startswith("-"):
        raise ValueError("A user name does not begin with '-'.")
    return text


def _gpus(text: str) -> Gpus:
    count = _whole_number(0, 65535)
    if re.fullmatch(r"[0-9]+", text):
        return Gpus(None, count(text))
    typed = re.fullmatch(r"(\w[\w.+-]*)(?::([0-9]+))?", text)
    if not typed:
        raise ValueError("Write a count, or a type and a count, such as 2 or A100:2.")
    # "gpu" is no type, and a scheduler would look for one of that name.
    return Gpus(None if typed[1] == "gpu" else typed[1], count(typed[2] or "1"))


def _devices(text: str) -> str:
    devices = [device.strip() for device in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,4}|(GPU|MIG)-[\w/-]+", device) for device in devices):
        raise ValueError(
            "Write nvidia-smi's or amd-smi's numbers, or UUIDs, with commas between, such as 0,2."
        )
    if len(set(devices)) < len(devices):
        raise ValueError("Name each device once.")
    return ",".join(devices)


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
            raise ValueError(f"Give a whole number from {least} to {most}.")
        return int(text)

    return parse


def _forward(text: str) -> Forward:
    if not re.fullmatch(r"([0-9]+:)?[0-9]+", text):
        raise ValueError("Give the port on the node, as in 6006, or with a local one: 16006:6006.")
    numbers = list(map(_whole_number(1, 65535), text.split(":")))
    return Forward(numbers[0], numbers[-1])


def _shell_command(text: str) -> str:
    if text.isdecimal() or text.isspace():
        raise ValueError("Give a command, as you would type it in a shell.")
    if "\N{NO-BREAK SPACE}" in text:
        raise ValueError("It has a no-break space, as from a web page. Type its spaces again.")
    if re.search(r"\b[A-Za-z]:[\b\t\n\f\r]", text):
        raise ValueError("Put it in single quotes, in which a path keeps its backslashes.")
    return text


def _duration_or_off(text: str) -> int:
    return 0 if text.strip().lower() in ("off", "0") else units.parse_duration(text)


def _size_or_off(text: str) -> int:
    return 0 if text.strip().lower() in ("off", "0") else units.parse_size(text)


def _choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"Choose from: {', '.join(choices)}.")
        return text.lower()

    return parse


@dataclass(frozen=True)
class Setting:
    """One key of the config file, with the option that sets it too."""

    key: str
    flags: str = ""  # none: the config file alone sets it
    metavar: str = ""  # none: a switch
    help: str = ""
    parse: Callable[[str], Any] = _text
    repeats: bool = False

    def check(self, value: object) -> Any:
        """The value to use, from what TOML or the command line gave. ValueError has the fix."""
        if not self.metavar:
            if not isinstance(value, bool):
                raise ValueError("Write true or false, without quotes.")
            return value
        if not self.repeats:
            return self._check_one(value)
        values = value if isinstance(value, list | tuple) else [value]
        return tuple(filter(None, map(self._check_one, values)))

    def _check_one(self, value: object) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError("Write it as text, in quotes.")
        if isinstance(value, int) and value.bit_length() > 64:
            raise ValueError("Give a smaller number.")
        if "\0" in str(value):
            raise ValueError("Remove the NUL character from it.")
        return self.parse(str(value)) if value != "" else None


LOGIN = (
    Setting(
        "host", "--host", "DESTINATION", "Log in to this host instead of the site's.", _destination
    ),
    Setting("user", "--user", "NAME", "Your user name on the cluster.", _user),
    Setting(
        "profile",
        "--profile",
        "NAME",
        "Use one of the site's named sets of options, which "
        "'gpunb sites' lists. --NAME does the same.",
    ),
    Setting(
        "ssh",
        "--ssh",
        "NAME",
        "The SSH client: openssh (your ssh command), or paramiko (built in).",
        _choice("openssh", "paramiko"),
    ),
    Setting("share_login", metavar="DURATION", parse=_duration_or_off),
    Setting(
        "state_dir",
        "--state-dir",
        "PATH",
        "Where gpunb keeps its files on the cluster. The default is ~/.gpunb.",
    ),
    Setting("check_forwarding"),
)
#: The keys that decide where a site's sessions are, and how to get there.
DESTINATION_KEYS = ("host", "user", "ssh", "state_dir")
SCHEDULER = Setting(
    "scheduler",
    "--scheduler",
    "NAME",
    f"The cluster's scheduler: {one_of(SCHEDULERS)}. By default it is detected.",
    _choice(*SCHEDULERS),
)
_GRES_OPTIONS = one_of(entry.gres_option for entry in ENTRIES.values())
RESOURCES = (
    Setting(
        "gpus",
        "-G --gpus",
        "[TYPE:]N",
        "How many GPUs, as in 2 or A100:2. A new session gets 1, and 0 asks for none.",
        _gpus,
    ),
    Setting(
        "gres", "--gres", "TEXT", f"Ask for GPUs in the scheduler's own words: {_GRES_OPTIONS}."
    ),
    Setting("partition", "-p --partition", "NAME", "Partition or queue."),
    Setting(
        "time", "-t --time", "DURATION", "Time limit (walltime), such as 4h.", units.parse_duration
    ),
    Setting("cpus", "-c --cpus", "N", "CPU cores.", _whole_number(1, 65535)),
    Setting("mem", "--mem", "SIZE", "Memory (RAM), such as 20G.", units.parse_size),
    Setting("account", "-A --account", "NAME", "Account to charge."),
    Setting("qos", "--qos", "NAME", "Quality of service."),
    Setting("constraint", "-C --constraint", "TEXT", "Features that the node must have."),
    Setting(
        "scheduler_args",
        "--scheduler-arg",
        "ARG",
        "Add an option to the submit command, as in --scheduler-arg=--nice.",
        repeats=True,
    ),
    Setting(
        "devices", "--devices", "0,2", "Which GPUs to use, on a server with no scheduler.", _devices
    ),
    SCHEDULER,
    Setting(
        "launch",
        "--launch",
        "COMMAND",
        f"The command that submits the job: {one_of(LAUNCHERS)}.",
        _choice(*LAUNCHERS),
    ),
)
ENVIRONMENT = (
    Setting("modules", "-m --module", "NAME", "Load this with 'module load'.", repeats=True),
    Setting("conda", "--conda", "NAME|PATH", "A conda environment to activate."),
    Setting("venv", "--venv", "PATH", "A virtual environment to activate."),
    Setting("container", "--container", "IMAGE", "Run in Apptainer or Singularity, with GPUs."),
    Setting("binds", "--bind", "PATH", "Make this folder visible in the container.", repeats=True),
    Setting(
        "pre",
        "--pre",
        "COMMAND",
        "A shell command to run in the job, before its environment is loaded.",
    ),
)
WORKSPACE = (
    Setting("environment", "--environment", "NAME", "Use one of the site's named environments."),
    Setting(
        "dir",
        "--dir",
        "PATH",
        "The folder to work in on the cluster. A project's files are sent there.",
    ),
    Setting("python", metavar="PATH"),
    Setting("kernel_ipc"),
    Setting("record_cells"),
    Setting("keep_variables", metavar="SIZE", parse=_size_or_off),
    Setting("ssh_host"),
    Setting("sshd", metavar="PATH"),
    Setting("editor", metavar="COMMAND"),
)
SESSION = (
    Setting("name", "--name", "NAME", "A name by which other commands find the session."),
    Setting(
        "idle_timeout",
        "--idle-timeout",
        "DURATION",
        "End the session once it has been unused for this long, such as 30m.",
        _duration_or_off,
    ),
)
PORT = Setting(
    "port",
    "--port",
    "N",
    "The port for Jupyter on this computer, or the next free one. The default is 7777.",
    _whole_number(1024, 65535),
)
ROUTE = Setting(
    "route",
    "--route",
    "NAME",
    "How the tunnel goes from the login node to the job: direct, node-ssh (a second ssh), or auto "
    "to try both.",
    _choice("auto", "direct", "node-ssh"),
)
NO_BROWSER = Setting(
    "no_browser", "--no-browser", help="Print the address, and do not open a browser."
)
TUNNEL = (
    PORT,
    Setting(
        "forwards",
        "--forward",
        "[LOCAL:]PORT",
        "Also forward this port of the job's node, as for TensorBoard.",
        _forward,
        repeats=True,
    ),
    ROUTE,
    NO_BROWSER,
    Setting("notify_command", metavar="COMMAND", parse=_shell_command),
)
DESCRIPTION = Setting("description", metavar="TEXT")
NOTES = (
    DESCRIPTION,
    Setting("warning", metavar="TEXT"),
    Setting("whole_node_partitions", metavar="NAME", repeats=True),
)

ALL = {s.key: s for s in (*LOGIN, *RESOURCES, *ENVIRONMENT, *WORKSPACE, *SESSION, *TUNNEL, *NOTES)}


def as_options(login: Layer) -> tuple[str, ...]:
    """The words that give those login settings on a command line."""
    return tuple(word for key, value in login.items() for word in (ALL[key].flags, value))
