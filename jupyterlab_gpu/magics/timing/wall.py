"""Measures one statement's wall time, from an idle GPU to an idle GPU."""

import itertools
import statistics
import time
from typing import Callable, List, NamedTuple, Optional

from ..synchronize import BRIEF_SECONDS, Synchronizer
from .runs import Plan, Runs, calls

# Long enough to predict a run from.
_TRIAL_SECONDS = 0.02
# The share of the budget that a run takes, unless -r says how many there are.
_RUNS_IN_BUDGET = 32
# With more calls in a run, the driver's queue can fill, and the host's time includes waiting.
_FEW_CALLS = 32


class Run(NamedTuple):
    """One timed batch of `loops` calls. Its times are in seconds, for one call."""

    loops: int
    launch: float  # until the host had finished its part
    total: float  # until the GPU had too
    cost: float  # with clearing the cache, and whatever else was not timed


class WallTimer:
    """Times runs of one statement: `first_call`, `warm_up`, and then `measure` for each."""

    def __init__(self, statement: int, synchronizer: Synchronizer) -> None:
        self.statement = statement
        self.loops = 1
        self.measured: List[Run] = []  # the runs that count towards the result
        #: If set, it is called before each call, which is then timed on its own.
        self.clear_cache: Optional[Callable[[], None]] = None
        self._synchronizer = synchronizer
        self._runs: List[Run] = []  # all of them, with the first call and the warm-up
        self._first_warm_run = 1

    @property
    def first(self) -> Optional[float]:
        return self._runs[0].total if self.measured else None

    @property
    def times(self) -> List[float]:
        return [run.total for run in self.measured or self._runs]

    @property
    def launch(self) -> float:
        short = [run for run in self._runs[self._first_warm_run :] if run.loops <= _FEW_CALLS]
        return statistics.median(run.launch for run in short or self.measured or self._runs)

    @property
    def cost_of_a_run(self) -> float:
        return self._runs[-1].cost * self.loops

    def first_call(self) -> Runs:
        yield from self._run(1)

    def warm_up(self, plan: Plan) -> Runs:
        """Chooses the number of calls in a run, and forgets any that were measured."""
        self.measured, self._first_warm_run = [], len(self._runs)
        if plan.loops:
            self.loops = plan.loops
            return
        for doublings in itertools.count():
            yield from self._run(2**doublings)
            if self._runs[-1].cost * 2**doublings >= _TRIAL_SECONDS:
                break
        runs = plan.runs + 1 if plan.runs else _RUNS_IN_BUDGET
        self.loops = max(1, int(plan.budget / runs / self._runs[-1].cost))

    def keep_trial(self) -> None:
        """Counts the warm-up's last run, if it was as long as those to come."""
        if len(self._runs) > self._first_warm_run and self._runs[-1].loops == self.loops:
            self.measured = [self._runs[-1]]

    def measure(self) -> Runs:
        yield from self._run(self.loops)
        self.measured.append(self._runs[-1])

    def was_still_warming_up(self) -> bool:
        """Whether the run before the last was far slower than it.

        Compilers such as torch's are slow for more than the first call.
        """
        return self._runs[-2].total > max(_TRIAL_SECONDS, 3 * self._runs[-1].total)

    def _run(self, loops: int) -> Runs:
        stretches, each = (loops, 1) if self.clear_cache else (1, loops)
        brief = bool(self._runs) and self._runs[-1].total * each < BRIEF_SECONDS
        launch = total = 0.0
        started = time.perf_counter()
        for _ in range(stretches):
            if self.clear_cache:
                self.clear_cache()
                self._synchronizer.wait(brief=True)
            batch = calls(self.statement, each)
            began = time.perf_counter()
            yield batch
            launched = time.perf_counter()
            ended = self._synchronizer.wait(brief) or launched
            launch, total = launch + launched - began, total + ended - began
        # Only a cold run's overhead grows with its calls.
        cost = time.perf_counter() - started if self.clear_cache else total
        self._runs.append(Run(loops, launch / loops, total / loops, cost / loops))
