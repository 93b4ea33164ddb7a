"""What gpunb learns of a Slurm cluster: whole nodes, uncounted GPUs, who is admitted, and traps."""

import pytest

from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from jupyterlab_gpu.client.setup.discovery import Discovery, find_profiles
from tests.client.described_cluster import NO_GRES, DescribedCluster

SLURM = SCHEDULERS["slurm"]
ONE = Gpus(None, 1)


@pytest.fixture
def cluster():
    return DescribedCluster()


def profiles(cluster, account="art", arguments=()):
    found = Discovery(SLURM, arguments, SLURM.gpu_pools(cluster, arguments), [], [], [])
    return find_profiles(found, account, "alice", cluster)


def traps(cluster, **resources):
    found = SLURM.traps(Resources(**{"gpus": ONE, **resources}), "alice", cluster)
    return {trap.name: f"{trap.meaning} {trap.advice}" for trap in found}


@pytest.mark.parametrize(
    ("settings", "is_whole"),
    [
        ({"OverSubscribe": "EXCLUSIVE"}, True),
        ({"ExclusiveTopo": "YES"}, True),
        ({"Exclusive": "NODE", "ExclusiveUser": None, "ExclusiveTopo": None}, True),  # 26.05
        ({"Exclusive": "TOPO", "ExclusiveUser": None, "ExclusiveTopo": None}, True),
        ({"Exclusive": "USER", "ExclusiveUser": None, "ExclusiveTopo": None}, False),
        ({"OverSubscribe": "YES:4"}, False),
    ],
)
def test_a_whole_node_partition_is_known_however_the_version_says_so(cluster, settings, is_whole):
    cluster.keep_only("gpu")
    cluster.change("gpu", **settings)

    assert [pool.whole_nodes for pool in SLURM.gpu_pools(cluster)] == [is_whole]
    assert ("not shared" in "".join(SLURM.fit(Resources(ONE), cluster).warnings)) == is_whole
    assert not SLURM.fit(Resources(Gpus(None, 4)), cluster).warnings
    assert ("whole-node" in traps(cluster)) == is_whole


def test_a_cluster_that_allots_only_nodes_gives_whole_ones(cluster):
    cluster.configure(SelectType="select/linear")

    assert all(pool.whole_nodes for pool in SLURM.gpu_pools(cluster))


def test_no_gpu_is_free_in_a_partition_that_starts_no_job(cluster):
    cluster.change("gpu", State="DOWN")

    assert [pool.place for pool in SLURM.gpu_pools(cluster) if not pool.free] == ["gpu"]
    assert profiles(cluster)[0].pool.place != "gpu"


def test_every_question_goes_to_the_cluster_that_the_site_names(cluster):
    arguments = ("-M", "other")
    resources = Resources(ONE, partition="funded", scheduler_args=arguments)

    profiles(cluster, arguments=arguments)
    SLURM.fit(resources, cluster)
    SLURM.refusal(resources, "alice", cluster)
    SLURM.traps(resources, "alice", cluster)
    SLURM.describe_choices(cluster, arguments)
    SLURM.uncounted_places(cluster, arguments)

    of_no_cluster = ("compgen", "show qos", "id -Gn")
    assert [q for q in cluster.asked if not any(w in q for w in ("other", *of_no_cluster))] == []


@pytest.mark.parametrize(
    ("resources", "is_dropped"),
    [
        (Resources(Gpus("A100", 2), partition="whole"), True),
        (Resources(ONE, scheduler_args=("--part", "whole")), True),
        (Resources(ONE, partition="funded"), True),
        (Resources(Gpus("A100", 1), partition="funded"), False),  # so Slurm refuses it
        (Resources(Gpus("H100", 2), partition="joneslab"), True),
        (Resources(ONE, partition="whole,grete"), False),
        (Resources(ONE, partition="mistyped"), False),
        (Resources(ONE), False),  # the site may move it to a partition that has GPUs
    ],
)
def test_no_gres_is_asked_for_where_gpus_are_not_counted_and_that_is_said(
    cluster, resources, is_dropped
):
    cluster.nodes |= {"funded": NO_GRES, "gpu": NO_GRES, "joneslab": "(null) (null) ib,h100 8 9"}
    cluster.partitions["normal"] = cluster.partitions.pop("gpu").replace("=gpu ", "=normal ")
    cluster.nodes["normal"] = NO_GRES

    fitted = SLURM.fit(resources, cluster)

    assert fitted.resources.gpus == (None if is_dropped else resources.gpus)
    assert (f"does not ask for --gpus {resources.gpus}" in "".join(fitted.warnings)) == is_dropped
    assert cluster.asked == [" ".join(SLURM.question_for_fit(resources))]


def test_a_site_with_no_gres_at_all_takes_any_request_and_names_its_partitions(cluster):
    cluster.keep_only("whole", "funded")
    cluster.nodes["funded"] = NO_GRES
    cluster.change("funded", Default="YES")

    assert SLURM.fit(Resources(Gpus("a100", 2)), cluster).resources.gpus is None
    assert SLURM.uncounted_places(cluster) == ["whole", "funded"]


def test_a_job_scripts_partition_counts_unless_an_option_names_another(cluster):
    directives = SLURM.script_options("#SBATCH -p whole\n")

    assert SLURM.fit(Resources(ONE), cluster, directives).resources.gpus is None
    assert SLURM.fit(Resources(ONE, partition="gpu"), cluster, directives).resources.gpus == ONE


@pytest.mark.parametrize(
    ("version", "rule", "account", "is_admitted"),
    [
        ("24.11.5", {"AllowAccounts": "physics"}, "smithlab", True),
        ("22.05.8", {"AllowAccounts": "physics"}, "smithlab", False),
        ("24.11.5", {"AllowAccounts": "smithlab"}, "physics", False),
        ("24.11.5", {"AllowAccounts": "Physics"}, "art", False),
        ("24.11.5", {"AllowAccounts": None, "DenyAccounts": "physics"}, "smithlab", False),
        ("24.11.5", {"AllowAccounts": None, "DenyAccounts": "physics"}, "art", True),
    ],
)
def test_a_profile_is_where_the_account_or_one_above_it_is_admitted(
    cluster, version, rule, account, is_admitted
):
    cluster.keep_only("funded")
    cluster.change("funded", **rule)
    cluster.configure(SLURM_VERSION=version)
    cluster.accounts = [account]

    assert len(profiles(cluster, account)) == is_admitted


def test_a_partition_that_slurm_refuses_gets_no_profile_unless_that_may_pass(cluster):
    cluster.keep_only("joneslab")
    assert profiles(cluster) == []  # though its trial passes, as on 24.11

    cluster.groups.append("joneslab")
    assert len(profiles(cluster)) == 1
    cluster.trial = lambda _: "Access/permission denied"
    assert profiles(cluster) == []
    cluster.trial = lambda _: "Requested node configuration is not available"
    assert "not available" in profiles(cluster)[0].doubt.reason


def test_a_site_that_wants_a_time_limit_still_gets_a_profile_after_few_trials(cluster):
    cluster.trial = lambda _: "Requested time limit is invalid (missing or exceeds some limit)"

    (profile,) = profiles(cluster, "physics")

    assert (profile.pool.place, profile.resources.cpus) == ("gpu", 16)
    assert sum("--test-only" in line for line in cluster.asked) == 9


def test_a_profile_names_a_qos_only_if_its_partition_needs_one(cluster):
    cluster.keep_only("gpu")
    assert profiles(cluster)[0].resources.qos is None

    cluster.change("gpu", AllowQos="theirs,short")
    assert profiles(cluster)[0].resources.qos == "short"
    assert SLURM.refusal(Resources(ONE), "alice", cluster).advice == "Give --qos short."


@pytest.mark.parametrize(
    ("settings", "cpus", "gibibytes"),
    [
        ({}, 16, 62),
        ({"MaxMemPerNode": None, "MaxMemPerCPU": 2048}, 16, 32),
        ({"MaxCPUsPerNode": 6}, 6, 62),
        ({"QoS": "small"}, 4, 20),
        ({"JobDefaults": "DefCpuPerGPU=8"}, None, 62),
        ({"JobDefaults": "DefCpuPerGPU=8,DefMemPerGPU=9000"}, None, None),
        ({"OverSubscribe": "EXCLUSIVE"}, None, None),
    ],
)
def test_a_profile_has_a_gpus_share_of_its_node_within_the_limits(
    cluster, settings, cpus, gibibytes
):
    cluster.keep_only("gpu")
    cluster.change("gpu", **settings)
    cluster.qos.append("small|||cpu=4|mem=20G||")

    resources = profiles(cluster)[0].resources

    assert (resources.cpus, resources.mem) == (cpus, gibibytes and gibibytes * 1024)


def test_a_share_that_slurm_refuses_is_made_smaller(cluster):
    cluster.trial = lambda line: "Requested node configuration is not available" * ("62G" in line)

    (profile,) = profiles(cluster)

    assert (profile.resources.cpus, profile.resources.mem, profile.doubt) == (12, 46 * 1024, None)


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        (Resources(ONE, partition="funded"), "admit the account art. Give --account physics."),
        (Resources(ONE, account="maths"), "no account called maths"),
        (Resources(Gpus(None, 2), qos="short"), "--gpus 2, and the QOS short allows 1"),
        (Resources(ONE, qos="short", time=3600), "--time 1h, and the QOS short allows 30m"),
        (Resources(ONE, time=2 * 86400), "--time 2d, and the partition gpu allows 1d"),
        (Resources(ONE, time=2 * 86400, qos="long"), None),
        (Resources(ONE, partition="funded,gpu"), None),
        (Resources(ONE, partition="funded", scheduler_args=("-Aphysics",)), None),
    ],
)
def test_a_job_that_would_wait_for_ever_is_known_though_its_trial_passes(cluster, resources, words):
    cluster.qos.append("long|DenyOnLimit,PartitionTimeLimit|7-00:00:00||||")

    refusal = SLURM.refusal(resources, "alice", cluster)

    assert words in f"{refusal.reason} {refusal.advice}" if words else refusal is None


def test_a_site_with_no_trap_has_none_listed(cluster):
    assert traps(cluster, cpus=4, mem=16384) == {}


@pytest.mark.parametrize(
    ("config", "name", "words"),
    [
        ({"AccountingStorageType": "(null)"}, "accounting", "forgets why"),
        (
            {"AccountingStorageType": "(null)", "SLURM_VERSION": "23.11.4"},
            "accounting",
            "InvalidAccount",
        ),
        ({"ConstrainRAMSpace": "no"}, "memory", "--mem"),
        ({"ConstrainDevices": "no"}, "devices", "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_each_trap_of_the_configuration_is_found_alone(cluster, config, name, words):
    cluster.configure(**config)

    found = traps(cluster, cpus=4, mem=16384)

    assert list(found) == [name]
    assert (name in traps(cluster, partition="grete")) == (name == "accounting")
    assert words in found[name]


def test_defaults_that_starve_a_gpu_or_take_all_memory_are_traps(cluster):
    assert "1 core and 1000M" in traps(cluster)["defaults"]
    assert "--cpus 32 --mem 125G" in traps(cluster, gpus=Gpus(None, 2))["defaults"]
    assert traps(cluster, gpus=Gpus(None, 0)) == {}

    cluster.configure(DefMemPerCPU="UNLIMITED")
    assert "all of a node's" in traps(cluster, cpus=8)["defaults"]

    cluster.configure(JobDefaults="DefCpuPerGPU=8,DefMemPerGPU=32000")
    assert traps(cluster) == {}


def test_variables_that_alter_a_request_are_named(cluster):
    cluster.variables += ["SBATCH_PARTITION", "SLURM_ACCOUNT", "SBATCH_WAIT"]  # we unset the last

    assert "sets SBATCH_PARTITION, SLURM_ACCOUNT." in traps(cluster)["variables"]
