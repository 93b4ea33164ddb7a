"""The job's time limit (walltime), as the supervisor keeps track of it."""

import threading
import time
from typing import Optional

from .. import job
from ..job.current import ASK_AGAIN_SECONDS, CurrentJob, Limits
from ..job.limits_file import write_limits
from ..record.contents import BATCH, Description
from .threads import keep_running

# For an interrupted cell to finish, and for a slow file server to take each gibibyte of variables.
_CELL_SECONDS, _SECONDS_A_GIBIBYTE = 60, 30
# Before the limit is acted on, the scheduler must have been asked this recently.
_FRESH_SECONDS = 10


class TimeLimit:
    """Knows when the job must end, and when a notebook must begin to save its variables."""

    def __init__(self, current: Optional[CurrentJob], description: Description) -> None:
        asked, job_type = description.asked, job.JOB_TYPES.get(description.scheduler)
        self._job = current
        self._kind = asked.kind
        self._wind_up_seconds = (
            _CELL_SECONDS + _SECONDS_A_GIBIBYTE * description.keep_variables / 2**30
        )
        self._gets_no_warning = job_type is not None and job_type.kills_without_warning
        self._started = time.time()
        self._asked_at = 0.0
        self._was_answered = False  # the last time
        self._has_asked = threading.Event()
        #: As the scheduler last gave them, or else as they were asked for.
        self.limits = Limits(asked.time, asked.time and self._started + asked.time)

    def start(self, runtime: str) -> None:
        """Asks the scheduler in the background: once, or for a notebook now and then."""
        keep_running("The time limit's clock", lambda: self._follow(runtime))

    def await_first_answer(self, seconds: float) -> None:
        self._has_asked.wait(seconds)

    @property
    def end(self) -> Optional[float]:
        """When the work ends. That is early under a scheduler that would leave no time to tidy."""
        limit, ends_at, margin = self.limits.time, self.limits.ends_at, self.limits.margin
        if not (limit and ends_at and self._gets_no_warning):
            return ends_at
        return ends_at - (min(30, limit / 4) if margin is None or self._kind != BATCH else margin)

    @property
    def seconds_left(self) -> float:
        end = self.end
        return float("inf") if end is None else end - time.time()

    @property
    def wind_up_seconds(self) -> float:
        """How long before the end a notebook's variables are saved."""
        return min(self._wind_up_seconds, (self.limits.time or 0) / 4)

    def is_near(self) -> bool:
        return self._is_within(self.wind_up_seconds)

    def is_reached(self) -> bool:
        """Whether to end now. Other work than a notebook is left to a scheduler that warns it."""
        if self._gets_no_warning:
            return self.seconds_left < 0
        return self._kind is None and self._is_within(1) and self._was_answered

    def _is_within(self, seconds: float) -> bool:
        """Whether the end is that near, by a recent answer: the limit may have been extended."""
        is_fresh = self._gets_no_warning or not self._needs_asking(seconds, ahead=0)
        return self.seconds_left <= seconds and is_fresh

    def _needs_asking(self, before_end: float, ahead: float) -> bool:
        moment = (self.end or float("inf")) - before_end
        return time.time() >= moment - ahead and self._asked_at < moment - _FRESH_SECONDS

    def _follow(self, runtime: str) -> None:
        self._ask()
        while self._kind is None and self._job:
            write_limits(runtime, self.limits._replace(ends_at=self.end, margin=None))
            while not self._is_time_to_ask():
                time.sleep(1)
            self._ask()

    def _is_time_to_ask(self) -> bool:
        moments = () if self._gets_no_warning else (self.wind_up_seconds, 1)
        is_due = any(self._needs_asking(each, ahead=_FRESH_SECONDS / 2) for each in moments)
        return is_due or time.time() > self._asked_at + ASK_AGAIN_SECONDS

    def _ask(self) -> None:
        began, known = time.time(), self.limits
        limits = self._job.limits() if self._job else Limits()
        if limits.time:
            self.limits = limits._replace(ends_at=limits.ends_at or self._started + limits.time)
        elif limits.answered and not self._gets_no_warning:
            self.limits = limits  # it has none
        elif not known.answered:
            self.limits = limits._replace(time=known.time, ends_at=limits.ends_at or known.ends_at)
        self._was_answered, self._asked_at = limits.answered, began
        self._has_asked.set()
