"""Summarises a trace from torch.profiler: what took the GPU's time, and how long it stood idle."""

import re
from typing import Any, Dict, List, NamedTuple, Sequence

from .. import output
from ..formatting import count, duration

#: The name of the span that covers the profiled calls and the wait for them.
WINDOW = "%gputime"

# Before torch 1.12 they were Kernel, Memcpy and Memset.
_GPU_CATEGORIES = re.compile(r"kernel|(gpu_)?mem(cpy|set)", re.I)
_MOST_ROWS, _LONGEST_NAME = 10, 64

Event = Dict[str, Any]  # in Chrome's trace format, whose times are in microseconds


class Item(NamedTuple):
    """A kernel, copy or operator: how often it ran, and for how long in all."""

    name: str
    runs: int
    seconds: float


def describe_gpu(events: Sequence[Event], calls: int) -> List[output.Block]:
    """A table and a sentence for each GPU; or nothing, if the trace has no work on one."""
    spans = [event for event in events if event.get("ph") == "X"]
    by_device: Dict[int, List[Event]] = {}
    by_name: Dict[str, Item] = {}
    for event in spans:
        if _GPU_CATEGORIES.fullmatch(event.get("cat", "")):
            by_device.setdefault(event.get("args", {}).get("device", 0), []).append(event)
            name, runs, seconds = by_name.get(event["name"], Item(event["name"], 0, 0))
            by_name[name] = Item(name, runs + 1, seconds + event["dur"] / 1e6)
    if not by_name:
        return []
    window = max(event["dur"] for event in spans if event["name"] == WINDOW) / 1e6
    idle = " and ".join(
        f"GPU {device} was idle for {max(0.0, 1 - _busy_seconds(work) / window):.0%}"
        for device, work in sorted(by_device.items())
    )
    return [
        table("Kernel or copy", list(by_name.values()), calls),
        f"{idle} of the {duration(window)} that {count(calls, 'call')} took under the profiler, "
        "which slows the host.",
    ]


def table(heading: str, items: List[Item], calls: int) -> output.Table:
    """A row for each item, the longest first, with its figures for one call."""
    items = sorted(items, key=lambda item: -item.seconds)
    total, rest = sum(item.seconds for item in items) or 1, items[_MOST_ROWS:]
    if len(rest) > 1:
        runs, seconds = sum(item.runs for item in rest), sum(item.seconds for item in rest)
        items[_MOST_ROWS:] = [Item(f"{len(rest)} more", runs, seconds)]
    rows = [
        [
            _short_name(item.name),
            f"{item.runs / calls:,.{1 if item.runs % calls else 0}f}",
            duration(item.seconds / calls),
            f"{item.seconds / total:.0%}",
        ]
        for item in items
    ]
    return output.Table([heading, "Runs per call", "Time per call", "Share"], rows, (1, 2, 3))


def _busy_seconds(work: List[Event]) -> float:
    """The time in which any of the work ran. Streams overlap, so this is less than the sum."""
    busy, until = 0.0, float("-inf")
    for start, end in sorted((event["ts"], event["ts"] + event["dur"]) for event in work):
        busy += max(0, end - max(start, until))
        until = max(until, end)
    return busy / 1e6


def _short_name(name: str) -> str:
    """Drops C++'s namespaces, so that what tells torch's kernels apart comes into view."""
    if not name.startswith("aten::"):
        name = re.sub(r"^void |(\w+|\(anonymous namespace\))::", "", name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
