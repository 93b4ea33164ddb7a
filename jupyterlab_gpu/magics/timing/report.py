"""Lays out what %gputime measured: a table with a picture of the spread, and then sentences."""

from typing import Dict, List, NamedTuple, Sequence

from .. import output
from ..formatting import duration, size
from ..memory import KERNEL
from . import verdict
from .measurement import Measurement, Result
from .runs import Timing

_LONGEST_CODE = 28
_PICTURE_WIDTH, _PICTURE_MARGIN = 100, 4


class Entry(NamedTuple):
    """A row of the table. A lone one has no name."""

    name: str  # a letter for --vs, or a device for --on
    code: str
    result: Result
    measurement: Measurement


def describe(entries: Sequence[Entry], asked_for_cold: bool) -> List[output.Block]:
    (reference, *others), notes = entries, []
    for entry in others:
        notes += verdict.compare(entry.name, entry.result, reference.name, reference.result)
    notes += _grouped({entry.name: _bottleneck(entry) for entry in entries})
    notes += _grouped({entry.name: _memory(entry) for entry in entries})
    if any(_is_slower_on_device(entry.result.timing) for entry in entries):
        notes.append("Device time was measured after wall time, when the GPU had become slower.")
    measurements = list(dict.fromkeys(entry.measurement for entry in entries))
    if asked_for_cold:
        notes.append(_about_cold(any(each.cleared_cache for each in measurements)))
    if any(e.result.device_times and not e.measurement.saw_every_stream for e in entries):
        notes.append(
            "Before driver 555, device time leaves out a stream that the default one does not wait "
            "for."
        )
    notes += dict.fromkeys(
        f"Warning: cuda:{number} {warning}."
        for measurement in measurements
        for number, conditions in sorted(measurement.conditions().items())
        for warning in conditions.warnings()
    )
    if any(map(_may_be_quicker_in_bursts, entries)):
        notes.append(
            "Device time is taken in short bursts, which may slow the GPU less. For a long run, "
            "go by wall time."
        )
    notes += {f"Warning: {each.problem()}" for each in measurements if each.problem()}
    return [_table(entries), *notes]


def _bottleneck(entry: Entry) -> str:
    """What set the pace. Empty for --on's CPU, which was never meant to use a GPU."""
    is_plain = entry.name == "cpu" and entry.measurement.synchronizer.devices
    if is_plain and entry.result.timing.device_seconds is None:
        return ""
    return verdict.bottleneck(entry.result, entry.measurement)


def _is_slower_on_device(timing: Timing) -> bool:
    return (timing.device_seconds or 0) > 1.1 * timing.seconds


def _may_be_quicker_in_bursts(entry: Entry) -> bool:
    """Whether device time may read low because the GPU's clock fell.

    A GPU rests behind each hold, and so can stay further from its power limit.
    """
    timing, conditions = entry.result.timing, entry.measurement.conditions().values()
    if timing.device_seconds is None or not any(each.clock_fall for each in conditions):
        return False
    return timing.launch <= timing.device_seconds <= timing.seconds


def _grouped(sentences: Dict[str, str]) -> List[str]:
    """Each sentence once, after the names of the rows that it is about, unless that is all."""
    names: Dict[str, List[str]] = {}
    for name, sentence in sentences.items():
        names.setdefault(sentence, []).append(name)
    return [
        sentence if len(names) == 1 else f"{', '.join(its)}: {sentence}"
        for sentence, its in names.items()
        if sentence
    ]


def _table(entries: Sequence[Entry]) -> output.Table:
    """A row for each entry, without the columns that no row has anything for."""
    every_time = [time for entry in entries for time in entry.result.timing.times]
    rows = [_cells(entry, min(every_time), max(every_time)) for entry in entries]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    numeric = [at for at, heading in enumerate(headings) if heading not in ("", "Code", "Spread")]
    return output.Table(headings, [[row[h] or "-" for h in headings] for row in rows], numeric)


def _cells(entry: Entry, low: float, high: float) -> Dict[str, output.Cell]:
    timing, waited = entry.result.timing, entry.measurement.synchronizer
    queues = waited.devices or waited.other_devices or waited.frameworks
    return {
        "": entry.name,
        "Code": _first_line(entry.code),
        "Wall time": duration(timing.seconds),
        "Device time": "" if timing.device_seconds is None else duration(timing.device_seconds),
        "Host launch": duration(timing.launch) if queues else "",
        "First call": "" if timing.first is None else duration(timing.first),
        "Runs x calls": "" if timing.first is None else f"{len(timing.times)} x {timing.loops:,}",
        "Spread": _spread(timing.times, low, high) if timing.times[1:] else "",
    }


def _first_line(code: str) -> str:
    first, *rest = code.strip().splitlines() or [""]
    fits = len(first) <= _LONGEST_CODE and not rest
    return first if fits else f"{first[: _LONGEST_CODE - 3]}..."


def _spread(times: Sequence[float], low: float, high: float) -> output.Picture:
    """A tick for each run, on an axis that all rows share.

    The axis covers a tenth of the time at least, so that a tight spread looks tight.
    """
    extent = max(high - low, high / 10) or 1
    scale = (_PICTURE_WIDTH - 2 * _PICTURE_MARGIN) / extent
    places = (_PICTURE_WIDTH / 2 + (time - (low + high) / 2) * scale for time in times)
    ticks = "".join(f'<path d="M{x:.1f},1v12"/>' for x in places)
    text = f"{duration(min(times))} to {duration(max(times))}"
    picture = (
        f'<svg width="{_PICTURE_WIDTH}" height="14" aria-hidden="true" '
        'style="vertical-align: middle; margin: 0 8px 0 0; max-width: none">'
        f'<path d="M0,7h{_PICTURE_WIDTH}" stroke="currentColor" opacity="0.25"/>'
        '<g style="stroke: var(--jp-brand-color1, #1976d2)" stroke-width="2" stroke-opacity="0.55">'
        f"{ticks}</g></svg>"
    )
    return output.Picture(f'{picture}<wbr><span style="white-space: nowrap">{text}</span>', text)


def _memory(entry: Entry) -> str:
    return _added_memory(entry.result) if entry.code else _peak_memory(entry.result)


def _added_memory(result: Result) -> str:
    """Says how much a statement of --vs added to the memory in use.

    Its peak would include what those before it have left. So does a framework's cache, which hides
    its needs from the driver.
    """
    added = [
        f"{'' if use.is_peak_exact else 'at least '}{size(use.peak - use.before)} on "
        f"cuda:{use.cuda_index}"
        for use in result.framework_memory or result.driver_memory
        if use.peak > use.before
    ]
    return f"At its peak the first call added {', '.join(added)}." if added else ""


def _peak_memory(result: Result) -> str:
    # A framework's own figure comes first, as the driver's includes its cache.
    peaks = [
        f"{use.peak_text} allocated by {use.whose} on cuda:{use.cuda_index}"
        for use in result.framework_memory
    ]
    for use in result.driver_memory:
        where = "held on" if use.whose == KERNEL else "in use on all of"
        peaks.append(f"{size(use.peak)} {where} cuda:{use.cuda_index}")
    return f"Peak memory: {', '.join(peaks)}." if peaks else ""


def _about_cold(cleared: bool) -> str:
    if not cleared:
        return "--cold did nothing: it clears the cache of an NVIDIA GPU, and none is in use."
    return (
        "The GPU's L2 cache was cleared before each call, so each wall time includes a wait of its "
        "own."
    )
