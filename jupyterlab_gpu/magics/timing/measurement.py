"""Times one or more statements in turn: first calls, then wall time, then device time."""

import contextlib
import statistics
import time
from typing import (
    Callable,
    ContextManager,
    Dict,
    Iterator,
    List,
    NamedTuple,
    Optional,
    Sequence,
    Type,
    TypeVar,
)

from IPython.core.error import UsageError

from ...gpu.nvidia.events import CacheClearer, Stopwatch
from ...gpu.nvidia.libcuda import CudaError
from ..background import start_thread
from ..kernel import KernelGpus
from ..memory import KERNEL, MemoryTracker, MemoryUse
from ..polling import Poller
from ..synchronize import Synchronizer
from . import device, uncertainty
from .conditions import Conditions, ConditionsByGpu
from .runs import Plan, Runs, Timing
from .wall import WallTimer

T = TypeVar("T")
C = TypeVar("C", Stopwatch, CacheClearer)

_POLL_SECONDS = 0.1  # NVML takes a lock that launches need too
_WARM_UP_ATTEMPTS = 3
# A spread takes three runs, and is worth overspending for.
_FEWEST_RUNS, _BUDGET_OVERRUN_FACTOR = 3, 5
_MOST_RUNS = 50
_DEVICE_SHARE_OF_BUDGET = 0.25


class Result(NamedTuple):
    """All that was learnt of one statement."""

    timing: Timing
    device_times: List[float]
    why_no_device_time: Optional[str]  # if it was looked for
    framework_memory: List[MemoryUse]
    driver_memory: List[MemoryUse]


class Measurement:
    """Times some statements. Drive `once` or `repeatedly`, and then read the `results`."""

    def __init__(self, kernel: KernelGpus, statements: int) -> None:
        self.synchronizer = Synchronizer()
        self.cleared_cache = False
        self.saw_every_stream = True
        self._poller = Poller(kernel, _POLL_SECONDS)
        self._conditions = ConditionsByGpu()
        self._wall = [WallTimer(number, self.synchronizer) for number in range(statements)]
        self._memory = [MemoryTracker() for _ in self._wall]
        self._device: List[device.DeviceTimer] = []

    def once(self, around: Optional[ContextManager[None]] = None) -> Runs:
        """Times one call of each statement, inside `around`, and tracks its memory."""
        for timer, memory in zip(self._wall, self._memory):
            self.synchronizer.wait()
            sampling = self._poller.sampling(memory.add, self._conditions.add)
            with sampling, around or contextlib.ExitStack():
                yield from timer.first_call()

    def repeatedly(self, plan: Plan) -> Runs:
        yield from self.once()
        # Later samples cannot tell one statement's memory from another's, or from --cold's buffer.
        memory = [self._memory[0].add] if len(self._wall) == 1 and not plan.cold else []
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._poller.sampling(self._conditions.add, *memory))
            clear_cache = stack.enter_context(self._cache_clearing()) if plan.cold else None
            self.cleared_cache = clear_cache is not None
            for timer in self._wall:
                timer.clear_cache = clear_cache
            yield from self._wall_time(plan)
            yield from self._device_time(plan)

    def results(self) -> List[Result]:
        return list(map(self._result, range(len(self._wall))))

    def conditions(self) -> Dict[int, Conditions]:
        """The conditions of each GPU in use, by its number in this kernel."""
        numbers, in_use = self._poller.numbers, self.synchronizer.devices
        return {n: self._conditions[uuid] for uuid, n in numbers.items() if n in in_use}

    def problem(self) -> Optional[str]:
        """Why the GPUs could not be read, if they could not."""
        return self._poller.problem

    def holds_gpu_memory(self) -> bool:
        uses = self._memory[-1].driver(self._poller.numbers)
        return any(use.after for use in uses if use.whose == KERNEL)

    def _wall_time(self, plan: Plan) -> Runs:
        for attempts_left in reversed(range(_WARM_UP_ATTEMPTS)):
            began = time.perf_counter()
            for timer in self._wall:
                yield from timer.warm_up(plan)
            if len(self._wall) == 1:
                self._wall[0].keep_trial()
            while self._needs_another_round(plan, time.perf_counter() - began):
                for timer in _in_turn(self._wall, len(self._wall[0].measured)):
                    yield from timer.measure()
                may_start_over = attempts_left and not plan.loops
                if may_start_over and any(timer.was_still_warming_up() for timer in self._wall):
                    break
            else:
                return

    def _needs_another_round(self, plan: Plan, spent: float) -> bool:
        done = len(self._wall[0].measured)
        if plan.runs or not done:
            return done < (plan.runs or 1)
        if done >= _MOST_RUNS or all(uncertainty.has_settled(t.times) for t in self._wall):
            return False
        allowed = plan.budget * (1 if done >= _FEWEST_RUNS else _BUDGET_OVERRUN_FACTOR)
        return spent + sum(t.cost_of_a_run for t in self._wall) <= allowed * len(self._wall)

    def _device_time(self, plan: Plan) -> Runs:
        with self._for_each_context(Stopwatch) as stopwatches:
            self.saw_every_stream = all(each.sees_every_stream for each in stopwatches)
            self._device = [
                device.DeviceTimer(wall, plan, self.synchronizer, stopwatches)
                for wall in (self._wall if stopwatches else ())
            ]
            deadline = time.perf_counter() + plan.budget * _DEVICE_SHARE_OF_BUDGET * len(self._wall)
            for done in range(plan.runs or _MOST_RUNS):
                going = [timer for timer in self._device if not timer.has_given_up]
                late = done >= _FEWEST_RUNS and time.perf_counter() > deadline
                if late or all(uncertainty.has_settled(timer.times) for timer in going):
                    return
                for timer in _in_turn(going, done):
                    yield from timer.measure()

    @contextlib.contextmanager
    def _cache_clearing(self) -> Iterator[Optional[Callable[[], None]]]:
        """Yields a function that clears the cache of each GPU in use; with none, None."""

        def clear() -> None:
            for clearer in clearers:
                clearer.clear()

        with contextlib.ExitStack() as stack:
            try:
                clearers = stack.enter_context(self._for_each_context(CacheClearer))
            except CudaError as error:
                raise UsageError(
                    f"--cold needs free GPU memory of four times the cache's size ({error}). "
                    "%gpumem shows what holds it."
                ) from None
            yield clear if clearers else None

    @contextlib.contextmanager
    def _for_each_context(self, make: Type[C]) -> Iterator[List[C]]:
        """Yields one of `make` for each CUDA context in use, and closes them afterwards."""
        driver = self.synchronizer.driver
        with contextlib.ExitStack() as stack:
            made = []
            if driver:
                for context in stack.enter_context(driver.contexts_in_use()):
                    made.append(stack.enter_context(_closing(make(driver, context))))
            yield made

    def _result(self, statement: int) -> Result:
        wall, memory = self._wall[statement], self._memory[statement]
        timer = self._device[statement] if self._device else None
        device_times = timer.times if timer else []
        in_use = self.synchronizer.devices
        driver_memory = [u for u in memory.driver(self._poller.numbers) if u.cuda_index in in_use]
        seconds = statistics.median(wall.times)
        timing = Timing(
            seconds=seconds,
            times=tuple(wall.times),
            loops=wall.loops,
            first=wall.first,
            launch=min(seconds, wall.launch, (timer and timer.launch) or seconds),
            peak_memory={use.cuda_index: use.peak for use in driver_memory},
            device_seconds=statistics.median(device_times) if device_times else None,
        )
        why_not = timer.why_no_time if timer else device.NOT_NVIDIA if wall.measured else None
        return Result(timing, device_times, why_not, memory.frameworks(), driver_memory)


@contextlib.contextmanager
def _closing(resource: C) -> Iterator[C]:
    """Closes the resource in a thread, for which it waits a second at most.

    Freeing GPU memory may wait for the GPU's work, which after Ctrl-C can be long.
    """
    try:
        yield resource
    finally:
        start_thread(resource.close, "A timing's GPU memory or events could not be freed.").join(1)


def _in_turn(timers: Sequence[T], rounds_done: int) -> Sequence[T]:
    """Reverses every other round, so that no statement always follows the same one."""
    return timers[::-1] if rounds_done % 2 else timers
