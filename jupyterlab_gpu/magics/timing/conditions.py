"""Notes what may have skewed a timing: a GPU that was throttled or shared, or whose clock fell."""

import statistics
from typing import Dict, List, Optional, Set, Tuple

from ...gpu.report import Gpu

_NOTABLE_FALL = 0.05
_AT_POWER_LIMIT = 0.95
#: The driver's figure is for up to the last second, so a few samples say little.
_FEWEST_FOR_UTILIZATION = 10
_WARNINGS = {
    "throttled": "was throttled, so it ran slower than it can",
    "shared": "is shared, so other people's work may have slowed this",
}


class Conditions:
    """One GPU's state during a timing, from samples in the order that they were taken."""

    def __init__(self) -> None:
        self._flags: Set[str] = set()
        self._utilizations: List[int] = []
        self._highest_clock = 0
        #: The clock's deepest fall, in MHz: from what, and to what.
        self.clock_fall: Optional[Tuple[int, int]] = None
        self._limit_reached: Optional[float] = None  # in watts

    def add(self, gpu: Gpu) -> None:
        self._flags.update(flag for flag in _WARNINGS if gpu[flag])
        if gpu["utilization"] is not None:
            self._utilizations.append(gpu["utilization"])
        if gpu["clock"]:
            self._highest_clock = max(self._highest_clock, gpu["clock"])
            # A GPU with nothing to do lowers its clock too.
            is_busy = gpu["utilization"] != 0
            if is_busy and gpu["clock"] / self._highest_clock < self._lowest_share():
                self.clock_fall = (self._highest_clock, gpu["clock"])
        # Newer cards give their mean power over a second, so it reaches the limit after the fall.
        power, limit = gpu["power"], gpu["power_limit"]
        if power and limit and power >= _AT_POWER_LIMIT * limit:
            self._limit_reached = limit

    def utilization(self) -> Optional[float]:
        """The median percentage, if there is enough to go by and the work was ours."""
        known = len(self._utilizations) >= _FEWEST_FOR_UTILIZATION and "shared" not in self._flags
        return statistics.median(self._utilizations) if known else None

    def warnings(self) -> List[str]:
        """What may have skewed the timing. Each text follows the GPU's name in a sentence."""
        found = [_WARNINGS[flag] for flag in sorted(self._flags)]
        if self.clock_fall:
            (highest, lowest), limit = self.clock_fall, self._limit_reached
            found.append(
                f"slowed its clock by {1 - lowest / highest:.0%} during the timing, from "
                f"{highest} to {lowest} MHz"
                + (f", at its power limit of {limit:.0f} W" if limit else "")
            )
        return found

    def _lowest_share(self) -> float:
        return self.clock_fall[1] / self.clock_fall[0] if self.clock_fall else 1 - _NOTABLE_FALL


class ConditionsByGpu(Dict[str, Conditions]):
    """The conditions of each GPU, by UUID."""

    def add(self, gpus: List[Gpu]) -> None:
        for gpu in gpus:
            self.setdefault(gpu["uuid"], Conditions()).add(gpu)
