"""Reading kills and limits from cgroups' files. tests/flows/test_out_of_memory.py has real ones."""

import pytest

from jupyterlab_gpu.job.memory_kills import MemoryKills

GIB = 2**30
UNLIMITED = 9223372036854771712


@pytest.fixture
def machine(tmp_path):
    """Makes a machine of 64 GiB from the text of /proc/self/cgroup, and the cgroups' files."""

    def make(own, files):
        files = {**files, "self/cgroup": own, "meminfo": f"MemTotal:       {64 * 2**20} kB\n"}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return MemoryKills(str(tmp_path), str(tmp_path))

    return make


def test_version_1_counts_in_the_tasks_own_cgroup_and_limits_above_it(machine):
    control = "oom_kill_disable 0\nunder_oom 0\noom_kill {}".format
    kills = machine(
        "5:devices:/other\n4:memory:/job_7/task_0\n0::/elsewhere",
        {
            "memory/job_7/memory.oom_control": control(0),
            "memory/job_7/memory.limit_in_bytes": 1000 * 2**20,
            "memory/job_7/task_0/memory.oom_control": control(2),
            "memory/job_7/task_0/memory.limit_in_bytes": UNLIMITED,
        },
    )

    assert kills.count() == 2
    assert kills.explain("It", True) == (
        "It was killed because the job ran out of memory. Its limit is 1000 MiB of RAM, "
        "for all of its processes together. Start a job with more, such as --mem 2G."
    )


def test_version_2_counts_in_the_nearest_cgroup_that_has_the_controller(machine):
    events = "low 0\nhigh 0\nmax 41\noom 3\noom_kill 1\noom_group_kill 0"
    kills = machine(
        "0::/job_7/user/task_0",
        {
            "job_7/memory.max": 20 * GIB,
            "job_7/user/memory.max": "max",
            "job_7/user/memory.events": events,
        },
    )

    assert kills.count() == 1
    assert kills.explain("It", False).endswith("such as 40 GiB.")


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        (40 * GIB, "such as --mem 57G."),
        (60 * GIB, "use less or choose a larger node."),
        ("max", "this machine ran out of memory (RAM, not the GPU's)."),
    ],
)
def test_it_never_suggests_more_than_the_node_has(machine, limit, ending):
    assert machine("0::/", {"memory.max": limit}).explain("It", True).endswith(ending)


@pytest.mark.parametrize("own", ["", "4:memory:/"])
def test_nothing_is_counted_with_no_cgroup_or_an_old_linux(machine, own):
    kills = machine(own, {"memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0"})

    assert kills.count() is None
