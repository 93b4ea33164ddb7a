"""Times code for %gputime, from an idle GPU to an idle GPU, and decides how often to repeat it."""

import itertools
import statistics
import time
from typing import Dict, Generator, Iterable, List, NamedTuple, Optional, Tuple

from .memory import MemoryTracker
from .synchronize import Synchronizer

RUNS = 7
BUDGET_SECONDS = 2.0
# Long enough to predict a run from, and short enough that no Ctrl-C is kept waiting.
_TRIAL_SECONDS, _BRIEF_SECONDS = 0.02, 0.5
# With more calls in a run, the driver's queue can fill, and the host's time includes waiting.
_FEW_CALLS = 32
_WARM_UP_ATTEMPTS, _BUDGET_OVERRUN_FACTOR = 3, 5
_POLL_SECONDS = 0.1  # NVML takes a lock that launches need too

Runs = Generator[Iterable[None], None, None]


class Timing(NamedTuple):
    """What `%gputime -o` returns. Times are in seconds, for one call."""

    seconds: float  # the median
    times: Tuple[float, ...]  # of each run
    loops: int  # calls in each run
    first: Optional[float]  # the first call, if there were more
    launch: float  # until the host had finished its part
    peak_memory: Dict[int, int]  # bytes, by CUDA number


class Plan(NamedTuple):
    """The options -n, -r and -t. None leaves the choice to the timer."""

    loops: Optional[int] = None
    runs: Optional[int] = None
    budget: float = BUDGET_SECONDS


class Run(NamedTuple):
    """One timed batch of `loops` calls. Its times are in seconds, for one call."""

    loops: int
    launch: float  # until the host had finished its part
    total: float  # until the GPU had too


class Timer:
    """Times code that its caller runs.

    `once` and `repeatedly` are generators. Each item that they yield is a run: an iterable with an
    item for each call to make. The run is timed until the generator is resumed.
    """

    def __init__(self, memory: MemoryTracker) -> None:
        self.memory = memory
        self.synchronizer = Synchronizer()
        self._runs: List[Run] = []  # all of them, with the first call and the warm-up
        self._measured: List[Run] = []  # those that count towards the result
        self._first_warm_run = 1

    def once(self) -> Runs:
        """Times one call, and tracks memory during it."""
        self.synchronizer.wait()
        with self.memory.tracking(_POLL_SECONDS):
            yield from self._run(1, expected=None)

    def repeatedly(self, plan: Plan) -> Runs:
        """Times a first call, warms up, and then times the runs that the plan asks for."""
        yield from self.once()
        for attempts_left in reversed(range(_WARM_UP_ATTEMPTS)):
            yield from self._repeat(plan, may_start_over=attempts_left > 0 and plan.loops is None)
            if self._measured:
                return

    def _repeat(self, plan: Plan, may_start_over: bool) -> Runs:
        """Makes the measured runs. Discards them if the code turns out to be still warming up."""
        began, loops = time.perf_counter(), plan.loops or 1
        if plan.loops is None:
            yield from self._calibrate()
            trial = self._runs[-1]
            loops = max(1, int(plan.budget / ((plan.runs or RUNS) + 1) / trial.total))
            self._measured = [trial] if trial.loops == loops else []
        while self._needs_another_run(plan, loops, time.perf_counter() - began):
            before = self._runs[-1].total
            yield from self._run(loops, before * loops)
            self._measured.append(self._runs[-1])
            self.memory.sample()
            # Compilers such as torch's are slow for more than the first call.
            if may_start_over and before > max(_TRIAL_SECONDS, 3 * self._runs[-1].total):
                self._measured, self._first_warm_run = [], len(self._runs)
                return

    def _needs_another_run(self, plan: Plan, loops: int, spent: float) -> bool:
        done = len(self._measured)
        if plan.runs or not done:
            return done < (plan.runs or 1)
        # A spread takes three runs, and is worth overspending for.
        allowed = plan.budget * (1 if done >= 3 else _BUDGET_OVERRUN_FACTOR)
        return done < RUNS and spent + self._runs[-1].total * loops <= allowed

    def timing(self) -> Timing:
        measured = self._measured or self._runs
        seconds = statistics.median(run.total for run in measured)
        short = [
            run for run in self._runs[self._first_warm_run :] if run.loops <= _FEW_CALLS
        ] or measured
        uses = [use for use in self.memory.uses() if use.cuda_index in self.synchronizer.devices]
        return Timing(
            seconds=seconds,
            times=tuple(run.total for run in measured),
            loops=measured[0].loops,
            first=self._runs[0].total if self._measured else None,
            launch=min(seconds, statistics.median(run.launch for run in short)),
            peak_memory={use.cuda_index: use.peak for use in uses},
        )

    def _calibrate(self) -> Runs:
        """Doubles the number of calls until a run is long enough to predict others from."""
        for doublings in itertools.count():
            yield from self._run(2**doublings, self._runs[-1].total * 2**doublings)
            if self._runs[-1].total * 2**doublings >= _TRIAL_SECONDS:
                return

    def _run(self, loops: int, expected: Optional[float]) -> Runs:
        """Times one run, which is `expected` to take that many seconds."""
        calls = itertools.repeat(None, loops)
        began = time.perf_counter()
        yield calls
        launched = time.perf_counter()
        ended = self.synchronizer.wait(brief=expected is not None and expected < _BRIEF_SECONDS)
        self._runs.append(
            Run(loops, (launched - began) / loops, ((ended or launched) - began) / loops)
        )
