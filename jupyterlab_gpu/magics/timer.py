"""Times code from an idle GPU to an idle GPU."""

import itertools
import statistics
import time
from typing import Dict, Generator, Iterable, List, NamedTuple, Optional, Tuple

from .fence import Fence
from .memory import Memory

RUNS = 7
BUDGET_SECONDS = 2.0
# Long enough to predict a run from, and short enough that no Ctrl-C is kept waiting.
_TRIAL_SECONDS, _BRIEF_SECONDS = 0.02, 0.5
# With more calls in a run, the driver's queue can fill, and the host's time includes waiting.
_FEW_CALLS = 32
_WARM_UPS, _OVERSPEND = 3, 5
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
    loops: Optional[int] = None
    runs: Optional[int] = None
    budget: float = BUDGET_SECONDS


class Run(NamedTuple):
    loops: int
    launch: float  # each for one call
    total: float


class Timer:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.fence = Fence()
        self._runs: List[Run] = []
        self._steady: List[Run] = []
        self._warm_from = 1

    def once(self) -> Runs:
        """These generators yield the calls to make, and time what happens until resumed."""
        self.fence.wait()
        with self.memory.watched(_POLL_SECONDS):
            yield from self._run(1, expected=None)

    def repeatedly(self, plan: Plan) -> Runs:
        yield from self.once()
        for attempts_left in reversed(range(_WARM_UPS)):
            yield from self._repeat(plan, may_start_over=attempts_left > 0 and plan.loops is None)
            if self._steady:
                return

    def _repeat(self, plan: Plan, may_start_over: bool) -> Runs:
        """Leaves no steady runs if the code turns out to have been warming up still."""
        began, loops = time.perf_counter(), plan.loops or 1
        if plan.loops is None:
            yield from self._find_pace()
            pace = self._runs[-1]
            loops = max(1, int(plan.budget / ((plan.runs or RUNS) + 1) / pace.total))
            self._steady = [pace] if pace.loops == loops else []
        while self._wants_more(plan, loops, time.perf_counter() - began):
            before = self._runs[-1].total
            yield from self._run(loops, before * loops)
            self._steady.append(self._runs[-1])
            self.memory.look()
            # Compilers such as torch's are slow for more than the first call.
            if may_start_over and before > max(_TRIAL_SECONDS, 3 * self._runs[-1].total):
                self._steady, self._warm_from = [], len(self._runs)
                return

    def _wants_more(self, plan: Plan, loops: int, spent: float) -> bool:
        done = len(self._steady)
        if plan.runs or not done:
            return done < (plan.runs or 1)
        # A spread takes three runs, and is worth overspending for.
        allowed = plan.budget * (1 if done >= 3 else _OVERSPEND)
        return done < RUNS and spent + self._runs[-1].total * loops <= allowed

    def timing(self) -> Timing:
        steady = self._steady or self._runs
        seconds = statistics.median(run.total for run in steady)
        short = [run for run in self._runs[self._warm_from :] if run.loops <= _FEW_CALLS] or steady
        uses = [use for use in self.memory.uses() if use.cuda_index in self.fence.devices]
        return Timing(
            seconds=seconds,
            times=tuple(run.total for run in steady),
            loops=steady[0].loops,
            first=self._runs[0].total if self._steady else None,
            launch=min(seconds, statistics.median(run.launch for run in short)),
            peak_memory={use.cuda_index: use.peak for use in uses},
        )

    def _find_pace(self) -> Runs:
        for doublings in itertools.count():
            yield from self._run(2**doublings, self._runs[-1].total * 2**doublings)
            if self._runs[-1].total * 2**doublings >= _TRIAL_SECONDS:
                return

    def _run(self, loops: int, expected: Optional[float]) -> Runs:
        calls = itertools.repeat(None, loops)
        began = time.perf_counter()
        yield calls
        launched = time.perf_counter()
        ended = self.fence.wait(brief=expected is not None and expected < _BRIEF_SECONDS)
        self._runs.append(
            Run(loops, (launched - began) / loops, ((ended or launched) - began) / loops)
        )
