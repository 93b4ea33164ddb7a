"""Draws %gputime's conclusions, and claims no more than was measured."""

import math
from typing import List, Sequence

from ..formatting import duration
from . import device, uncertainty
from .measurement import Measurement, Result
from .runs import NOISE_SECONDS

#: With this share of the time left when the host has finished, the GPU had fallen behind it.
_BACKLOG = 0.25
_BUSY_PERCENT = 90


def bottleneck(result: Result, measurement: Measurement) -> str:
    """Whether the GPU or the host set the pace, and why there is no device time."""
    timing, waited = result.timing, measurement.synchronizer
    if not (waited.devices or waited.other_devices):
        if measurement.holds_gpu_memory():
            return (
                "This kernel uses a GPU, but through no framework that gpunb can wait for, so this "
                "may be only the launch. Have the code wait for the GPU itself."
            )
        queues = " and ".join(sorted(waited.frameworks))
        after = f", after waiting for {queues}" if queues else ""
        return f"No GPU is in use in this kernel, so this is time on the CPU{after}."
    if timing.device_seconds is not None:
        if timing.device_seconds >= timing.launch:
            return "GPU-bound: the work takes the GPU longer than the host takes to launch it."
        return (
            "Launch-bound: the GPU has to wait for the host. Larger batches, torch.compile or a "
            "CUDA graph may help."
        )
    if result.why_no_device_time == device.NO_WORK:
        return "The code gave the GPU no work, or too little to measure, so this is the CPU's time."
    why_not = result.why_no_device_time or "that needs repeats, as with %%gputime -t 2"
    return f"{_by_wall_time(result, measurement)} There is no device time, because {why_not}."


def compare(name: str, result: Result, other_name: str, other: Result) -> List[str]:
    """A sentence for wall time, and one for device time if both have it."""
    wall = _compare(name, result.timing.times, other_name, other.timing.times)
    if not (result.device_times and other.device_times):
        return [f"{wall}."]
    on_device = _compare(name, result.device_times, other_name, other.device_times)
    return [f"By wall time, {wall}.", f"By device time, {on_device}."]


def _by_wall_time(result: Result, measurement: Measurement) -> str:
    """What wall time alone shows of whether the GPU or the host set the pace."""
    timing = result.timing
    if timing.seconds * timing.loops < 2 * NOISE_SECONDS:
        return "A run this short includes the cost of waiting itself."
    backlog = timing.seconds - timing.launch
    if backlog >= _BACKLOG * timing.seconds:
        share = backlog / timing.seconds
        left = f"{duration(backlog)} after the host had finished, {share:.0%} of the time"
        # JAX's queue may have been working on the CPU.
        if measurement.synchronizer.frameworks:
            return f"Queued work went on for {left}."
        return f"GPU-bound: the GPU worked on for {left}."
    # A full launch queue blocks the host, so that little is left however far behind the GPU is.
    busiest = max(
        (each.utilization() or 0 for each in measurement.conditions().values()), default=0
    )
    if busiest >= _BUSY_PERCENT and len(measurement.results()) == 1:
        return f"GPU-bound: the driver found the GPU busy {busiest:.0f}% of the time."
    return (
        "Little was left to wait for, so this does not show whether the host or the GPU set the "
        "pace."
    )


def _compare(name: str, times: Sequence[float], other_name: str, other: Sequence[float]) -> str:
    ratio = uncertainty.ratio(times, other)
    word, factor = ("slower", ratio) if ratio.value > 1 else ("faster", ratio.inverted())
    decimals = 2 if factor.value < 10 else 1 if factor.value < 100 else 0
    difference = f"{factor.value:,.{decimals}f}x {word} than {other_name}"
    runs = min(len(times), len(other))
    if runs < 2:
        return f"{name} was {difference} in one run, which may be chance"
    if ratio.tells_apart:
        bounds = " to ".join(f"{bound:,.{decimals + 1}f}x" for bound in (factor.low, factor.high))
        return f"{name} is {difference} ({bounds}, at 99% confidence)"
    within = max(ratio.high, ratio.inverted().high) - 1
    if within >= 1:
        return f"{name} and {other_name} cannot be told apart in {runs} runs; -r asks for more"
    most = math.floor(within * 100) + 1
    return f"{name} and {other_name} cannot be told apart: any difference is under {most}%"
