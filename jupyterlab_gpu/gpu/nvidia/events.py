"""Times a GPU's work by the driver's events, whatever framework queued it.

Two events around a call also count the gaps in which the GPU waits for the host. So the GPU is
held back until every launch is queued, and then runs them without a pause.
"""

import contextlib
import ctypes
import statistics
from typing import List, NamedTuple, Optional

from .libcuda import CudaError, Driver

_DEFAULT_STREAM = None
_L2_CACHE_SIZE = 38  # the number of that device attribute
#: Two spans that differ by less than this may be the same.
_JITTER_SECONDS = 2e-6
EMPTY_SPANS = 3  # measured behind each hold, to learn what the events themselves cost

Event = ctypes.c_void_p


class _Span(NamedTuple):
    start: Event
    end: Event  # of the default stream's work
    end_of_all: Event  # of every stream's, if the driver can say


class HeldWork(NamedTuple):
    """What the events measured behind one hold."""

    spans: List[float]  # seconds, from each `begin` to its `end`
    empty_span: float  # what the events themselves add to each


class Stopwatch:
    """Measures spans of one context's work: `hold`, then `begin` and `end` round each, then `read`.

    From driver 555 it `sees_every_stream`. Before, it sees the default one, and those that it waits
    for.
    """

    def __init__(self, driver: Driver, context: int) -> None:
        self._driver, self._context = driver, context
        self._events: List[Event] = []
        self._used = 0
        self._spans: List[_Span] = []
        self._start: Optional[Event] = None
        with self._driver.using(self._context):
            try:
                self._wait_for_other_streams()
                self.sees_every_stream = True
            except CudaError:
                self.sees_every_stream = False

    def hold(self, seconds: float) -> None:
        """Holds the GPU back for that long, and measures empty spans to compare others with.

        The driver's own thread sleeps in C, so the hold ends by itself. One that Python had to lift
        would deadlock with code that waits for the GPU while it has the interpreter's lock.
        """
        self._used, self._spans = 0, []
        sleep, microseconds = ctypes.CDLL(None).usleep, ctypes.c_void_p(round(seconds * 1e6))
        with self._driver.using(self._context):
            self._driver.call("cuLaunchHostFunc", _DEFAULT_STREAM, sleep, microseconds)
        for _ in range(EMPTY_SPANS):
            self.begin()
            self.end()

    def begin(self) -> None:
        with self._driver.using(self._context):
            if self.sees_every_stream:
                self._driver.call("cuCtxWaitEvent", ctypes.c_void_p(self._context), self._record())
            self._start = self._record()

    def end(self) -> None:
        assert self._start is not None
        with self._driver.using(self._context):
            end = end_of_all = self._record()
            if self.sees_every_stream:
                self._wait_for_other_streams()
                end_of_all = self._record()
        self._spans.append(_Span(self._start, end, end_of_all))

    def is_holding(self) -> bool:
        """Whether the GPU has yet to start. If it has, the spans count the host's time too."""
        try:
            with self._driver.using(self._context):
                self._driver.call("cuEventQuery", self._spans[0].start)
        except CudaError:  # "not ready". Any other error comes again from `wait`.
            return True
        return False

    def wait(self) -> None:
        """Waits for the last span's end."""
        with self._driver.using(self._context):
            self._driver.call("cuEventSynchronize", self._spans[-1].end_of_all)

    def synchronize(self) -> None:
        self._driver.synchronize(self._context)

    def read(self) -> HeldWork:
        """The length of each span since `hold`. Call it after `wait`."""
        with self._driver.using(self._context):
            spans = [
                (self._elapsed(span.start, span.end), self._elapsed(span.end, span.end_of_all))
                for span in self._spans
            ]
        empty, joining = map(statistics.median, zip(*spans[:EMPTY_SPANS]))
        # The default stream's own events are more exact, so they stand if they covered the work.
        seconds = [
            own + (rest - joining if rest > joining + _JITTER_SECONDS else 0)
            for own, rest in spans[EMPTY_SPANS:]
        ]
        return HeldWork(seconds, empty)

    def close(self) -> None:
        # The user's code may have broken the context.
        with contextlib.suppress(CudaError), self._driver.using(self._context):
            while self._events:
                self._driver.call("cuEventDestroy_v2", self._events.pop())

    def _wait_for_other_streams(self) -> None:
        event = self._next_event()
        self._driver.call("cuCtxRecordEvent", ctypes.c_void_p(self._context), event)
        self._driver.call("cuStreamWaitEvent", _DEFAULT_STREAM, event, 0)

    def _record(self) -> Event:
        event = self._next_event()
        self._driver.call("cuEventRecord", event, _DEFAULT_STREAM)
        return event

    def _next_event(self) -> Event:
        if self._used == len(self._events):
            event = Event()
            self._driver.call("cuEventCreate", ctypes.byref(event), 0)
            self._events.append(event)
        self._used += 1
        return self._events[self._used - 1]

    def _elapsed(self, start: Event, end: Event) -> float:
        milliseconds = ctypes.c_float()
        self._driver.call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        return milliseconds.value / 1000


class CacheClearer:
    """Clears a GPU's L2 cache, by writing to a buffer of four times its size."""

    def __init__(self, driver: Driver, context: int) -> None:
        self._driver, self._context = driver, context
        self._buffer = ctypes.c_uint64()
        with self._driver.using(self._context):
            device = driver.call_for_int("cuCtxGetDevice")
            cache = driver.call_for_int("cuDeviceGetAttribute", _L2_CACHE_SIZE, device)
            self._size = ctypes.c_size_t(4 * cache)
            driver.call("cuMemAlloc_v2", ctypes.byref(self._buffer), self._size)

    def clear(self) -> None:
        """Queues the writing, on the default stream."""
        with self._driver.using(self._context):
            self._driver.call("cuMemsetD8Async", self._buffer, 0, self._size, _DEFAULT_STREAM)

    def close(self) -> None:
        with contextlib.suppress(CudaError), self._driver.using(self._context):
            self._driver.call("cuMemFree_v2", self._buffer)
