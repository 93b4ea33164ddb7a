"""Keeps a quantity's mean, its peak and its chart, in the same room for a job of any length."""

import math
from typing import List, NamedTuple, Optional

from ...record.usage import MOST_POINTS, Measure


class _Stretch(NamedTuple):
    """What was read in one stretch of the job's time."""

    seconds: float = 0
    total: float = 0  # of each value times its seconds
    peak: float = 0

    def joined(self, other: "_Stretch") -> "_Stretch":
        return _Stretch(
            self.seconds + other.seconds, self.total + other.total, max(self.peak, other.peak)
        )


def step_for(seconds: float) -> int:
    """The seconds that each point covers, in the charts of a job of that age."""
    step = 1
    while step * MOST_POINTS < seconds:
        step *= 2
    return step


class Series:
    """One quantity over time. When its points run out, pairs merge, keeping means and peaks."""

    def __init__(self, charts_peaks: bool) -> None:
        self._charts_peaks = charts_peaks
        self._step = 1
        self._samples = 0
        self._stretches = [_Stretch()] * MOST_POINTS

    def add(self, start: float, end: float, value: Optional[float]) -> None:
        """Notes that it had that value between those ages of the job. None is a failed reading."""
        if value is None or end <= start:
            return
        self._make_room(end)
        self._samples += 1
        step = self._step
        for place in range(int(start // step), math.ceil(end / step)):
            seconds = min(end, (place + 1) * step) - max(start, place * step)
            part = _Stretch(seconds, seconds * value, value)
            self._stretches[place] = self._stretches[place].joined(part)

    def measure(self, age: float) -> Measure:
        """As it stands when the job is that old."""
        self._make_room(age)
        seconds = sum(each.seconds for each in self._stretches)
        if not seconds:
            return Measure()
        return Measure(
            mean=round(sum(each.total for each in self._stretches) / seconds, 3),
            peak=round(max(each.peak for each in self._stretches), 3),
            seconds=round(seconds, 3),
            samples=self._samples,
            points=list(map(self._point, self._stretches[: math.ceil(age / self._step)])),
        )

    def _point(self, stretch: _Stretch) -> Optional[float]:
        if not stretch.seconds:
            return None
        return stretch.peak if self._charts_peaks else round(stretch.total / stretch.seconds, 2)

    def _make_room(self, age: float) -> None:
        while self._step < step_for(age):
            pairs = zip(self._stretches[::2], self._stretches[1::2])
            joined: List[_Stretch] = [first.joined(second) for first, second in pairs]
            self._stretches = joined + [_Stretch()] * (MOST_POINTS - len(joined))
            self._step *= 2
