"""Measures one statement's device time: how long the GPU takes when it never waits for the host."""

import statistics
import time
from typing import Callable, Generator, List, Optional, Sequence

from ...gpu.nvidia.events import Stopwatch
from ...gpu.nvidia.libcuda import CudaError
from ..synchronize import BRIEF_SECONDS, Synchronizer, call_interruptibly
from .runs import Calls, Runs, calls

# Why there is none. Each ends the sentence "There is no device time, because ...".
NOT_NVIDIA = "it is measured by NVIDIA's driver"
TOO_SLOW = "a call takes longer than the budget, which -t sets"
NO_WORK = "the code gave the GPU no work"
_UNSEEN_STREAM = (
    "the code uses a stream that events cannot see, or none. Drivers from 555 show every stream"
)
_OUTLASTS_EVENTS = "some of the work is on a stream or a thread that events cannot see"
_SEVERAL_GPUS = "the code ran on several GPUs"
_WAITS = (
    "the code waits for the GPU, as .item() does, or one call fills the launch queue. "
    "--profile shows its kernels' time"
)

_MOST_CALLS = 16  # behind one hold. JAX blocks at 32.
_SHORTEST_HOLD, _PATIENT_HOLD = 0.002, 0.05
_SPAN_SECONDS = 200e-6  # of the host's, to put events round a span
#: A framework's own threads get this long to hand its queue to the driver.
_HANDOVER_SECONDS = 0.001
_SHORTEST_KERNEL = 1e-6
#: Waiting for a GPU that has finished takes less than this.
_IDLE_WAIT_SECONDS = 200e-6


class DeviceTimer:
    """Each `measure` adds to `times`, unless there is an `obstacle`."""

    def __init__(
        self,
        statement: int,
        synchronizer: Synchronizer,
        stopwatches: Sequence[Stopwatch],
        clear_cache: Optional[Callable[[], None]],
    ) -> None:
        self._statement = statement
        self._synchronizer, self._stopwatches = synchronizer, stopwatches
        self._clear_cache = clear_cache
        self._obstacle: Optional[str] = None
        self._calls, self._hold, self._brief = 1, _SHORTEST_HOLD, False
        self._times: List[float] = []
        self._launches: List[float] = []
        self._overruns: List[float] = []  # how long the GPU went on after the last event

    @property
    def obstacle(self) -> Optional[str]:
        if not self._times:
            return self._obstacle or (NO_WORK if self.sees_every_stream else _UNSEEN_STREAM)
        return _OUTLASTS_EVENTS if min(self._overruns) > _IDLE_WAIT_SECONDS else None

    @property
    def times(self) -> List[float]:
        return [] if self.obstacle else self._times

    @property
    def launch(self) -> Optional[float]:
        """The host's time for a call. Unlike in a wall-clock run, it has no wait for the queue."""
        return statistics.median(self._launches) if self.times else None

    @property
    def sees_every_stream(self) -> bool:
        return all(stopwatch.sees_every_stream for stopwatch in self._stopwatches)

    @property
    def has_given_up(self) -> bool:
        return self._obstacle is not None

    def give_up(self, obstacle: str) -> None:
        self._obstacle = obstacle

    def expect(self, loops: int, launch: float, total: float) -> None:
        """Sizes the batches, from the wall-clock runs' number of calls and their times."""
        self._calls = min(loops, _MOST_CALLS)
        spans = 1 + (self._calls if self._clear_cache else 1)
        overhead = spans * (_SPAN_SECONDS * len(self._stopwatches) + self._handover())
        self._hold = _SHORTEST_HOLD + 1.5 * (self._calls * launch + overhead)
        self._brief = self._hold + self._calls * total < BRIEF_SECONDS

    def measure(self) -> Runs:
        """Times one batch. If its hold runs out too soon, tries a longer one and fewer calls."""
        try:
            while not self.has_given_up:
                launch = yield from self._queue_behind_hold()
                was_held = all(stopwatch.is_holding() for stopwatch in self._stopwatches)
                overrun = self._wait() if self._brief else call_interruptibly(self._wait)
                self._synchronizer.wait(self._brief)
                if was_held:
                    self._read(launch, overrun)
                    return
                if self._calls == 1 and self._hold >= _PATIENT_HOLD:
                    self.give_up(_WAITS)
                self._calls = max(1, self._calls // 4)
                self._hold *= 2 if self._hold < _PATIENT_HOLD else 1
        except CudaError as error:
            self.give_up(f"the driver's events failed with {error}")

    def _queue_behind_hold(self) -> Generator[Calls, None, float]:
        """Returns the host's time for a call. A cold call has a span of its own."""
        spans, each = (self._calls, 1) if self._clear_cache else (1, self._calls)
        launch = 0.0
        for stopwatch in self._stopwatches:
            stopwatch.hold(self._hold)
        for _ in range(spans):
            if self._clear_cache:
                self._clear_cache()
            for stopwatch in self._stopwatches:
                stopwatch.begin()
            began = time.perf_counter()
            yield calls(self._statement, each)
            launch += time.perf_counter() - began
            if self._handover():
                time.sleep(self._handover())
            for stopwatch in self._stopwatches:
                stopwatch.end()
        return launch / self._calls

    def _handover(self) -> float:
        return _HANDOVER_SECONDS if self._synchronizer.frameworks else 0

    def _wait(self) -> float:
        """Waits for the events and then the GPUs, and returns how much longer those took."""
        for stopwatch in self._stopwatches:
            stopwatch.wait()
        began = time.perf_counter()
        for stopwatch in self._stopwatches:
            stopwatch.synchronize()
        return (time.perf_counter() - began) / len(self._stopwatches)

    def _read(self, launch: float, overrun: float) -> None:
        busy = []
        for spans, empty in (stopwatch.read() for stopwatch in self._stopwatches):
            net = (sum(spans) - empty * len(spans)) / self._calls
            if net >= _SHORTEST_KERNEL:
                # A cold call keeps its events' cost, as in other tools, so that figures compare.
                busy.append(statistics.mean(spans) if self._clear_cache else net)
        if len(busy) > 1:
            self._times = []
            self.give_up(_SEVERAL_GPUS)
        elif busy:
            self._times.append(busy[0])
            self._launches.append(launch)
            self._overruns.append(overrun)
        elif not self._times:
            self.give_up(NO_WORK if self.sees_every_stream else _UNSEEN_STREAM)
