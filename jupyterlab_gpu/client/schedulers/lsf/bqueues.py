"""Reads what `bqueues -l` says of each queue: its hosts, its limits and what it adds to a job."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

#: Those that the user may submit to. A fair-share table has a line for each user of the cluster.
QUESTION = (
    "with_timeout bqueues -l -u \"$(id -un)\" | sed -e '/^SHARE_INFO_FOR/,/^$/d' -e '/^USER/d'"
    '; status=$?; echo "YOUR_DEFAULT: ${LSB_DEFAULTQUEUE-}"; (exit $status)'
)


@dataclass(frozen=True)
class QueueRules:
    name: str
    is_default: bool
    is_open: bool  # to new jobs
    starts_jobs: bool
    takes_batch_jobs: bool
    hosts: tuple[str, ...]  # hosts and groups, as it names them
    time_limit: int | None  # seconds
    default_time: int | None
    most_slots: int | None
    gpu_defaults: str  # in the form of -gpu
    is_rerunnable: bool

    def members(self, everyone: Iterable[str], groups: Mapping[str, list[str]]) -> set[str]:
        """Its hosts by name. `~` leaves some out, and `+2` is only a preference."""
        chosen, left_out = set[str](), set[str]()
        for word in self.hosts:
            name = re.sub(r"^~|/?(!|\+\d*)?/?$", "", word)
            names = groups.get(name, [name])
            is_all = bool({"all", "others"} & set(names))
            (left_out if word.startswith("~") else chosen).update(everyone if is_all else names)
        return chosen - left_out


def parse_queues(text: str) -> list[QueueRules]:
    _, *pieces = re.split(r"(?m)^QUEUE: +(\S+) *$", text)
    own_defaults = _line(text, "YOUR_DEFAULT").split()
    return [
        _queue(name, about, own_defaults)
        for name, about in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def parse_groups(text: str) -> dict[str, list[str]]:
    """From `bmgroup -w -r`."""
    rows = [line.split() for line in text.splitlines()]
    return {row[0]: [name.rstrip("/") for name in row[1:]] for row in rows if row}


def _queue(name: str, about: str, own_defaults: list[str]) -> QueueRules:
    description, _, text = about.partition("PARAMETERS/STATISTICS")
    is_default = bool(re.search(r"This\s+is\s+(the|one\s+of\s+the)\s+default\s+queue", description))
    # With no such headings, the limits are both the default and the most.
    defaults, _, limits = text.rpartition("MAXIMUM LIMITS")
    slots = re.findall(r"\d{1,9}", _limit(limits, "(?:PROC|TASK)LIMIT"))  # the most is last
    return QueueRules(
        name,
        is_default=name in own_defaults if own_defaults else is_default,
        is_open=not re.search(r"\bClosed:", text),
        starts_jobs=bool(re.search(r":Active\b", text)),
        takes_batch_jobs="ONLY_INTERACTIVE" not in _line(text, "SCHEDULING POLICIES"),
        hosts=tuple(_line(text, "HOSTS").split()) or ("all",),
        time_limit=_run_limit(limits),
        default_time=_run_limit(defaults) or _run_limit(limits),
        most_slots=int(slots[-1]) if slots else None,
        gpu_defaults=_line(text, "GPU_REQ"),
        is_rerunnable=_line(text, "RERUNNABLE").lower().startswith("y"),
    )


def _line(text: str, key: str) -> str:
    found = re.search(rf"(?m)^{key} *:(.*)", text)
    return found[1].strip() if found else ""


def _limit(text: str, name: str) -> str:
    """Several limits may stand side by side, each under its name."""
    found = re.search(rf"(?m)^([A-Z ]*)\b({name}\b *)([A-Z]?).*\n(.*)", text)
    return found[4][len(found[1]) :][: len(found[2]) if found[3] else None] if found else ""


def _run_limit(text: str) -> int | None:
    minutes = re.search(r"(\d{1,9}(?:\.\d+)?) min", _limit(text, "RUNLIMIT"))
    return round(float(minutes[1]) * 60) if minutes else None
