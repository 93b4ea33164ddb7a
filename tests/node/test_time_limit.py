"""When a job must end, and when its notebooks begin to save."""

import time
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.job.current import Limits
from jupyterlab_gpu.job.limits_file import read_limits
from jupyterlab_gpu.node import time_limit
from jupyterlab_gpu.node.time_limit import TimeLimit
from jupyterlab_gpu.record.contents import Description

HOUR = 3600


class Finished(Exception):
    pass


@pytest.fixture
def follow(monkeypatch, tmp_path):
    """Plays a job until a time. Returns when it first found the limit near, and reached."""

    def play(scheduler, answer, until, kind=None, frozen=range(0)):
        now, seen = [0], {}
        request = {"time": HOUR, "kind": kind}
        description = Description(
            1, "a", None, None, scheduler, request, "f", cluster="c", created=1
        )

        def sleep(seconds):
            now[0] = frozen.stop if now[0] + seconds in frozen else now[0] + seconds
            for name, holds in {"near": limit.is_near(), "reached": limit.is_reached()}.items():
                if holds:
                    seen.setdefault(name, now[0])
            if now[0] >= until:
                raise Finished

        clock = SimpleNamespace(time=lambda: now[0], sleep=sleep, monotonic=time.monotonic)
        monkeypatch.setattr(time_limit, "time", clock)
        monkeypatch.setattr(time_limit, "keep_running", lambda _, work: work())
        limit = TimeLimit(SimpleNamespace(limits=lambda: answer(now[0])), description)
        with pytest.raises(Finished):
            limit.start(str(tmp_path))
        return seen.get("near"), seen.get("reached")

    return play


def ending_at(moment):
    return Limits(moment, moment, answered=True)


def test_it_winds_up_90_seconds_early_and_ends_at_the_limit(follow):
    assert follow("slurm", lambda _: ending_at(HOUR), HOUR) == (HOUR - 90, HOUR - 1)


def test_with_no_warning_it_ends_early_and_says_so_to_jupyter(follow, tmp_path):
    assert follow("gridengine", lambda _: ending_at(HOUR), HOUR) == (HOUR - 120, HOUR - 29)
    assert read_limits(tmp_path).ends_at == HOUR - 30


@pytest.mark.parametrize(
    ("extended_at", "near"), [(HOUR - 100, 2 * HOUR - 90), (HOUR - 20, HOUR - 90)]
)
def test_a_limit_that_is_extended_late_does_not_end_the_job(follow, extended_at, near):
    def answer(now):
        return ending_at(HOUR if now < extended_at else 2 * HOUR)

    assert follow("slurm", answer, 2 * HOUR) == (near, 2 * HOUR - 1)


def test_time_spent_suspended_interrupts_nothing(follow):
    def answer(now):
        return ending_at(HOUR if now < 600 else 3 * HOUR)

    assert follow("slurm", answer, 2 * HOUR, frozen=range(600, 5000)) == (None, None)


def test_a_silent_scheduler_gets_variables_saved_but_is_left_to_end_the_job(follow):
    def answer(now):
        return ending_at(HOUR) if now == 0 else Limits()

    assert follow("slurm", answer, HOUR + 60) == (HOUR - 90, None)
