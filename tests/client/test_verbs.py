"""What verbs print about a session on the stand-in cluster."""

import json
import shutil
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.verbs import logs, renew
from jupyterlab_gpu.client.control.attachments import NEEDS_LOGIN, SERVING
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sessions.session import Session
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Closed, to_json
from tests.client.projects.running import run


@pytest.fixture(autouse=True)
def lab(config, monkeypatch):
    config.write_text('[sites.lab]\nhost = "login"\n')
    monkeypatch.setattr(Invocation, "catch_signals", lambda _: None)


def describe(folder, **changes):
    path = folder / files.DESCRIPTION
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("follows", [False, True])
@pytest.mark.parametrize(
    ("scheduler", "submitting", "is_shown"),
    [
        ("pbs", "17.server\n", False),
        ("pbs", "qsub: the default queue is closing\n17.server\n", True),
        ("slurm", "Submitted batch job 17\n", True),
    ],
)
def test_a_log_does_not_begin_with_a_bare_job_id(
    slurm, capsys, scheduler, submitting, is_shown, follows
):
    session = slurm.submit()
    describe(slurm.folder(session), scheduler=scheduler)
    slurm.write(session, files.LAUNCHER_LOG, submitting)
    slurm.write(session, files.LOG, "epoch 1\n")
    slurm.write(session, files.CLOSED, to_json(Closed("17")))
    node = slurm.log_in()

    logs._print_log(node, Session(node.read(session.id)), follows)

    assert capsys.readouterr().out == (submitting if is_shown else "") + "epoch 1\n"


@pytest.fixture
def renewed(slurm):
    """A session that is ready, with a next job."""
    session = slurm.submit()
    later = slurm.folder(session).with_name(f"{session.id}.2")
    shutil.copytree(slurm.folder(session), later)
    describe(later, id=later.name, previous=session.id)
    (later / files.LAUNCHER_LOG).write_text("Submitted batch job 18\n")
    slurm.write(session, f"next-{later.name}")
    slurm.start_job(session)
    slurm.make_ready(session)
    return session


def test_cancelling_a_renewal_in_an_outage_says_at_once_what_it_waits_for(
    slurm, clock, renewed, capsys
):
    slurm.go_down()
    said_early = []
    clock.at(clock.now + 1, lambda: said_early.append(capsys.readouterr().err))

    with pytest.raises(Failure, match="has not confirmed that the next job"):
        run("renew", "lab", "--cancel")

    assert "Slurm is not answering. Waiting for it to cancel job 18" in said_early[0]


@pytest.mark.parametrize(
    ("phase", "is_that_session", "advises"),
    [(SERVING, True, False), (NEEDS_LOGIN, True, True), (SERVING, False, True)],
)
def test_renew_says_how_to_attach_unless_this_computer_is_attached(
    slurm, monkeypatch, capsys, phase, is_that_session, advises
):
    session = slurm.submit()
    slurm.start_job(session)
    slurm.make_ready(session)
    attached = SimpleNamespace(session=session.id if is_that_session else "other", phase=phase)
    monkeypatch.setattr(renew, "attachments", lambda: [attached])

    run("renew", "lab")

    said = capsys.readouterr().out
    assert ("To attach: gpunb attach" in said) == advises
    assert ("This computer is attached" in said) != advises
