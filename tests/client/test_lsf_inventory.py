"""What gpunb learns of an LSF cluster.

The lsf-*.txt files are what volclava printed. IBM's LSF is played by stand-in commands, whose
output follows its documentation.
"""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.lsf import Lsf, configuration
from jupyterlab_gpu.client.schedulers.options import Option
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from tests.client.recordings import RECORDED, recorded
from tests.client.stand_ins import stand_in

CONFIGURATION = recorded("lsf-configuration.txt")
CLUSTER = recorded("lsf-cluster.txt")
ONE = Gpus(None, 1)

IBMS_COMMANDS = {
    "lsid": "echo IBM Spectrum LSF Standard 10.1.0.14; echo; echo My cluster name is lavarock",
    "bparams": r"printf '\tABS_RUNLIMIT = N\n\tRESOURCE_RESERVE_PER_TASK = N\n'",
    "lsinfo": r"printf 'RESOURCE_NAME:  %s\nTYPE ORDER\n%s N/A 0 %s No No\n' "
    "mem Numeric Yes ssd Boolean No",
    "bqueues": f"cat '{RECORDED}/described-bqueues-l.txt'",
    "bmgroup": "echo GROUP_NAME HOSTS GROUP_ADMIN; echo 'gpu_nodes g1 g2 g3 ( - )'",
    "lshosts": r"printf '%s X86_64 Xeon %s 32 %s 4G Yes (ssd)\n' g1 60.0 1.0T g2 15.0 - c1 6.0 64G",
    "bhosts": f"""[ "$1" != -gpu ] || exec cat '{RECORDED}/described-bhosts-gpu.txt'
        printf '%s %s - 32 0 0 0 0 0\\n' g1 ok g2 closed_Adm g3 ok c1 ok""",
}


def volclava(command, cluster=CLUSTER):
    return Answer(0, CONFIGURATION if command == configuration.QUESTION else cluster)


@pytest.fixture
def ibms(tmp_path):
    """Runs gpunb's questions by real bash, with those commands and a site's files."""
    for name, script in IBMS_COMMANDS.items():
        stand_in(tmp_path / "bin" / name, script)
    (tmp_path / "lsf.conf").write_text(
        f'LSF_CONFDIR="{tmp_path}"\nLSB_CONFDIR={tmp_path}  # too\n#LSF_UNIT_FOR_LIMITS=KB\n'
        'LSF_UNIT_FOR_LIMITS=GB\nLSB_RESOURCE_ENFORCE="cpu memory gpu"\n'
    )
    (tmp_path / "farm/configdir").mkdir(parents=True)
    (tmp_path / "farm/configdir/lsb.resources").write_text(
        "Begin ReservationUsage\nRESOURCE METHOD\n#tmp PER_TASK\nmem PER_TASK\nEnd ReservationUsage"
    )
    variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "LSF_ENVDIR": str(tmp_path)}

    def ask(command):
        ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        return Answer(ran.returncode, ran.stdout + ran.stderr)

    return ask


def counts(pools):
    return [(p.kind, p.place, p.free, p.total, p.per_node, p.time_limit) for p in pools]


def test_the_cluster_is_named_by_its_files_and_else_by_lsid(ibms, tmp_path):
    def name():
        return ibms(("bash", "-c", f"name() {{ {configuration.CLUSTER_NAME}; }}; name")).text

    assert name() == "lavarock\n"
    (tmp_path / "lsf.shared").write_text("Begin Cluster\nClusterName\npeer\nfarm # us\nEnd Cluster")
    for file in ("lsf.cluster.farm", "lsf.cluster.farm.old"):
        (tmp_path / file).touch()
    assert name() == "farm\n"
    (tmp_path / "lsf.conf").unlink()  # as with an imitation
    assert name() == ""


def test_volclavas_set_up_is_read():
    site = configuration.read_configuration(volclava)

    assert (site.is_ibm_lsf, site.has_gpu_option, site.gpu_counter) == (
        False,
        False,
        "ngpus_physical",
    )
    assert (site.features, site.is_per_slot("mem"), site.memory_limit(2048)) == (("a100",), True, 2)


def test_ibms_set_up_is_read(ibms):
    site = configuration.read_configuration(ibms)

    assert (site.is_ibm_lsf, site.has_gpu_option, site.counters) == (True, True, ())
    assert (site.models, site.features) == (("NVIDIAA100_SXM4_80GB", "NVIDIAL40S"), ("ssd",))
    assert (site.methods, site.memory_limit(2048)) == ({"mem": "PER_TASK"}, 2)


def test_a_sites_own_resource_is_counted_in_each_queue_that_takes_batch_jobs():
    pools = Lsf().gpu_pools(volclava)

    assert counts(pools)[:2] == [("a100", "ampere", 3, 4, 4, 86400), ("a100", "gpu", 3, 4, 4, 7200)]
    assert {pool.place for pool in pools} == {"ampere", "gpu", "normal", "short"}
    assert pools[0].settings == (("partition", "ampere"), ("gpus", "a100:1"))
    assert counts(pools)[-1] == ("gpu", "short", 2, 2, 2, 60)


def test_ibms_cards_are_counted_by_model_and_a_closed_hosts_are_not_free(ibms):
    pools = Lsf().gpu_pools(ibms)

    assert counts(pools) == [
        ("NVIDIAA100_SXM4_80GB", "gpu", 1, 4, 3, 86400),
        ("NVIDIAL40S", "gpu", 1, 1, 1, 86400),
    ]
    assert Lsf().ways_to_ask(pools[1], Resources(), "alice", ibms)[0].cpus == 8


@pytest.mark.parametrize("command", ["lsid", "bparams", "lsinfo", "bqueues", "bhosts", "lshosts"])
def test_a_command_that_fails_is_no_answer_and_no_verdict(ibms, tmp_path, command):
    stand_in(tmp_path / "bin" / command, "echo LSF is down >&2; exit 255")

    with pytest.raises(Failure, match="LSF did not answer"):
        Lsf().gpu_pools(ibms)
    assert Lsf().refusal(Resources(partition="nowhere"), "alice", ibms) is None
    assert Lsf().describe_choices(ibms) == ""


@pytest.mark.parametrize(
    ("resources", "reason", "is_certain"),
    [
        (Resources(partition="staff"), "no queue staff that you may use", True),
        (Resources(scheduler_args=("-q", "inter")), "only interactive", True),
        (Resources(partition="gpu", time=7201), "at most 2h", True),
        (Resources(partition="ampere", cpus=7), "at most 6 cores", True),
        (Resources(ONE, partition="cpu"), "has 1 GPU.", False),
        (Resources(Gpus("a100", 5)), "has 5 a100s", False),
        (Resources(ONE, mem=2**20), "1024G of memory", False),
    ],
)
def test_a_request_that_no_queue_or_host_can_meet_is_found_out(resources, reason, is_certain):
    refusal = Lsf().refusal(resources, "alice", volclava)

    assert (reason in refusal.reason, refusal.is_certain) == (True, is_certain)


def test_one_queue_that_admits_a_job_is_enough():
    resources = Resources(Gpus("A100", 4), partition="short gpu", time=7200, cpus=8)

    assert Lsf().refusal(resources, "alice", volclava) is None


def test_a_job_that_would_wait_for_ever_gets_a_warning_first(ibms):
    def warnings(gpus, *directives):
        return Lsf().fit(Resources(gpus), ibms, directives).warnings

    in_gpu = Option("-q", "gpu", ("-q", "gpu"))

    assert "No host of the queue normal has 1 GPU. The job may never" in warnings(ONE)[0]
    assert warnings(Gpus("NVIDIAL40S", 2), in_gpu)
    assert not warnings(Gpus("NVIDIAA100_SXM4_80GB", 3), in_gpu)


def test_the_choices_are_in_gpunbs_words():
    lines = Lsf().describe_choices(volclava).splitlines()

    assert "--partition gpu: --gpus up to a100:4 or 2, --time 2h" in lines
    assert lines[-2:] == ["--partition cpu: no GPUs counted", "--constraint a100"]


def test_traps_are_those_that_this_request_would_meet(ibms):
    def traps(ask, **wanted):
        return [trap.name for trap in Lsf().traps(Resources(**wanted), "alice", ask)]

    shared = ("-gpu", "mode=shared")

    assert traps(volclava, gpus=ONE, partition="ampere") == [
        "devices",
        "defaults",
        "rerun",
        "memory",
    ]
    assert traps(volclava, time=60) == ["memory"]
    assert traps(ibms, gpus=ONE, partition="gpu") == ["gpu-mode", "defaults", "time"]
    assert traps(ibms, scheduler_args=shared, partition="gpu", time=60) == ["shared-gpus", "time"]


@given(st.integers(0, len(CLUSTER)), st.integers(0, 60), st.text("-09 \n:~/(x²", max_size=8))
def test_damaged_output_is_no_answer_or_gives_counts_that_make_sense(start, length, text):
    damaged = CLUSTER[:start] + text + CLUSTER[start + length :]
    try:
        pools = Lsf().gpu_pools(lambda command: volclava(command, damaged))
    except Failure as failure:
        assert failure.what == "LSF did not answer."  # noqa: PT017
        return

    assert all(0 <= pool.free <= pool.total for pool in pools)
