"""A mistyped environment is named while the job is queued, as far as the login node can tell."""

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for

HELD = "--scheduler-arg=--hold"


def test_a_queued_job_is_warned_of_and_still_runs_where_its_node_has_what_it_needs(rig):
    rig.on("besso", f"mkdir /tmp/work; ln -s {SOFTWARE}/jupyter /tmp/work/env", "alice")
    options = ("--dir", "/tmp/work", "--venv", "env", "--pre", "hostname >>~/ran")
    client = rig.connect("login", "-G", "A100:1", HELD, *options)

    wait_for(lambda: "The job stays queued" in client.stderr, client)
    rig.on("login", f"scontrol release {client.event('submitted')['job_id']}")

    assert "cannot find the folder /tmp/work (--dir)" in client.stderr
    assert "a virtual environment at /tmp/work/env (--venv)" in client.stderr
    assert rig.jupyter(client).evaluate("os.environ['VIRTUAL_ENV']") == "/tmp/work/env"
    assert (rig.home() / "ran").read_text() == "besso\n"
    assert client.stderr.count("cannot find") == 1


@pytest.mark.thorough
def test_submit_and_detach_warn_of_each_part_and_of_nothing_that_may_be_there(rig):
    rig.write("alice", ".profile", f"export CONDA_EXE={SOFTWARE}/conda/bin/conda\n")

    def said(verb, *options):
        ending = ("--", "true") if verb == "submit" else ("--detach",)
        done = rig.gpunb(verb, "login", HELD, *options, *ending)
        assert done.status == 0
        return done.stderr

    assert "the module jupyterlba (--module)" in said("connect", "-m", "jupyterlba")
    # On a busy machine, conda is too slow for a command that is about to return.
    waiting = rig.connect("login", HELD, "--conda", "sceince")
    wait_for(lambda: "the conda environment sceince (--conda)" in waiting.stderr, waiting)
    assert "the image /home/alice/x.sif" in said("submit", "--container", "x.sif")
    assert "cannot find" not in said("submit", "-m", "apptainer", "--conda", "science")
    unknowable = ("--pre", "module use ~/mine", "-m", "mine", "--dir", "$JOB_SCRATCH/x")
    assert "cannot find" not in said("submit", *unknowable, "--venv", "env")
    assert len(rig.jobs()) == 5
    rig.on("login", "scancel -u alice")
    waiting.finish()
    rig.gpunb("list")  # which removes their secrets
