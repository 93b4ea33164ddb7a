"""Sites that differ from the usual: uncounted GPUs, closed partitions, other clusters, traps."""

import json

import pytest
import tomlkit

from tests.cluster.rig import SOFTWARE

pytestmark = pytest.mark.each_slurm


def initialised(rig, name, *arguments):
    """The table that `init` writes for a new site."""
    done = rig.gpunb("init", *arguments, "--name", name, "--yes")
    assert done.status == 0, done
    return tomlkit.parse((rig.home("dev") / ".config/gpunb/config.toml").read_text())["sites"][name]


def traps(rig, *arguments):
    """What `doctor` finds wrong, by the name of the check."""
    findings = json.loads(rig.gpunb("doctor", *arguments, "--json").stdout)
    assert {tuple(each) for each in findings} == {("result", "message", "advice", "check")}
    return {
        each["check"]: f"{each['result']}: {each['message']} {each['advice']}"
        for each in findings
        if each["result"] != "ok"
    }


def add_partition(rig, name, settings):
    rig.on("login", f"scontrol create PartitionName={name} {settings}")
    rig.undo.callback(rig.on, "login", f"scancel -p {name}; scontrol delete PartitionName={name}")


def test_a_whole_node_with_no_gres_gives_its_cards_and_a_counted_node_does_not(rig):
    client = rig.connect("login", "-p", "whole")
    counted = rig.connect("login", "-p", "grete:shared", "-G", "0")
    jupyter = rig.jupyter(client)

    status = jupyter.status()
    assert ([gpu["cuda_index"] for gpu in status["gpus"]], status["problem"]) == ([0, 1, 2], None)
    assert "Slurm counts no GPUs in the partition whole" in client.stderr
    use = f"import sys; sys.path.append('{SOFTWARE}/driver'); import workload; workload.hold(64)"
    seen = json.loads(jupyter.run(f"{use}\n%gpuinfo --json"))
    assert (len(seen["gpus"]), seen["warnings"]) == (3, [])
    assert jupyter.run("%gpuinfo --why").startswith("Nothing is wrong")
    assert rig.jupyter(counted).status()["problem"] == "This job did not ask for a GPU."


@pytest.mark.thorough
def test_at_a_site_with_no_gres_each_command_is_useful(rig):
    add_partition(rig, "gpu-a100", "Nodes=whole[1-2] OverSubscribe=EXCLUSIVE MaxTime=60")
    rig.wrap("sinfo", 'exec "$real" --partition=whole,gpu-a100 "${@/--all/--noheader}"')

    (pool,) = json.loads(rig.gpunb("gpus", "login", "--json").stdout)
    assert (pool["type"], pool["total"], pool["per_node"]) == ("a100", 2, None)
    assert "counts no GPUs in: whole" in rig.gpunb("gpus", "login").stdout
    assert "gpus" not in initialised(rig, "tacc", "login")["profiles"]["a100"]
    assert traps(rig, "tacc").keys() == {"gres", "whole-node"}
    inside = (*rig.container(f"{SOFTWARE}/jupyter"), "-G", "a100:2")
    client = rig.connect("tacc", *inside)
    jupyter = rig.jupyter(client)
    assert "does not ask for --gpus a100:2" in client.stderr
    assert "did not ask" not in str(jupyter.status()["problem"])
    assert jupyter.evaluate("os.environ['GPUNB_NODE_GPUS']").endswith("this-jobs")
    assert rig.gpunb("stop", "tacc").status == 0


@pytest.mark.thorough
def test_init_writes_the_profiles_that_slurm_then_runs(rig):
    for user in ("alice", "bob", "carol"):  # who see the two closed partitions, and no other
        text = '#!/bin/bash\nexec /run/schedulers/bin/sinfo -a "$@" | grep "funded\\|joneslab"\n'
        rig.write(user, ".local/bin/sinfo", text, 0o755)

    def partition(name, *arguments):
        profiles = initialised(rig, name, *arguments).get("profiles", {})
        return profiles["a100"]["partition"] if profiles else None

    inherits = rig.slurm_version >= (23, 2)
    assert partition("art", "login") is None
    assert partition("physics", "login", "-A", "physics") == "funded"
    assert partition("jones", "bob@login") == "joneslab"
    assert partition("smith", "carol@login") == ("funded" if inherits else None)

    share = ("--", "printenv", "SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_NODE")
    ran = rig.gpunb("shell", "smith" if inherits else "physics", "--new", *share)
    assert ran.stdout.split() == ["16", str(62 * 1024)]


@pytest.mark.thorough
def test_a_site_that_names_another_cluster_has_that_one_described(rig):
    for command in ("sinfo", "scontrol", "sbatch"):  # the login node's own cluster is down
        rig.wrap(command, '[[ $* == *--clusters=test* ]] && exec "$real" "$@"; exit 1')

    site = initialised(rig, "other", "login", "--scheduler-arg=--clusters=test")

    assert (site["scheduler_args"], site["account"]) == (["--clusters=test"], "art")
    assert "(takes a whole node)" in rig.gpunb("gpus", "other").stdout
    assert not traps(rig, "other").keys() - {"memory", "devices"}
    assert "--partition gpu: --gpus up to" in rig.connect("other", "-G", "9").failure()
    assert "Slurm did not answer" in rig.gpunb("gpus", "login").stderr


@pytest.mark.thorough
def test_doctor_finds_the_traps_that_a_site_has_and_leaves_nothing_behind(rig):
    assert traps(rig, "login").keys() - {"memory", "devices"} == {"defaults"}
    assert "failed: The partition funded" in traps(rig, "login", "-p", "funded")["request"]
    assert "only the group joneslab" in traps(rig, "login", "-p", "joneslab")["request"]
    assert "QOS short allows 1" in traps(rig, "login", "--qos", "short", "-G", "2")["request"]
    grid = ("login", "--scheduler", "gridengine", "--gres", "k40")
    assert traps(rig, *grid) == {}
    assert "Grid Engine refuses it" in traps(rig, *grid, "-p", "nope")["request"]

    rig.delay_home()
    profile = 'eval "$(ssh-agent -s)"; ulimit -n 256 -u 300; export SBATCH_QOS=normal\n'
    rig.write("alice", ".profile", profile)
    rig.undo.callback(rig.kill, "^ssh-agent")

    found = traps(rig, "login", "-c", "4", "--mem", "16G").keys() - {"memory", "devices"}
    assert found == {"agent", "open-files", "processes", "variables", "file-cache"}


@pytest.mark.thorough
def test_a_login_node_of_another_scheduler_is_refused_but_slurm_beside_one_is_used(rig):
    rig.write("alice", ".local/bin/condor_submit", "#!/bin/sh\n", 0o755)

    refused = rig.connect("solo").finish()

    assert (refused.status, "solo has HTCondor" in refused.stderr) == (2, True)
    assert rig.gpunb("gpus", "solo", "--scheduler", "none").status == 0
    assert "sbatch" in rig.gpunb("connect", "login", "--dry-run").stdout
