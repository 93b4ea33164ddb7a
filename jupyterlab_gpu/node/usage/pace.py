"""Decides when to sample next, so that sampling stays cheap with any driver and on any node."""

import random
import time
from collections import deque

_SHORTEST_SECONDS, _USUAL_SECONDS = 1.0, 5.0
_SAMPLES_WANTED = 300  # before the pause begins to grow


class Pace:
    """Keeps the samples that one thread takes within a budget, which is a share of one core."""

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._spent = 0.0
        # The median passes over a sample that had to start the sampler, or to meet every process.
        self._costs = deque([0.0] * 5, maxlen=5)

    def note_sample(self, spent_elsewhere: float = 0) -> None:
        """`spent_elsewhere` is the CPU time so far of a process that works for this thread."""
        before = self._spent
        self._spent = time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) + spent_elsewhere
        self._costs.append(self._spent - before)

    def next_pause(self, age: float) -> float:
        """Seconds to the next sample. It varies, or periodic work could be seen in one phase."""
        return self._mean_pause(age) * random.uniform(0.7, 1.3)

    def start_of_stretch(self, last_age: float, age: float) -> float:
        """The age from which a sample counts. It leaves out a long gap, such as a suspension."""
        return max(last_age, age - 3 * self._mean_pause(age))

    def _mean_pause(self, age: float) -> float:
        wanted = min(max(age / _SAMPLES_WANTED, _SHORTEST_SECONDS), _USUAL_SECONDS)
        return max(wanted, sorted(self._costs)[2] / self._budget)
