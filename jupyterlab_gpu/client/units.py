"""Durations and sizes, as people type and read them. Parsers raise ValueError with the fix."""

import math
import re

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d+(?:\.\d+)?"
_AMOUNT = re.compile(
    rf"({_NUMBER}) *(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *", re.A
)
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", re.A)
_MEBIBYTES = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
# Far above any real request, and below what overflows in a scheduler or a timer.
_LONGEST_SECONDS = 3650 * 86400
_LARGEST_MEBIBYTES = 1024**3
_MOST_CHARACTERS = 100  # Python refuses to read a number of thousands of digits


def parse_duration(text: str) -> int:
    """Seconds from `4h`, `1h30m`, `04:00:00` or `1-00:00:00`."""
    text = text.strip().lower()
    too_long = ValueError(f"Give a duration of at most {format_duration(_LONGEST_SECONDS)}.")
    if len(text) > _MOST_CHARACTERS:
        raise too_long
    if re.fullmatch(_NUMBER, text):
        raise ValueError(
            f"Some schedulers read it as minutes and some as seconds: write {text}m or {text}s."
        )
    if pair := re.fullmatch(r"(\d+):(\d+)", text):
        first, second = map(int, pair.groups())
        raise ValueError(f"It has two readings: write {first}h{second}m or {first}m{second}s.")
    if clock := _CLOCK.fullmatch(text):
        counts = zip(clock.groups(), _SECONDS.values(), strict=True)
        seconds = sum(int(count or 0) * unit for count, unit in counts)
    elif text and not _AMOUNT.sub("", text):
        amounts = _AMOUNT.findall(text)
        seconds = math.ceil(sum(float(count) * _SECONDS[unit[0]] for count, unit in amounts))
    else:
        raise ValueError("Write a duration such as 90m, 4h, 1h30m, 2d, 04:00:00 or 1-00:00:00.")
    if seconds == 0:
        raise ValueError("Give a duration above zero.")
    if seconds > _LONGEST_SECONDS:
        raise too_long
    return seconds


def parse_size(text: str) -> int:
    """Mebibytes from `20G`, `20GB` or `20GiB`, which schedulers all take as powers of two."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        raise ValueError(f"It needs a unit: write {text}M or {text}G.")
    size = re.fullmatch(rf"({_NUMBER}) *([kmgt])(?:i?b)?", text.lower(), re.A)
    if not size:
        raise ValueError("Write a size such as 500M or 20G.")
    mebibytes = float(size[1]) * _MEBIBYTES[size[2]]
    if mebibytes > _LARGEST_MEBIBYTES:
        raise ValueError("Give a size of at most 1024T.")
    return math.ceil(mebibytes)


def format_duration(seconds: float) -> str:
    """The two largest units: `45s`, `1h30m`, `2d`."""
    left = max(0, round(seconds))
    parts: list[str] = []
    for name, unit in _SECONDS.items():
        count, left = divmod(left, unit)
        if count or parts:
            parts.append(f"{count}{name}" if count else "")
    return "".join(parts[:2]) or "0s"


def format_memory(size: float) -> str:
    """Bytes of RAM or of a GPU's memory: `640 MiB`, `7.3 GiB`, `80 GiB`."""
    if size < 1023.5 * 2**20:
        return f"{size / 2**20:.0f} MiB"
    return f"{round(size / 2**30, 1 if size < 100 * 2**30 else None):g} GiB"


def format_size(mebibytes: int) -> str:
    return f"{mebibytes}M" if mebibytes % 1024 else f"{mebibytes // 1024}G"


def format_bytes(size: float) -> str:
    """For the size of files: `12 B`, `3.4 kB`, `250 MB`."""
    units = ["B", "kB", "MB", "GB", "TB"]
    while size >= 999.5 and units[1:]:
        size, units = size / 1000, units[1:]
    return f"{size:.{1 if size < 9.95 and units[0] != 'B' else 0}f} {units[0]}"
