"""PBS is told from Torque, Grid Engine and Slurm's imitations, which share its commands."""

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.launch.plan import find_scheduler
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.sites.request import LoginSettings, Request
from tests.client.fakes import new_caller
from tests.client.stand_ins import folder_of_tools, stand_in

COMMANDS = "qsub qstat qselect pbsnodes"


@pytest.fixture
def survey(tmp_path, home, monkeypatch):
    """Surveys this computer by real bash. Each command prints `version`, and no server answers."""

    def survey(commands=COMMANDS, version="pbs_version = 23.06.06", **variables):
        tools = folder_of_tools(tmp_path / "bin")
        for command in commands.split():
            stand_in(tools / command, f"echo '{version}' >&2; exit 1")
        (conf := tmp_path / "pbs.conf").write_text("#PBS_SERVER=old\nPBS_SERVER=head.lab\nA=b\n")
        with monkeypatch.context() as patch:
            for name, value in {"PATH": tools, "PBS_CONF_FILE": conf, **variables}.items():
                patch.setenv(name, str(value))
            with SiteLogin(LoginSettings("local", None), new_caller()) as site:
                return site.login_node().survey

    return survey


@pytest.mark.parametrize(
    ("variables", "name"),
    [({}, "head.lab"), ({"PBS_SERVER": "a"}, "a"), ({"PBS_SERVER": "a", "PBS_DEFAULT": "b"}, "b")],
)
def test_the_cluster_is_named_after_its_server_without_asking_that(survey, variables, name):
    found = survey(**variables)

    assert find_scheduler(Request("lab"), found).name == "pbs"
    assert found.cluster_names["pbs"] == name


@pytest.mark.parametrize("version", ["Version: 6.1.3", "version: 2.5.13"])
def test_torque_is_refused_by_name_however_it_is_asked_for(survey, version):
    found = survey(f"{COMMANDS} msub", version, PBS_DEFAULT="head")

    for told in ({}, {"scheduler": "pbs"}, {"launch": "qsub"}):
        with pytest.raises(Failure, match="has Torque, a scheduler that gpunb cannot"):
            find_scheduler(Request("lab", **told), found)
    assert find_scheduler(Request("lab", scheduler="none"), found).name == "none"


def test_slurms_imitations_are_not_pbs(survey):
    assert survey("sbatch squeue qsub qstat pbsnodes").cluster_names.keys() == {"slurm", "none"}


def test_part_of_pbs_is_no_plain_server_and_the_refusal_says_what_it_needs(survey):
    with pytest.raises(Failure, match="a relative of PBS") as caught:
        find_scheduler(Request("lab"), survey("qsub pbsnodes"))

    assert "If it uses PBS, a login shell must have qsub, qselect, pbsnodes." in caught.value.advice
