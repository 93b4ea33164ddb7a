"""Says how sure a timing, or the ratio of two, is. Every interval is at 99% confidence.

Times have outliers on the slow side, so this uses Yuen's trimmed mean, of their logarithms.
"""

import math
import statistics
from typing import List, NamedTuple, Sequence, Tuple

_TRIMMED_SHARE = 0.2  # from each end
# Student's t, from one degree of freedom up.
_STUDENTS_T = (63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17)
#: Where a buffer happens to lie can make this much difference, however often it is timed.
_LEAST_DIFFERENCE = math.log(1.005)
_SETTLED_WITHIN = math.log(1.005)
_FEWEST_TO_SETTLE = 7


class Ratio(NamedTuple):
    """One time divided by another, and its bounds. For a single run those are 0 and infinity."""

    value: float
    low: float
    high: float

    @property
    def tells_apart(self) -> bool:
        return self.low > math.exp(_LEAST_DIFFERENCE) or self.high < math.exp(-_LEAST_DIFFERENCE)

    def inverted(self) -> "Ratio":
        return Ratio(1 / self.value, 1 / self.high, 1 / self.low if self.low else math.inf)


def ratio(times: Sequence[float], reference: Sequence[float]) -> Ratio:
    """`times` over `reference`. Runs are paired in order, so a drift in both drops out."""
    centre, margin = _estimate([_log(one) - _log(other) for one, other in zip(times, reference)])
    return Ratio(math.exp(centre), math.exp(centre - margin), math.exp(min(centre + margin, 700)))


def has_settled(times: Sequence[float]) -> bool:
    """Whether more runs would add little."""
    enough = len(times) >= _FEWEST_TO_SETTLE
    return enough and _estimate(list(map(_log, times)))[1] < _SETTLED_WITHIN


def _log(seconds: float) -> float:
    return math.log(max(seconds, 1e-12))  # a coarse clock can read 0


def _estimate(values: List[float]) -> Tuple[float, float]:
    """The trimmed mean, and its margin of error."""
    count, cut = len(values), int(len(values) * _TRIMMED_SHARE)
    kept = sorted(values)[cut : count - cut]
    if len(kept) < 2:
        return kept[0], math.inf
    winsorised = kept[:1] * cut + kept + kept[-1:] * cut
    variance = (count - 1) * statistics.variance(winsorised) / (len(kept) * (len(kept) - 1))
    return statistics.mean(kept), _students_t(len(kept) - 1) * math.sqrt(variance)


def _students_t(freedom: int) -> float:
    return _STUDENTS_T[freedom - 1] if freedom <= len(_STUDENTS_T) else 2.576 + 5.9 / freedom
