"""What a job has used so far, as usage.json and the files in samples/ hold it."""

import json
from typing import Any, Dict, Iterable, NamedTuple, Optional, Sequence

from .typed_json import from_fields

#: The most points in a chart, however long the job.
MOST_POINTS = 60


class Measure(NamedTuple):
    """One quantity over the job's time. The defaults say that it was never read."""

    mean: Optional[float] = None  # over the time for which it was read
    peak: Optional[float] = None
    seconds: float = 0  # that time
    samples: int = 0
    #: One for each `step` from the job's start: the peak of a memory, and otherwise the mean.
    points: Sequence[Optional[float]] = ()


class GpuUsage(NamedTuple):
    """The job's own part of one GPU's load."""

    cuda_index: Optional[int] = None  # the N of cuda:N
    name: Optional[str] = None
    memory_total: Optional[int] = None
    is_slice: bool = False  # of MIG, which has no utilisation
    had_others: bool = False  # work that was not the job's, or may not have been
    was_used: bool = False  # or may have been
    utilization: Measure = Measure()  # percent
    memory: Measure = Measure()  # bytes


class Usage(NamedTuple):
    """Of the node that runs the job's script, from the job's start."""

    seconds: float = 0
    step: float = 1  # seconds
    node_count: int = 1
    cores: Measure = Measure()
    memory: Measure = Measure()  # bytes
    #: If not, `memory` is a sum of processes, in which a page that they share counts several times.
    memory_is_exact: bool = False
    #: The most that any one process held, with its mapped files, even between samples.
    largest_process: Optional[int] = None
    gpus: Optional[Sequence[GpuUsage]] = None  # None if they could not be read
    gpu_problem: Optional[str] = None  # why not


def usage_to_json(usage: Usage) -> str:
    def plain(value: Any) -> Dict[str, Any]:
        fields = value._asdict().items()
        return {key: each._asdict() if isinstance(each, Measure) else each for key, each in fields}

    gpus = None if usage.gpus is None else list(map(plain, usage.gpus))
    return json.dumps({**plain(usage), "gpus": gpus}, separators=(",", ":")) + "\n"


def latest_usage(texts: Iterable[str]) -> Optional[Usage]:
    """Of these files, the one that covers most of the job. A damaged one is passed over."""
    return max(filter(None, map(_read, texts)), key=lambda usage: usage.seconds, default=None)


def _read(text: str) -> Optional[Usage]:
    try:
        fields = json.loads(text)
        usage = from_fields(Usage, {**_with_measures(fields), "gpus": None})
        if fields.get("gpus") is not None:
            gpus = [from_fields(GpuUsage, _with_measures(gpu)) for gpu in fields["gpus"]]
            usage = usage._replace(gpus=gpus)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    return usage if usage.seconds > 0 and usage.step > 0 else None


def _with_measures(fields: Dict[str, Any]) -> Dict[str, Any]:
    return {
        key: from_fields(Measure, value) if isinstance(value, dict) else value
        for key, value in fields.items()
    }
