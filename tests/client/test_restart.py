"""The command that is offered after an ending asks for just what the ended session had."""

import json
import shlex
from dataclasses import replace

import pytest

from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.main import gpunb
from jupyterlab_gpu.client.launch.plan import make_plan
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.resources import Resources
from jupyterlab_gpu.client.sessions.find import whole_session
from jupyterlab_gpu.client.sessions.restart import what_next
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.sites.restart import restart_command
from jupyterlab_gpu.record.contents import FORMAT, Description
from tests.client.stand_in_cluster import REQUEST

LAB = """
[sites.lab]
host = "nowhere.invalid"
scheduler = "slurm"
gres = "gpu:v100:2"
conda = "base"
time = "8h"
idle_timeout = "1h"
[sites.lab.profiles.big]
gpus = "A100:4"
mem = "200G"
modules = ["cuda/12"]
"""
ANOTHER_LAB = '[sites.lab]\nhost = "nowhere.invalid"\npartition = "cpu"\nvenv = "~/other"\n'


@pytest.fixture
def described(monkeypatch):
    """The record that a `connect` command would write."""

    def describe(line):
        sites, command = [], gpunb.get_command(None, "connect")
        monkeypatch.setattr(command, "callback", lambda site, **_: sites.append(site))
        gpunb.main(shlex.split(line)[1:], standalone_mode=False, obj=Invocation())
        asked = sites[0].request()
        request = make_plan(asked, None).request
        return Description(
            format=FORMAT,
            profile=request.profile,
            scheduler=request.scheduler,
            request=json.loads(json.dumps(request.identity())),
            fingerprint=request.fingerprint(),
            first_port=request.port,
            idle_timeout=request.idle_timeout,
            cluster="test",
            created=1,
        )

    return describe


def hint(description):
    return restart_command(LoginSettings("lab", "h"), description, detected=None)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--big",
        "--big --mem 1500M --module ''",
        "-G 0 --conda '' --idle-timeout off --time ''",
        "-G A100:1 --gres lscratch:10 -t 1d2h3m -c 8 --port 9000 --name 'my café'",
        "--launch srun --scheduler-arg=--nice=5 --scheduler-arg=-x --scheduler-arg 'a b'",
        "--container '~/x.sif' --bind /data --bind '$SCRATCH' --pre 'echo \"$(date)\"' --dir p",
    ],
)
@pytest.mark.parametrize("computer", [LAB, ANOTHER_LAB], ids=["the same", "another"])
def test_the_command_makes_the_same_request_on_any_computer(config, described, options, computer):
    config.write_text(LAB)
    first = described(f"gpunb connect lab {options}")
    config.write_text(computer)

    again = described(hint(first))

    assert again._replace(profile=None) == first._replace(profile=None)


def test_what_the_site_and_the_profile_say_is_not_spelt_out(config, described):
    config.write_text(LAB)

    said = hint(described("gpunb connect lab --big -t 90m"))

    assert said == "gpunb connect lab --big --time 1h30m"


@pytest.mark.parametrize(
    ("kind", "work", "expected"),
    [
        ("shell", (), "gpunb shell lab --new --big"),
        ("batch", ("--", "python", "a b"), "gpunb submit lab --big -- python 'a b'"),
        ("batch", (), "gpunb submit lab --big -- COMMAND"),  # of the first release
    ],
)
def test_each_kind_of_session_has_its_verb(config, described, kind, work, expected):
    config.write_text(LAB)
    first = described("gpunb connect lab --big")

    assert hint(first._replace(request={**first.request, "kind": kind}, work=work)) == expected


@pytest.mark.parametrize(("kind", "offers_renewal"), [(None, True), ("shell", False)])
def test_after_the_time_limit_it_offers_more_time_and_drops_a_dependency_that_was_met(
    slurm, config, kind, offers_renewal
):
    resources = Resources(time=3600, scheduler_args=("--dependency=afterok:5", "--nice"))
    owner, _ = slurm.new_owner()
    session = owner.start(replace(REQUEST, kind=kind, resources=resources), new=True)
    slurm.start_job(session)
    slurm.list_job(session, "TIMEOUT")
    node = owner.login_node()

    said = what_next(node, whole_session(node, session.id))

    assert "Ask for longer with --time" in said
    assert "--time 1h --scheduler-arg=--nice" in said
    assert "dependency" not in said
    assert said.endswith(f"gpunb renew {session.id}") == offers_renewal


@pytest.mark.parametrize(
    ("scheduler", "given", "kept"),
    [
        ("slurm", "-d afterok:5 --nice", "--nice"),
        ("slurm", "-J a --dependency=afterok:5,singleton", "-J a --dependency=singleton"),
        ("slurm", "-vG2", "-vG2"),
        ("lsf", "-w done(5) -P a", "-P a"),
        ("lsf", "-P a", "-P a"),
    ],
)
def test_only_a_dependency_on_other_jobs_is_dropped(scheduler, given, kept):
    assert SCHEDULERS[scheduler].arguments_for_next_job((*given.split(),)) == (*kept.split(),)
