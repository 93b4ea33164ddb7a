"""What a signal does to a session: the table in docs/sessions.md."""

import contextlib
import os
import signal
import sys
from signal import SIGHUP, SIGINT, SIGTERM
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.cancellation import Choice
from jupyterlab_gpu.client.cli import attaching, signal_choice
from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.signals import Interrupt
from jupyterlab_gpu.client.sessions.endings import Ending
from jupyterlab_gpu.client.sites.request import Request

OURS, ADOPTED = True, False
NO_TERMINAL = None


@pytest.fixture
def run(home):
    """A command that catches real signals, for the length of the test."""
    numbers = (SIGINT, SIGTERM, SIGHUP)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    invocation = Invocation()
    invocation.catch_signals()
    yield invocation
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def keyboard(monkeypatch):
    """A stdin that is always ready. The test gives it a `readline`."""
    with open(os.devnull) as ready:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(fileno=ready.fileno))
        yield sys.stdin


@pytest.fixture
def stay_attached(run, keyboard, monkeypatch):
    """Returns the exit status, and what was done to the session.

    Each turn of the session gets one of `signals`, and then it ends for `reason`. `typed` are the
    lines, or the signals, that answer the prompts.
    """

    def stay(signals, submitted_it=OURS, typed=NO_TERMINAL, reason="shutdown", between_jobs=False):
        signals, answers, done = list(signals), list(typed or ()), []

        def serve():
            with run.cancellation.allowed():
                if signals:
                    signal.raise_signal(signals.pop(0))
            return Ending(reason, "", "")

        def readline():
            answer = answers.pop(0)
            return answer if isinstance(answer, str) else signal.raise_signal(answer)

        attached = SimpleNamespace(
            announce=lambda: SimpleNamespace(session="a", local_port=7777),
            forwards=SimpleNamespace(as_settings=list),
            run=serve,
            stop=lambda: done.append("stop"),
            is_between_jobs=between_jobs,
        )
        owner = SimpleNamespace(
            login=None,
            caller=SimpleNamespace(needs_login=False),
            submitted_it=submitted_it,
            leave=lambda: done.append("leave"),
            leave_queued=lambda: done.append("leave queued"),
        )
        monkeypatch.setattr(attaching, "attach", lambda *_: contextlib.nullcontext(attached))
        monkeypatch.setattr(signal_choice, "can_ask_user", lambda: typed is not NO_TERMINAL)
        keyboard.readline = readline
        choice = signal_choice.SignalChoice(run, offers_background=True)
        command = attaching.Attacher(run, owner, choice, Request("lab", no_browser=True))
        command._hand_over_or_leave = lambda port, phase: done.append("hold")
        status = command.attach(None, 7777)
        assert not signals + answers
        return status, done

    return stay


@pytest.mark.parametrize(
    ("signals", "submitted_it", "typed", "done"),
    [
        ([SIGINT], OURS, NO_TERMINAL, "stop"),
        ([SIGINT], ADOPTED, NO_TERMINAL, "leave"),
        ([SIGTERM], OURS, NO_TERMINAL, "leave"),
        ([SIGTERM], OURS, [], "leave"),
        ([SIGHUP], OURS, [], "leave"),
        ([SIGINT], ADOPTED, ["s\n"], "stop"),
        ([SIGINT], OURS, ["d\n"], "leave"),
        ([SIGINT], OURS, ["b\n"], "hold"),
        ([SIGINT], OURS, ["what?\n", " Stop\n"], "stop"),
        ([SIGINT], OURS, [""], "leave"),  # the terminal has closed
        ([SIGINT], OURS, [SIGINT], "stop"),
        ([SIGINT], OURS, [SIGHUP], "leave"),
        ([SIGINT, SIGINT], OURS, ["\n", "d\n"], "leave"),
    ],
)
def test_a_signal_stops_or_leaves_the_session(stay_attached, signals, submitted_it, typed, done):
    assert stay_attached(signals, submitted_it, typed) == (0, [done])


@pytest.mark.parametrize(
    ("typed", "done"), [("d\n", "leave queued"), ("s\n", "stop"), ("b\n", "hold")]
)
def test_between_two_jobs_it_is_the_queued_one_that_is_left(stay_attached, typed, done):
    assert stay_attached([SIGINT], typed=[typed], between_jobs=True) == (0, [done])


@pytest.mark.parametrize(("reason", "status"), [("shutdown", 0), ("preempted", 1)])
def test_enter_goes_on_until_the_session_ends(stay_attached, reason, status):
    assert stay_attached([SIGINT], typed=["\n"], reason=reason) == (status, [])


@pytest.mark.parametrize(
    ("number", "has_terminal", "is_queued", "choice"),
    [
        *((number, False, True, None) for number in (SIGINT, SIGTERM, SIGHUP)),
        (SIGTERM, True, True, None),
        (SIGHUP, True, True, Choice.DETACH),
        (SIGHUP, True, False, Choice.DETACH),
        (SIGINT, True, True, Choice.GO_ON),
        (SIGINT, True, False, None),
    ],
)
def test_before_it_is_ready_only_a_terminal_keeps_a_job_from_being_cancelled(
    run, keyboard, monkeypatch, number, has_terminal, is_queued, choice
):
    for name in ("has_a_terminal", "can_ask_user"):
        monkeypatch.setattr(signal_choice, name, lambda: has_terminal)
    keyboard.readline = lambda: "\n"

    assert signal_choice.SignalChoice(run).before_ready(Interrupt(number), is_queued) is choice


def test_a_signal_waits_until_it_is_allowed(run):
    signal.raise_signal(SIGTERM)

    with pytest.raises(Interrupt) as interrupt, run.cancellation.allowed():
        pytest.fail("the block ran")
    assert interrupt.value.number == SIGTERM


def test_under_nohup_a_hang_up_stays_ignored(run):
    signal.signal(SIGHUP, signal.SIG_IGN)

    run.catch_signals()

    assert signal.getsignal(SIGHUP) == signal.SIG_IGN
