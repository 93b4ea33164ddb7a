"""A fake clock, and fakes for the client's seams: View, Prompter, Connection and Access."""

import contextlib
import heapq
import itertools
import sys
import time
from concurrent.futures import Future
from types import SimpleNamespace

from jupyterlab_gpu.client import cancellation
from jupyterlab_gpu.client.cancellation import NEVER, Cancellation
from jupyterlab_gpu.client.events import Notice
from jupyterlab_gpu.client.remote.caller import Caller
from jupyterlab_gpu.client.ssh.connection import Access, Connection, Lost, Output
from jupyterlab_gpu.client.threads import in_background


class Clock:
    """Replaces the client's `time`, for tests with one thread. Only waiting makes time pass."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        self.limit = 4 * 3600  # fails a test that would wait for ever
        self._plans = []
        self._order = itertools.count()
        fake = SimpleNamespace(monotonic=lambda: 1000 + self.now, sleep=self.sleep, time=time.time)
        for name, module in list(sys.modules.items()):
            if name.startswith("jupyterlab_gpu.client.") and vars(module).get("time") is time:
                monkeypatch.setattr(module, "time", fake)
        monkeypatch.setattr(cancellation, "wait", self._wait)

    def at(self, seconds, action, *arguments):
        """Calls `action` when the clock reaches that time."""
        heapq.heappush(self._plans, (seconds, next(self._order), action, arguments))

    def sleep(self, seconds):
        end = self.now + seconds
        while self._plans and self._plans[0][0] <= end:
            when, _, action, arguments = heapq.heappop(self._plans)
            self.now = max(self.now, when)
            action(*arguments)
        self.now = end
        assert self.now < self.limit, "it is still waiting"

    def sleep_until_something_happens(self, seconds):
        self.sleep(max(0, min([seconds, *(plan[0] - self.now for plan in self._plans)])))

    def _wait(self, futures, seconds):
        if not any(future.done() for future in futures):
            self.sleep(seconds)
        return SimpleNamespace(done={future for future in futures if future.done()})


class RecordingView:
    def __init__(self):
        self.events = []

    def show(self, event):
        self.events.append(event)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.of(Notice))


def new_caller(user=None):
    return Caller(RecordingView(), user or User(), Cancellation())


class User:
    """A Prompter. `retries` are the answers to "try again?", after which the answer is no."""

    def __init__(self, attended=True, has_ctrl_c=True, retries=()):
        self.attended = attended
        self.has_ctrl_c = has_ctrl_c
        self.retries = list(retries)
        self.asked_to_retry = []

    def ask_to_retry(self, failure):
        self.asked_to_retry.append(failure)
        return bool(self.retries) and self.retries.pop(0)

    def is_attended(self):
        return self.attended

    def has_terminal(self):
        return self.attended

    def can_be_abandoned(self):
        return self.has_ctrl_c


class FakeConnection(Connection):
    """It answers until it is told to go silent or to drop."""

    host = "login"

    def __init__(self):
        self.scripts = []
        self.is_closed = False  # by the client
        self.answer()

    def answer(self):
        self._settle(True)

    def drop(self):
        self._settle(False)

    def go_silent(self):
        self._answer = Future()

    def run(self, script, timeout, cancellation=NEVER):
        cancellation.check()
        if script:  # the client warms a new connection up with an empty one
            self.scripts.append(script)
        if not (self._answer.done() and self._answer.result()):
            raise Lost(self.host)
        return self.reply_to(script)

    def reply_to(self, script):
        return Output(0, script.decode(), "")

    def probe(self):
        return contextlib.nullcontext(self._answer)

    def shell(self):
        raise NotImplementedError

    def dial(self, host, port):
        raise ConnectionRefusedError

    def forwarding_refusal(self):
        return None

    def close(self):
        self.is_closed = True
        self.drop()

    def _settle(self, answer):
        if not hasattr(self, "_answer") or self._answer.done():
            self._answer = Future()
        self._answer.set_result(answer)


class FakeAccess(Access):
    """A login calls `unprompted` or `prompted` first, which may raise or block."""

    def __init__(self, clock=None, connect=FakeConnection):
        self.unprompted = self.prompted = lambda: None
        self.is_up = True
        self.attempts = []  # (when, "unprompted" or "prompted")
        self.connections = []
        self._clock = clock
        self._connect = connect

    def log_in(self, prompter):
        kind = "prompted" if prompter else "unprompted"
        self.attempts.append((self._clock and self._clock.now, kind))
        getattr(self, kind)()
        self.connections.append(self._connect())
        return self.connections[-1]

    def is_reachable(self):
        if not self.is_up:
            self._clock.sleep(2)
        return self.is_up

    @property
    def later_logins(self):
        """The kind of each attempt after the first."""
        return [kind for _, kind in self.attempts[1:]]


def failing(kind, times=None):
    """A function that raises that kind of Failure: always, or on its first few calls."""
    calls = itertools.count()

    def fail():
        if times is None or next(calls) < times:
            raise kind("Could not log in.", evidence="the server's words", advice="Try ssh.")

    return fail


def on_thread(work, *arguments):
    """Starts `work`, whose errors are left for the test to find in the future."""
    return in_background(work, *arguments, expect=(Exception,))
