"""A timing in words, which claim no more than was measured."""

from typing import Dict, List

from .timer import Timer, Timing
from .words import count, duration, size

_FLAGS = {
    "throttled": "was throttled, so it ran slower than it can",
    "shared": "is shared, so other people's work may have slowed this",
}


def describe(timer: Timer) -> str:
    timing, devices = timer.timing(), sorted(timer.fence.devices)
    lines = [_headline(timing)]
    details = [] if timing.first is None else [f"first call {duration(timing.first)}"]
    if devices or timer.fence.frameworks:
        details.append(f"host launch {duration(timing.launch)}")
    whole = {use.cuda_index for use in timer.memory.uses() if not use.is_ours}
    details += [
        f"peak memory {size(peak)} on {'all of ' if index in whole else ''}cuda:{index}"
        for index, peak in timing.peak_memory.items()
    ]
    if details:
        text = ", ".join(details)
        lines.append(text[0].upper() + text[1:])
    lines.append(_verdict(timing, devices, sorted(timer.fence.frameworks)))
    for index in devices:
        lines += [f"Warning: cuda:{index} {_FLAGS[f]}." for f in sorted(timer.memory.flags(index))]
    return "\n".join(lines)


def compare(timings: Dict[str, Timing]) -> List[str]:
    (base, reference), *others = timings.items()
    lines = []
    for device, timing in others:
        ratio = reference.seconds / timing.seconds
        overlap = min(timing.times) <= max(reference.times) and min(reference.times) <= max(
            timing.times
        )
        if overlap:
            lines.append(f"{device} and {base} differ by less than their spread.")
        else:
            factor, word = (ratio, "faster") if ratio > 1 else (1 / ratio, "slower")
            lines.append(f"{device} is {factor:,.{1 if factor < 100 else 0}f}x {word} than {base}.")
    return lines


def _headline(timing: Timing) -> str:
    seconds, runs = duration(timing.seconds), len(timing.times)
    if timing.first is None:
        return f"{seconds} (one run)"
    calls = count(timing.loops, "call")
    if runs == 1:
        return f"{seconds} per call (one run of {calls})"
    spread = f"{duration(min(timing.times))} to {duration(max(timing.times))}"
    return f"{seconds} per call (median of {runs} runs of {calls}; {spread})"


def _verdict(timing: Timing, devices: List[int], frameworks: List[str]) -> str:
    if not devices:
        waited = f", after waiting for {' and '.join(frameworks)}" if frameworks else ""
        return f"No GPU is in use in this kernel, so this is time on the CPU{waited}."
    waiting = 1 - timing.launch / timing.seconds
    # Waking another thread to do the waiting costs a single run some of this by itself.
    if waiting >= 0.5 and (timing.first is not None or timing.seconds - timing.launch > 1e-3):
        # JAX's queue may have been working on the CPU.
        what = "queued work" if frameworks else "the GPU"
        lead = "" if frameworks else "GPU-bound: "
        return f"{lead}{int(waiting * 100)}% of the time was spent waiting for {what}."
    return (
        "Little was left to wait for: the code is launch-bound, waits for the GPU itself, "
        "or runs on the CPU."
    )
