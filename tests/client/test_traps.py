"""What a login node's commands and limits tell: schedulers that gpunb does not know, and traps."""

from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.launch.plan import find_scheduler
from jupyterlab_gpu.client.schedulers import PLAIN, SCHEDULERS
from jupyterlab_gpu.client.setup.traps import traps_of_login_node
from jupyterlab_gpu.client.sites.request import Request

USUAL = {
    "profile_seconds": "1",
    "open_files": "4096",
    "processes": "unlimited",
    "address_space": "unlimited",
    "file_system": "nfs4 rw,vers=4.1,lookupcache=pos",
    "records": "30",
}


def survey(sign=None, **clusters):
    names = {"none": "login", **clusters}
    return SimpleNamespace(
        host="login",
        state_dir="/s",
        cluster_names=names,
        other_scheduler_command=sign,
        lookalikes={},
    )


@pytest.mark.parametrize(
    ("machine", "name"),
    [
        (survey("condor_submit"), "HTCondor"),
        (survey("flux"), "Flux"),
        (survey("flux", slurm=""), "Flux"),  # with its wrappers that imitate Slurm's commands
        (survey("bsub"), "a relative of LSF"),
        (survey("qsub"), "a relative of PBS or Grid Engine"),
    ],
)
def test_another_scheduler_is_refused_by_name_with_the_way_out(machine, name):
    with pytest.raises(Failure, match=f"login has {name}") as refusal:
        find_scheduler(Request("site"), machine)

    assert "--scheduler none" in refusal.value.advice
    assert find_scheduler(Request("site", scheduler="none"), machine) is PLAIN
    (trap,) = traps_of_login_node(USUAL, machine, PLAIN)
    assert name in trap.meaning


def test_another_schedulers_tools_do_not_hide_one_that_gpunb_knows():
    assert find_scheduler(Request("site"), survey("flux", slurm="test")).name == "slurm"
    with pytest.raises(Failure, match="Grid Engine is installed"):
        find_scheduler(Request("site"), survey("qsub", gridengine=""))


@pytest.mark.parametrize(
    ("facts", "names"),
    [
        ({}, []),
        (dict.fromkeys(USUAL, ""), []),
        ({"new_agent": "yes"}, ["agent"]),
        ({"profile_seconds": "12"}, ["profile"]),
        ({"open_files": "256"}, ["open-files"]),
        ({"processes": "150"}, ["processes"]),
        ({"address_space": "8388608"}, ["addresses"]),
        ({"file_system": "nfs rw,vers=3"}, ["file-cache"]),
        ({"file_system": "fuseblk rw"}, []),
        ({"records": "3000"}, ["records"]),
    ],
)
def test_each_trap_of_a_login_node_is_found_alone(facts, names):
    found = traps_of_login_node(USUAL | facts, survey(slurm="test"), SCHEDULERS["slurm"])

    assert [trap.name for trap in found] == names
