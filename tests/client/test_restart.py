"""The command that is offered after an ending asks for just what the ended session had."""

import json
import shlex

import pytest

from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.main import gpunb
from jupyterlab_gpu.client.launch.plan import make_plan
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.sites.restart import restart_command
from jupyterlab_gpu.record.contents import FORMAT, Description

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
