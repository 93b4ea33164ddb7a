"""Whatever a record's files hold, the user gets a clear message and can stop the job."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sessions.choose import choose, choose_live
from jupyterlab_gpu.client.sessions.past import recent_sessions
from jupyterlab_gpu.client.sessions.stop import stop
from jupyterlab_gpu.client.sites import settings
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Closed, Description, Ended, Ready, Started
from jupyterlab_gpu.record.typed_json import from_fields, read_json
from tests.client.stand_in_cluster import REQUEST

TYPES = {
    files.DESCRIPTION: Description,
    files.STARTED: Started,
    files.READY: Ready,
    files.ENDED: Ended,
    files.CLOSED: Closed,
}


def wrong_types(kind):
    return json.dumps({name: [{"a": 1}] for name in kind._fields})


@pytest.fixture
def ready(slurm):
    session = slurm.submit()
    slurm.start_job(session)
    slurm.make_ready(session)
    return session


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("damage", ["", "{}", wrong_types], ids=["empty", "bare", "wrong types"])
def test_it_is_listed_and_stopped(slurm, ready, name, damage):
    slurm.write(ready, name, damage(TYPES[name]) if callable(damage) else damage)
    node = slurm.log_in()

    assert [session.state.value != "ended" for session in recent_sessions(node)] == [True]
    stop(node, choose(node, "stop", None, None, damaged_too=True).id)

    assert slurm.jobs == {"17": "CANCELLED"}
    assert not any((slurm.folder(ready) / name).exists() for name in files.SECRETS)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (files.READY, lambda text: ""),
        (files.READY, lambda text: "{}"),
        (files.READY, lambda text: text.replace("7778", '"7778"')),
        (files.READY, lambda text: text.replace("7778", "9" * 400)),
        (files.READY, lambda text: text.replace("besso", "")),
        (files.KEY, lambda text: text[:-40]),
        (files.KEY, lambda text: text[: text.index("-----BEGIN CERT")]),
        (files.TOKEN, lambda text: text[:-1]),
        (files.TOKEN, lambda text: ""),
    ],
)
def test_a_file_that_leads_to_the_session_is_named_and_never_waited_for(slurm, ready, name, damage):
    assert choose_live(slurm.log_in(), "attach", None, None).id == ready.id
    slurm.write(ready, name, damage((slurm.folder(ready) / name).read_text()))
    owner = slurm.new_owner()[0]

    with pytest.raises(Failure, match=f"/{name} is damaged"):
        choose_live(slurm.log_in(), "attach", None, None)
    with pytest.raises(Failure, match=f"/{name} is damaged") as failure:
        owner.await_ready(owner.start(REQUEST, new=False))

    assert f"gpunb stop lab {ready.id}" in failure.value.advice.replace(" --host login", "")
    assert slurm.jobs == {"17": "RUNNING"}


def test_a_record_that_is_damaged_during_the_wait_is_named_and_its_job_cancelled(slurm, clock):
    owner = slurm.new_owner()[0]
    session = owner.start(REQUEST, new=True)
    clock.at(20, slurm.write, session, files.DESCRIPTION, "{}")

    with pytest.raises(Failure, match=r"session\.json is damaged"), owner.cleaning_up():
        owner.await_ready(session)

    assert slurm.jobs == {"17": "CANCELLED"}


def test_a_damaged_description_is_met_with_the_command_that_stops_its_job(slurm, ready):
    slurm.write(ready, files.DESCRIPTION, "")

    with pytest.raises(Failure, match=r"session\.json is damaged") as failure:
        choose_live(slurm.log_in(), "attach", None, None)

    assert "gpunb stop lab" in failure.value.advice


def test_a_damaged_record_is_not_closed_while_its_scheduler_is_down(slurm, ready):
    slurm.write(ready, files.DESCRIPTION, "")
    slurm.go_down()

    with pytest.raises(Failure, match="has not confirmed"):
        stop(slurm.log_in(), ready.id)

    assert not (slurm.folder(ready) / files.CLOSED).exists()


def test_a_record_in_a_newer_format_is_left_to_the_gpunb_that_knows_it(slurm, ready):
    slurm.write(ready, files.DESCRIPTION, '{"format": 2, "scheduler": {"name": "slurm"}}')

    with pytest.raises(Failure, match="needs a newer gpunb"):
        choose(slurm.log_in(), "stop", None, None, damaged_too=True)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(VALUES)
def test_a_field_has_its_type_or_its_default(value):
    started = from_fields(Started, dict.fromkeys(Started._fields, value))

    assert started.job_id is None or type(started.job_id) is str
    assert type(started.at) in (int, float)
    assert abs(started.at) < 1e15


def test_sound_fields_are_kept_beside_a_damaged_one():
    text = '{"gateway_hosts": ["a"], "gateway_port": 1, "targets": "exec", "at": 5, "new": 1}'

    assert read_json(Ready, text) == Ready(["a"], 1, at=5)


@pytest.mark.parametrize("digits", [12, 400, 5000])
def test_a_huge_number_in_an_option_or_a_key_is_refused_with_advice(digits):
    huge = "9" * digits
    durations = [f"{huge}h", f"{huge}-00:00:00", f"{huge}:00:00"]
    values = dict.fromkeys(("time", "idle_timeout", "share_login"), durations)
    values |= dict.fromkeys(("cpus", "port", "forwards", "devices"), (huge, 10**digits))
    values |= {"mem": [f"{huge}G"], "gpus": [huge, f"A100:{huge}"]}

    for key in values:
        for value in values[key]:
            with pytest.raises(ValueError, match=r"^(Give|Write) "):
                settings.ALL[key].check(value)


@pytest.mark.parametrize("value", ["9" * 5000, "0x" + "f" * 5000], ids=["decimal", "hexadecimal"])
def test_a_huge_number_in_the_config_file_is_bad_input(offline, config, value):
    config.write_text(f"[sites.lab]\ncpus = {value}\n")

    done = offline("sites")

    assert (done.returncode, str(config) in done.stderr) == (2, True)
