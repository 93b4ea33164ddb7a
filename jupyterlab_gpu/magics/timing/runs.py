"""The terms that the timers share: what to run, and what came of it."""

import itertools
from typing import Dict, Generator, Iterable, NamedTuple, Optional, Tuple

#: Waiting for an idle GPU can cost a run a good part of this.
NOISE_SECONDS = 1e-3

#: The number of a statement, and an item for each call to make of it.
Calls = Tuple[int, Iterable[None]]
#: Whoever iterates makes each item's calls before asking for the next.
Runs = Generator[Calls, None, None]


def calls(statement: int, count: int) -> Calls:
    return statement, itertools.repeat(None, count)


class Plan(NamedTuple):
    """The options -n, -r, -t and --cold. None leaves the choice to the timer."""

    loops: Optional[int] = None
    runs: Optional[int] = None
    budget: float = 2.0  # seconds, for each statement
    cold: bool = False


class Timing(NamedTuple):
    """What `%gputime -o` returns. Times are in seconds, for one call."""

    seconds: float  # the median wall time
    times: Tuple[float, ...]  # of each run
    loops: int  # calls in each run
    first: Optional[float]  # the first call, if there were more
    launch: float  # until the host had finished its part
    peak_memory: Dict[int, int]  # bytes, by CUDA number
    device_seconds: Optional[float]  # the GPU's own time, where events can measure it
