"""A command that fails or is cancelled ends the job that it submitted, and never another."""

from dataclasses import replace

import pytest

from jupyterlab_gpu.client.cancellation import Cancelled
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.events import Ended
from jupyterlab_gpu.client.launch import submit
from jupyterlab_gpu.client.ssh.connection import Lost
from jupyterlab_gpu.record import files
from tests.client.stand_in_cluster import REQUEST


def connect(owner, new=False):
    with owner.cleaning_up():
        return owner.await_ready(owner.start(REQUEST, new))


def fail_after_starting(owner, error):
    with owner.cleaning_up():
        owner.start(REQUEST, new=False)
        raise error


def stop_requests(slurm):
    return [path.read_text() for path in slurm.state_dir.glob(f"sessions/*/{files.STOP}")]


def test_cancellation_ends_our_job_and_not_the_one_beside_it(slurm, clock):
    theirs = slurm.submit()
    owner, caller = slurm.new_owner()
    clock.at(2, caller.cancellation.request)

    with pytest.raises(Cancelled):
        connect(owner, new=True)

    assert slurm.jobs == {"17": "PENDING", "18": "CANCELLED"}
    assert [event.reason for event in caller.view.of(Ended)] == ["stopped"]
    assert [path.parent.name for path in slurm.state_dir.rglob(files.TOKEN)] == [theirs.id]


def test_cancellation_leaves_an_adopted_job_and_says_how_to_reach_it(slurm, clock):
    theirs = slurm.submit()
    owner, caller = slurm.new_owner()
    clock.at(2, caller.cancellation.request)

    with pytest.raises(Cancelled):
        connect(owner)

    assert (slurm.jobs, stop_requests(slurm)) == ({"17": "PENDING"}, [])
    assert f"gpunb attach {theirs.id}" in caller.view.notices


def test_cancellation_before_the_submission_submits_nothing(slurm):
    owner, caller = slurm.new_owner()
    slurm.before("survey", caller.cancellation.request)

    with pytest.raises(Cancelled):
        connect(owner)

    assert slurm.jobs == {}
    assert caller.view.notices == "Cancelled. No job was submitted."


def test_cancellation_during_the_submission_is_held_until_the_job_is_known(slurm, monkeypatch):
    owner, caller = slurm.new_owner()
    new_session_id = submit.new_session_id

    def cancel_as_it_begins(request):
        caller.cancellation.request()
        return new_session_id(request)

    monkeypatch.setattr(submit, "new_session_id", cancel_as_it_begins)

    with pytest.raises(Cancelled):
        connect(owner)

    assert slurm.jobs == {"17": "CANCELLED"}


@pytest.mark.parametrize(
    ("error", "why"),
    [(Failure("No route.", advice="Ask."), "No route."), (KeyError(), "gpunb itself failed.")],
    ids=["a failure", "a bug"],
)
def test_an_error_ends_our_job_and_the_record_says_why(slurm, error, why):
    with pytest.raises(type(error)) as raised:
        fail_after_starting(slurm.new_owner()[0], error)

    assert (slurm.jobs, stop_requests(slurm)) == ({"17": "CANCELLED"}, [why])
    assert getattr(raised.value, "advice", "Ask.") == "Ask."


def test_a_failure_leaves_an_adopted_job_and_says_how_to_stop_it(slurm):
    theirs = slurm.submit()

    with pytest.raises(Failure) as failure:
        fail_after_starting(slurm.new_owner()[0], Failure("No route.", advice="Ask."))

    assert (slurm.jobs, stop_requests(slurm)) == ({"17": "PENDING"}, [])
    assert failure.value.advice.endswith(f"gpunb stop {theirs.id}")


def test_a_lost_connection_leaves_our_job_and_says_how_to_stop_it(slurm, clock):
    owner, caller = slurm.new_owner()
    session = owner.start(REQUEST, new=False)
    slurm.lose_the_network()
    clock.at(40, setattr, slurm.access, "is_up", True)  # in time for a stop, had it tried one

    with pytest.raises(Lost) as failure, owner.cleaning_up():
        owner.await_acceptance(session)

    assert (slurm.jobs, stop_requests(slurm)) == ({"17": "PENDING"}, [])
    assert failure.value.advice.endswith(f"gpunb stop {caller.session_id}")


def test_a_queued_job_is_followed_through_an_outage_of_any_length(slurm, clock):
    owner, _ = slurm.new_owner()
    session = owner.start(REQUEST, new=False)
    slurm.lose_the_network()
    clock.at(600, slurm.start_job, session)
    clock.at(600, slurm.make_ready, session)
    clock.at(3600, setattr, slurm.access, "is_up", True)

    assert owner.await_ready(session).record.ready


def test_asking_what_the_partition_counts_costs_no_call_of_its_own(slurm):
    owner, _ = slurm.new_owner()

    owner.start(REQUEST, new=True)

    (asking,) = [call for _, call in slurm.calls if "sinfo" in call]
    assert "; survey " in asking


def test_a_submission_whose_reply_is_lost_makes_one_job(slurm):
    owner, _ = slurm.new_owner()
    connection = owner.login_node().connection

    def run_and_lose_the_reply(script):
        reply = slurm.run(script)
        if b"; create " not in script:
            return reply
        connection.drop()
        raise Lost("login")

    connection.reply_to = run_and_lose_the_reply

    owner.start(REQUEST, new=True)

    assert sum("; create " in call for _, call in slurm.calls) == 2
    assert (slurm.jobs, owner.submitted_it) == ({"17": "PENDING"}, True)


def test_losing_the_race_to_an_equal_request_adopts_the_winner(slurm):
    owner, caller = slurm.new_owner()
    winners = []
    slurm.before("create", lambda: winners.append(slurm.submit()))

    with pytest.raises(Cancelled):
        fail_after_starting(owner, Cancelled())

    assert f"Found {winners[0].id}, which has the same request." in caller.view.notices
    assert (slurm.jobs, stop_requests(slurm)) == ({"17": "PENDING"}, [])


def test_an_id_that_is_taken_is_given_up_for_another(slurm, monkeypatch):
    theirs = slurm.submit()
    ids = iter([theirs.id, "lab-free"])
    monkeypatch.setattr(submit, "new_session_id", lambda request: next(ids))
    owner, _ = slurm.new_owner()

    assert owner.start(REQUEST, new=True).id == "lab-free"
    owner.stop()
    assert slurm.jobs == {"17": "PENDING", "18": "CANCELLED"}


def test_a_stop_that_the_scheduler_refuses_says_so(slurm):
    slurm.refuse_to_cancel("scancel: error: Access/permission denied\n")
    owner, caller = slurm.new_owner()

    with pytest.raises(Failure, match="Slurm has not confirmed") as failure:
        fail_after_starting(owner, Cancelled())

    assert failure.value.evidence == "scancel: error: Access/permission denied"
    assert f"gpunb stop {caller.session_id}" in failure.value.advice
    assert caller.view.of(Ended) == []


def test_a_stop_does_not_say_that_a_job_which_holds_its_node_has_ended(slurm):
    owner, caller = slurm.new_owner()
    session = owner.start(REQUEST, new=False)
    slurm.start_job(session)
    slurm.list_job(session, "COMPLETING")

    owner.stop()

    (ended,) = caller.view.of(Ended)
    assert "has not let go of job 17" in ended.message


def test_a_stop_that_fails_after_a_failure_keeps_the_first_cause(slurm):
    owner, caller = slurm.new_owner()
    slurm.before("request_stop", slurm.lose_the_network)

    with pytest.raises(Failure, match="No route") as failure:
        fail_after_starting(owner, Failure("No route.", advice="Ask."))

    assert failure.value.advice.endswith(f"still there: gpunb stop {caller.session_id}")


def test_a_stop_with_no_connection_says_that_the_job_may_be_there(slurm):
    owner, _ = slurm.new_owner()
    session = owner.start(REQUEST, new=False)
    slurm.lose_the_network()

    with pytest.raises(Lost) as failure:
        owner.stop()

    assert failure.value.advice == f"The job may still be there: gpunb stop {session.id}"


def test_a_stop_ignores_an_impatient_cancellation_and_obeys_a_later_one(slurm, clock):
    slurm.refuse_to_cancel("busy")
    owner, caller = slurm.new_owner()
    owner.start(REQUEST, new=False)
    clock.at(1, caller.cancellation.request)
    clock.at(6, caller.cancellation.request)

    with pytest.raises(Failure, match="was interrupted") as failure:
        owner.stop()

    assert 6 <= clock.now < 7
    assert "The job may still be there" in failure.value.advice


@pytest.mark.parametrize(("name", "warns"), [("EXP", True), ("other", False), (None, False)])
def test_a_second_session_of_the_same_name_is_announced_before_it_is_submitted(slurm, name, warns):
    first = slurm.new_owner()[0].start(replace(REQUEST, name="exp"), new=False)
    owner, caller = slurm.new_owner()

    owner.start(replace(REQUEST, name=name, dir="elsewhere"), new=False)

    assert len(slurm.jobs) == 2
    assert (f"gpunb open {first.id}" in caller.view.notices) == warns
