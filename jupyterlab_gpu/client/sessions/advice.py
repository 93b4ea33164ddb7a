"""Says what to ask for next time, where a job's figures leave little doubt."""

import math
from collections.abc import Iterator

from ...record.contents import BATCH
from ...record.usage import GpuUsage, Measure, Usage
from ..units import format_duration, format_memory
from .endings import memory_to_try
from .report import JobReport
from .session import scheduler_of

_LEAST_SAMPLES = 6
# The share of the job's time for which a figure must have been read.
_LEAST_COVERED = 0.75
# A job that has not run to its own end may still have been loading, or may have been about to grow.
_SECONDS_IF_COMPLETE, _SECONDS_IF_NOT = 30, 180
# People think between cells, so only a long session says anything by its idleness.
_SECONDS_IF_INTERACTIVE = 1800
_STARVED_PERCENT, _IDLE_PERCENT = 50, 5
# Shares of what the job was allotted.
_FULL, _NEAR, _FAR_BELOW = 0.85, 0.9, 0.25
_GIB = 2**30


def advice_for(report: JobReport) -> list[str]:
    usage = report.usage
    if not usage:
        return []
    adviser = _Adviser(report, usage)
    if usage.node_count > 1:  # the others may have done all of the work
        return [*adviser.on_little_memory(), *adviser.on_time()]
    return [
        *adviser.on_unused_gpus(),
        *adviser.on_idle_gpus(),
        *adviser.on_spare_cores(),
        *adviser.on_little_memory(),
        *adviser.on_spare_memory(),
        *adviser.on_time(),
    ]


class _Adviser:
    def __init__(self, report: JobReport, usage: Usage) -> None:
        record = report.job.record
        self._report, self._usage, self._asked = report, usage, record.asked
        self._is_batch = record.asked.kind == BATCH
        self._is_complete = report.reason == "completed"
        self._has_shown_its_needs = report.reason == ("completed" if self._is_batch else "stopped")
        self._has_size_options = scheduler_of(record).allots_cores_and_memory
        #: If so, an option of gpunb's might clash with one of the user's.
        self._is_sized_by_hand = record.description.runs_script or bool(record.asked.scheduler_args)

    def on_unused_gpus(self) -> Iterator[str]:
        gpus = self._usage.gpus or ()
        unused = [
            g for g in gpus if not (g.was_used or g.had_others) and self._is_reliable(g.memory)
        ]
        if not unused:
            return
        if len(unused) == len(gpus):
            fewer = ", with --gpus 0" if self._asked.gpus and not self._is_sized_by_hand else ""
            yield (
                f"{_the_gpus_were(unused)} never used. If that is meant, ask for none{fewer}. "
                "If not, '%gpuinfo --why' in a notebook looks for the cause."
            )
            return
        kind, count = (self._asked.gpus or "").rpartition(":")[::2]
        needed = len(gpus) - len(unused)
        is_plain = count == str(len(gpus)) and not self._is_sized_by_hand
        option = f", with --gpus {kind}{':' * bool(kind)}{needed}" if is_plain else ""
        yield (
            f"Only {needed} of its {len(gpus)} GPUs {'was' if needed == 1 else 'were'} used. "
            f"Spread the work over them all, or ask for {needed}{option}."
        )

    def on_idle_gpus(self) -> Iterator[str]:
        used = [gpu for gpu in self._usage.gpus or () if gpu.was_used]
        if not used or any(
            gpu.had_others or not self._is_reliable(gpu.utilization) for gpu in used
        ):
            return
        busy = sum(gpu.utilization.mean or 0 for gpu in used) / len(used)
        idle = f"{_the_gpus_were(used)} idle {100 - busy:.0f}% of the time"
        if self._is_batch and busy < _STARVED_PERCENT and self._is_reliable(self._usage.cores):
            yield idle + self._cause_of_idleness(used)
        elif not self._is_batch and busy < _IDLE_PERCENT:
            has_timeout = self._report.job.record.description.idle_timeout
            release = "" if has_timeout else " --idle-timeout 30m gives a forgotten session back."
            yield f"{idle}. 'gpunb submit' holds a GPU only while the work runs.{release}"

    def _cause_of_idleness(self, gpus: list[GpuUsage]) -> str:
        cores, allotted = _cores_while_idle(self._usage.cores, gpus), self._report.cores_allotted
        if allotted and cores > allotted * (2 - _FULL):  # nothing held it to them
            return f", while the job kept {cores:.1f} cores busy. Move work from them to the GPU."
        if allotted and cores >= allotted * _FULL:
            full = "one core was" if allotted == 1 else f"{allotted} cores were"
            more = self._option("-c", max(4, 2 * allotted))
            return f" while your {full} full. Ask for more{more}, and load data in parallel."
        if _FULL <= cores <= 2 - _FULL:
            return (
                " while about one core was busy, so one thread may be holding it up. "
                "Load data in parallel, or use larger batches."
            )
        if cores < _FULL / 2:
            return ", and the cores mostly were too. The job may be waiting for files or a network."
        return ". Profile a few steps to see what it waits for."

    def on_spare_cores(self) -> Iterator[str]:
        cores, allotted = self._usage.cores, self._asked.cpus
        if not (allotted and self._is_complete and self._is_reliable(cores)):
            return
        most = max(filter(None, cores.points), default=0)
        if allotted >= 4 and most <= allotted * _FAR_BELOW:
            fewer = self._option("-c", math.ceil(most) + 1)
            yield f"It used at most {most:.1f} of its {allotted} cores. Ask for fewer{fewer}."

    def on_little_memory(self) -> Iterator[str]:
        """Warns of a near miss only on an exact figure: a sum of processes can be far too high."""
        peak, allotted = self._report.peak_memory, self._report.memory_allotted
        more = memory_to_try(self._report.job.record)
        option = self._option("--mem", f"{more // 1024}G") if more else ""
        if self._report.reason == "out-of-memory" and allotted:
            yield f"It ran out of RAM. Ask for more{option}."
        elif peak and allotted and self._usage.memory_is_exact and peak >= allotted * _NEAR:
            yield (
                f"RAM reached {format_memory(peak)} of its {format_memory(allotted)}, past which "
                f"the job is killed. Ask for more{option}."
            )

    def on_spare_memory(self) -> Iterator[str]:
        peak, allotted = self._report.peak_memory, self._report.memory_allotted
        was_chosen = self._asked.mem or self._report.job.record.description.runs_script
        if not (
            peak
            and allotted
            and was_chosen
            and self._has_size_options
            and self._has_shown_its_needs
        ):
            return
        most = max(peak, self._usage.largest_process or 0)
        enough = math.ceil(2 * most / _GIB)
        is_far_below = most <= allotted * _FAR_BELOW and 2 * enough * _GIB <= allotted
        option = self._option("--mem", f"{enough}G")
        if is_far_below and self._is_reliable(self._usage.memory):
            yield (
                f"RAM stayed at {format_memory(peak)} or less of its {format_memory(allotted)}. "
                f"A smaller job may start sooner: ask for less{option}."
            )

    def on_time(self) -> Iterator[str]:
        ran, limit = self._report.ran, self._report.time_limit
        if not (self._is_batch and ran and limit):
            return
        took = f"It took {format_duration(ran)} of its {format_duration(limit)}."
        longer = "If the site allows it, ask for longer"
        enough = math.ceil(2 * ran / 900) * 900
        if self._report.reason == "time-limit" and ran >= limit / 2:
            yield f"It ran out of time. {longer}{self._time_option(2 * limit)}."
        elif self._is_complete and ran >= limit * _NEAR:
            yield f"{took} {longer}{self._time_option(1.5 * limit)}."
        elif self._is_complete and ran >= _SECONDS_IF_COMPLETE and 2 * enough <= limit:
            yield f"{took} A shorter job may start sooner: ask for less{self._time_option(enough)}."

    def _is_reliable(self, measure: Measure) -> bool:
        """Whether it was read often enough, and for long enough, to base advice on."""
        least = _SECONDS_IF_COMPLETE if self._is_complete else _SECONDS_IF_NOT
        least = least if self._is_batch else _SECONDS_IF_INTERACTIVE
        covered = (self._report.ran or 0) * _LEAST_COVERED
        return measure.samples >= _LEAST_SAMPLES and measure.seconds >= max(least, covered)

    def _option(self, flag: str, value: object) -> str:
        is_taken = self._has_size_options and not self._is_sized_by_hand
        return f", with {flag} {value}" if is_taken else ""

    def _time_option(self, seconds: float) -> str:
        whole_minutes = format_duration(math.ceil(seconds / 60) * 60)
        return "" if self._is_sized_by_hand else f", with --time {whole_minutes}"


def _cores_while_idle(cores: Measure, gpus: list[GpuUsage]) -> float:
    """Their mean, with each stretch of time weighed by how idle the GPUs were in it."""
    pairs = [
        (100 - busy, used)
        for gpu in gpus
        for busy, used in zip(gpu.utilization.points, cores.points, strict=False)
        if busy is not None and used is not None
    ]
    weight = sum(idle for idle, _ in pairs)
    return sum(idle * used for idle, used in pairs) / weight if weight else cores.mean or 0


def _the_gpus_were(gpus: list[GpuUsage]) -> str:
    return "The GPU was" if len(gpus) == 1 else "The GPUs were"
