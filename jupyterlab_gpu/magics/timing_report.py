"""Writes the text that %gputime prints. It claims no more than was measured."""

from typing import Dict, List, Tuple

from .formatting import count, duration, size
from .timer import Timer, Timing

# Waiting for an idle GPU can cost a run a good part of this.
_NOISE_SECONDS = 1e-3
_WARNINGS = {
    "throttled": "was throttled, so it ran slower than it can",
    "shared": "is shared, so other people's work may have slowed this",
}


def describe(timer: Timer) -> str:
    """The time, its details, what limited the code, and any warnings, a line each."""
    timing, devices = timer.timing(), sorted(timer.synchronizer.devices)
    lines = [_headline(timing)]
    details = [] if timing.first is None else [f"first call {duration(timing.first)}"]
    if devices or timer.synchronizer.frameworks:
        details.append(f"host launch {duration(timing.launch)}")
    whole = {use.cuda_index for use in timer.memory.uses() if not use.is_kernels_own}
    peaks = [
        f"{size(peak)} on {'all of ' if index in whole else ''}cuda:{index}"
        for index, peak in timing.peak_memory.items()
    ]
    details += [f"peak memory {' and '.join(peaks)}"] if peaks else []
    if details:
        text = ", ".join(details)
        lines.append(text[0].upper() + text[1:])
    lines.append(_bottleneck(timing, devices, sorted(timer.synchronizer.frameworks)))
    for index in devices:
        lines += [
            f"Warning: cuda:{index} {_WARNINGS[f]}." for f in sorted(timer.memory.flags(index))
        ]
    return "\n".join(lines)


def compare(timings: Dict[str, Timing]) -> List[str]:
    """For --on: a line for each device after the first, with its speed-up over the first."""
    (base, reference), *others = timings.items()
    lines = []
    for device, timing in others:
        ratio = reference.seconds / timing.seconds
        (low, high), (base_low, base_high) = _range_with_noise(timing), _range_with_noise(reference)
        if low <= base_high and base_low <= high:
            lines.append(f"{device} and {base} are too close to tell apart.")
        else:
            factor, word = (ratio, "faster") if ratio > 1 else (1 / ratio, "slower")
            lines.append(f"{device} is {factor:,.{1 if factor < 100 else 0}f}x {word} than {base}.")
    return lines


def _range_with_noise(timing: Timing) -> Tuple[float, float]:
    margin = _NOISE_SECONDS / timing.loops
    return min(timing.times) - margin, max(timing.times) + margin


def _headline(timing: Timing) -> str:
    seconds, runs = duration(timing.seconds), len(timing.times)
    if timing.first is None:
        return f"{seconds} (one run)"
    calls = count(timing.loops, "call")
    if runs == 1:
        return f"{seconds} per call (one run of {calls})"
    spread = f"{duration(min(timing.times))} to {duration(max(timing.times))}"
    return f"{seconds} per call (median of {runs} runs of {calls}; {spread})"


def _bottleneck(timing: Timing, devices: List[int], frameworks: List[str]) -> str:
    """A sentence on whether the GPU is what the code waited for."""
    if not devices:
        waited = f", after waiting for {' and '.join(frameworks)}" if frameworks else ""
        return f"No GPU is in use in this kernel, so this is time on the CPU{waited}."
    if timing.seconds * timing.loops < 2 * _NOISE_SECONDS:
        return "A run this short includes the cost of waiting itself. Time more calls, with -n."
    waiting = 1 - timing.launch / timing.seconds
    if waiting >= 0.5:
        # JAX's queue may have been working on the CPU.
        what = "queued work" if frameworks else "the GPU"
        lead = "" if frameworks else "GPU-bound: "
        return f"{lead}{int(waiting * 100)}% of the time was spent waiting for {what}."
    return (
        "Little was left to wait for: the code is launch-bound, waits for the GPU itself, "
        "or runs on the CPU."
    )
