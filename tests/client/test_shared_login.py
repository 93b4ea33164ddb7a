"""One process serves two sessions over one login, each from a thread of its own."""

import os
import threading
from contextlib import closing
from functools import partial

import pytest

from jupyterlab_gpu.client.attach.attached_session import attach
from jupyterlab_gpu.client.attach.session_control import SessionControl
from jupyterlab_gpu.client.cancellation import Cancelled
from jupyterlab_gpu.client.events import Ended, Ready
from jupyterlab_gpu.client.launch.owner import SessionOwner
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.schedulers.queue import State
from jupyterlab_gpu.client.sessions.find import observe_one
from jupyterlab_gpu.client.sessions.stop import stop
from jupyterlab_gpu.client.sites.definition import LOCAL
from jupyterlab_gpu.client.sites.site import Site
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.snapshot import LauncherState
from tests.client.fakes import new_caller, on_thread
from tests.cluster.jupyter import Jupyter
from tests.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


class Served:
    """A thread that starts a session, and serves it until that ends or is cancelled."""

    def __init__(self, site, name):
        self.caller = new_caller()
        self.site = site.share(self.caller)
        self.outcome = on_thread(self._serve, Site(LOCAL, flags={"name": name}).request())

    def ready(self):
        wait_for(lambda: self.caller.view.of(Ready) or self.outcome.done(), "Jupyter")
        assert not self.outcome.done(), self.outcome.exception()
        return self.caller.view.of(Ready)[0]

    def _serve(self, request):
        owner = SessionOwner(self.site)
        get = partial(owner.start, request, new=False)
        with (
            closing(SessionControl(owner.login, owner.caller)) as control,
            attach(owner, get, request, request.port, control) as it,
        ):
            it.announce()
            return it.run()


@pytest.fixture
def site(home, monkeypatch):
    """A login to `local`. Every session is stopped at the end, whatever the test has done."""
    for name in set(os.environ) - {"HOME", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.chdir(home)
    with SiteLogin(Site(LOCAL).login(None, None), new_caller()) as site:
        yield site
        for secret in home.glob(f".gpunb/sessions/*/{files.TOKEN}"):
            stop(site.login_node(), secret.parent.name)


def answers(ready):
    return Jupyter(ready.url).request("GET", "api/status").status_code == 200


def test_two_sessions_are_served_cancelled_and_stopped_apart(site, home):
    threads_before = set(threading.enumerate())
    first, second = Served(site, "first"), Served(site, "second")
    one, two = first.ready(), second.ready()
    node = site.login_node()

    assert (
        first.site.login_node().connection is second.site.login_node().connection is node.connection
    )
    assert one.local_port != two.local_port
    assert (answers(one), answers(two)) == (True, True)

    first.caller.cancellation.request()

    assert isinstance(first.outcome.exception(PATIENCE), Cancelled)
    assert observe_one(node, node.read(one.session)).state is State.RUNNING
    assert answers(two)
    assert not second.outcome.done()

    stop(node, two.session)

    assert second.outcome.result(PATIENCE).reason == "stopped"
    assert [ended.session for ended in second.caller.view.of(Ended)] == [two.session]
    assert first.caller.view.of(Ended) == []

    stopped = stop(node, one.session)

    assert stopped.record.launcher_state is not LauncherState.ALIVE
    assert [path for name in files.SECRETS for path in home.rglob(name)] == []
    # Each open port, link and stream has a thread.
    wait_for(lambda: set(threading.enumerate()) <= threads_before, threading.enumerate)
