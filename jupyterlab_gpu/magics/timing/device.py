"""Measures one statement's device time: how long the GPU takes when it never waits for the host."""

import os
import statistics
import time
from typing import Generator, List, NamedTuple, Optional, Sequence

from ...gpu.nvidia.events import EMPTY_SPANS, Stopwatch
from ...gpu.nvidia.libcuda import CudaError
from ..synchronize import BRIEF_SECONDS, Synchronizer, call_interruptibly
from .runs import NOISE_SECONDS, Calls, Plan, Runs, calls
from .wall import WallTimer

# Why a statement has no device time. Each ends the sentence "There is no device time, because ...".
NOT_NVIDIA = "it is measured by NVIDIA's driver"
_TOO_SLOW = "a call takes longer than the budget, which -t sets"
NO_WORK = "the code gave the GPU no work"
_UNSEEN_STREAM = (
    "the default stream got no work, and this driver's events cannot see others. Drivers from 555 "
    "can"
)
_OUTLASTS_EVENTS = "some of the work is on a stream or a thread that events cannot see"
_UNEVEN = (
    "the calls that were tried do not account for the wall time: some must do more work than "
    "others, or wait for the GPU. --profile shows the kernels' time"
)
_BLOCKING = "CUDA_LAUNCH_BLOCKING makes each launch wait"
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
#: Less work than this, for a call or for a whole batch, is lost in the events' jitter.
_SHORTEST_CALL, _SHORTEST_BATCH = 1e-6, 3e-6
_FEWEST_BATCHES = 3  # from which to conclude that the work is not on one GPU
#: How much longer than its device time, or than its launch, a call may take by the wall clock.
_DEVICE_SLACK, _HOST_SLACK = 1.4, 3
#: Waiting for a GPU that has finished takes less than this.
_IDLE_WAIT_SECONDS = 200e-6


class _Batch(NamedTuple):
    """The calls behind one hold. Its times are in seconds, for one call."""

    on_each_gpu: List[float]  # 0 where there was no work
    launch: float
    overrun: float  # how long the GPUs went on after the last event


class DeviceTimer:
    """Measures a statement's device time, once its wall time is known.

    Each `measure` adds to `times`, unless `why_no_time` says why there are none.
    """

    def __init__(
        self,
        wall: WallTimer,
        plan: Plan,
        synchronizer: Synchronizer,
        stopwatches: Sequence[Stopwatch],
    ) -> None:
        self._statement, self._clear_cache = wall.statement, wall.clear_cache
        self._synchronizer, self._stopwatches = synchronizer, stopwatches
        self._batches: List[_Batch] = []
        self._calls = min(wall.loops, _MOST_CALLS)
        calls_per_wait = 1 if self._clear_cache else wall.loops
        self._least_wall = min(wall.times) - NOISE_SECONDS / calls_per_wait
        spans = EMPTY_SPANS + (self._calls if self._clear_cache else 1)
        overhead = spans * (_SPAN_SECONDS * len(stopwatches) + self._handover())
        self._hold = _SHORTEST_HOLD + 1.5 * (self._calls * wall.launch + overhead)
        self._brief = self._hold + self._calls * max(wall.times) < BRIEF_SECONDS
        self._why_stopped = _TOO_SLOW if statistics.median(wall.times) > plan.budget else None
        if os.environ.get("CUDA_LAUNCH_BLOCKING") == "1":
            self._why_stopped = _BLOCKING

    @property
    def why_no_time(self) -> Optional[str]:
        if not self._batches:
            return self._why_stopped or NO_WORK
        if len(self._busy_gpus()) > 1:
            return _SEVERAL_GPUS
        device = statistics.median(max(batch.on_each_gpu) for batch in self._batches)
        if not (self._busy_gpus() or self.sees_every_stream):
            return _UNSEEN_STREAM
        if min(batch.overrun for batch in self._batches) > _IDLE_WAIT_SECONDS:
            return _OUTLASTS_EVENTS
        if self._least_wall > max(_DEVICE_SLACK * device, _HOST_SLACK * self._median_launch()):
            return _UNEVEN
        return None if self._busy_gpus() else NO_WORK

    @property
    def times(self) -> List[float]:
        if self.why_no_time:
            return []
        (gpu,) = self._busy_gpus()
        return [batch.on_each_gpu[gpu] for batch in self._batches]

    @property
    def launch(self) -> Optional[float]:
        """The host's time for a call. Unlike in a wall-clock run, it has no wait for the queue."""
        return None if self.why_no_time else self._median_launch()

    @property
    def sees_every_stream(self) -> bool:
        return all(stopwatch.sees_every_stream for stopwatch in self._stopwatches)

    @property
    def has_given_up(self) -> bool:
        is_futile = len(self._batches) >= _FEWEST_BATCHES and len(self._busy_gpus()) != 1
        return is_futile or self._why_stopped is not None

    def measure(self) -> Runs:
        """Times one batch. If its hold runs out too soon, tries a longer one and fewer calls."""
        try:
            while not self.has_given_up:
                launch = yield from self._queue_behind_hold()
                was_held = all(stopwatch.is_holding() for stopwatch in self._stopwatches)
                overrun = self._wait() if self._brief else call_interruptibly(self._wait)
                self._synchronizer.wait(self._brief)
                if was_held:
                    work = [self._seconds(stopwatch) for stopwatch in self._stopwatches]
                    self._batches.append(_Batch(work, launch, overrun))
                    return
                if self._calls == 1 and self._hold >= _PATIENT_HOLD:
                    self._why_stopped = _WAITS
                self._calls = max(1, self._calls // 4)
                self._hold *= 2 if self._hold < _PATIENT_HOLD else 1
        except CudaError as error:
            self._synchronizer.wait()  # which raises if it was the user's code that failed
            self._why_stopped = f"the driver's events failed with {error}"

    def _queue_behind_hold(self) -> Generator[Calls, None, float]:
        """Holds the GPUs back, queues a batch, and returns the host's time for a call.

        A cold call has a span of its own.
        """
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

    def _seconds(self, stopwatch: Stopwatch) -> float:
        """One call's time on this stopwatch's GPU, or 0 if it is lost in the jitter."""
        spans, empty = stopwatch.read()
        net = sum(spans) - empty * len(spans)
        if net < max(_SHORTEST_BATCH, _SHORTEST_CALL * self._calls):
            return 0
        # A cold call keeps its events' cost, as in other tools, so that figures compare.
        return statistics.mean(spans) if self._clear_cache else net / self._calls

    def _busy_gpus(self) -> List[int]:
        """The places of the stopwatches that saw work in most batches."""
        columns = zip(*(batch.on_each_gpu for batch in self._batches))
        return [place for place, times in enumerate(columns) if statistics.median_low(times)]

    def _median_launch(self) -> float:
        return statistics.median(batch.launch for batch in self._batches)
