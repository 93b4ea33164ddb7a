"""A lost tunnel comes back, unless the cluster says that its session has ended."""

import io
import shutil

import pytest

from jupyterlab_gpu.client.attach import session_tunnel
from jupyterlab_gpu.client.attach.session_tunnel import SessionTunnel
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.events import Reconnecting
from jupyterlab_gpu.client.sessions.session import Session
from jupyterlab_gpu.client.ssh.connection import Refused
from jupyterlab_gpu.client.tunnel import tunnel
from jupyterlab_gpu.client.tunnel.link import Route
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ended, to_json
from tests.client.fakes import failing, on_thread
from tests.waiting import PATIENCE, wait_for


class FakeLink:
    def __init__(self, connection):
        self.connection = connection
        self.route = Route("direct", dial=None)
        self.closed_at = None
        self.streams = []

    @property
    def alive(self):
        return not self.closed_at

    def open(self, target):
        self.streams.append(io.BytesIO())
        return self.streams[-1]

    def revives(self, seconds, cancellation):
        return False

    def tell_news_to(self, listener):
        pass

    def close(self):
        self.closed_at = 1


class Attached:
    """A tunnel to a ready session, whose link has just closed. It plays the tunnel's Routes."""

    def __init__(self, slurm, monkeypatch):
        monkeypatch.setattr(session_tunnel, "Routes", lambda *_: self)
        self.gateway_answers = True
        self.session = slurm.submit()
        slurm.start_job(self.session)
        slurm.make_ready(self.session)
        owner, self.caller = slurm.new_owner()
        node = owner.login_node()
        ready = Session(node.read(self.session.id))
        self.tunnel = SessionTunnel(node, ready, route=None)
        self.lost = self.tunnel.link
        self.lost.close()
        self.gateway_answers = False

    def find(self, connection, names):
        if not self.gateway_answers:
            raise Failure("No route is open.", evidence="direct: refused", advice="")
        return FakeLink(connection)

    def relink(self, route):
        return FakeLink(self.lost.connection) if self.gateway_answers else None

    def mend_gateway(self):
        self.gateway_answers = True

    def reconnect(self):
        with self.caller.patiently():
            return self.tunnel.reconnect()


@pytest.fixture
def attached(slurm, monkeypatch):
    return Attached(slurm, monkeypatch)


def test_a_link_that_opens_again_at_once_is_no_outage(slurm, attached):
    attached.mend_gateway()

    assert attached.reconnect() is None
    assert attached.tunnel.link is not attached.lost
    assert (attached.caller.view.of(Reconnecting), slurm.query_times) == ([], [])


def test_after_a_new_login_the_link_goes_over_the_new_connection(slurm, attached):
    attached.mend_gateway()
    attached.lost.connection.drop()

    assert attached.reconnect() is None
    assert attached.tunnel.link.connection is slurm.access.connections[-1]
    assert attached.tunnel.link.connection is not attached.lost.connection


def test_no_request_is_given_to_a_link_that_comes_back_too_late_to_be_kept(attached, monkeypatch):
    monkeypatch.setattr(tunnel, "_DOUBT_SECONDS", PATIENCE)
    old, requests = attached.lost, []

    def request():
        with attached.tunnel.stream("jupyter") as (link, _):
            return link

    def find(connection, names):
        old.closed_at = None
        requests.append(on_thread(request))
        wait_for(lambda: old.streams, "the request to try the old link")
        return FakeLink(connection)

    attached.find = find
    old.connection.drop()

    assert attached.reconnect() is None
    assert requests[0].result(PATIENCE) is attached.tunnel.link is not old
    assert old.streams[0].closed


def test_a_job_that_has_ended_is_reported_with_its_reason_and_as_no_outage(slurm, attached):
    slurm.list_job(attached.session, "PREEMPTED")

    assert attached.reconnect().ending.reason == "preempted"
    assert attached.caller.view.of(Reconnecting) == []
    assert not (slurm.folder(attached.session) / files.TOKEN).exists()


def test_the_supervisors_own_word_is_an_end_though_the_scheduler_is_silent(slurm, attached):
    slurm.go_down()
    slurm.write(attached.session, files.ENDED, to_json(Ended("shutdown")))

    assert attached.reconnect().ending.reason == "shutdown"


def test_a_failed_query_is_never_an_end(slurm, clock, attached):
    slurm.go_down()
    clock.at(100, attached.mend_gateway)

    assert attached.reconnect() is None
    assert 100 <= clock.now <= 130
    assert len(attached.caller.view.of(Reconnecting)) == 1
    assert attached.caller.view.notices == "No route is open. Still trying.\ndirect: refused"
    assert (slurm.folder(attached.session) / files.TOKEN).exists()


def test_a_record_that_cannot_be_read_is_no_end(slurm, attached):
    shutil.rmtree(slurm.folder(attached.session))

    assert attached.tunnel.session_if_ended() is None


def test_a_refused_login_is_raised_and_not_waited_out(slurm, attached):
    slurm.access.unprompted = slurm.access.prompted = failing(Refused)
    attached.lost.connection.drop()

    with pytest.raises(Refused):
        attached.tunnel.session_if_ended()


@pytest.mark.parametrize("state", ["SUSPENDED", "STOPPED"])
def test_a_suspended_job_is_called_that_and_no_route_is_blamed(slurm, clock, attached, state):
    slurm.list_job(attached.session, state)
    clock.at(100, attached.mend_gateway)

    assert attached.reconnect() is None
    assert attached.caller.view.notices.count("Job 17 is suspended") == 1
    assert "route" not in attached.caller.view.notices
