"""Formats sizes, durations and counts for the magics' output."""

from typing import Optional


def size(count: Optional[int]) -> str:
    if count is None:
        return "-"
    return f"{count / 2**20:.0f} MiB" if abs(count) < 2**30 else f"{count / 2**30:.1f} GiB"


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
