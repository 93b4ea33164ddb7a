"""What `gpus`, `init` and `doctor` learn from PBS, on output recorded from OpenPBS 23.06.

besso has four A100, of which a job holds three. kaiju1 has two k20, and is tied to the queue `old`.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import BAD_INPUT, Failure
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from tests.client.recordings import recorded

PBS = SCHEDULERS["pbs"]
FILES = {"pbsnodes": "pbsnodes.txt", "-Q": "pbs-queues.txt", "-B": "pbs-server.txt"}
TEXTS = {word: recorded(name) for word, name in FILES.items()}
ONE = Gpus(None, 1)


def cluster(*changes, groups="alice", qselect=""):
    """An `ask` for the recorded cluster, with each (old, new) replaced in what it prints."""

    def ask(command):
        if command[0] in ("id", "qselect"):
            return Answer(0, groups if command[0] == "id" else qselect)
        text = next(text for word, text in TEXTS.items() if word in command)
        for old, new in changes:
            text = text.replace(old, new)
        return Answer(0, text)

    return ask


def down(command):
    return Answer(255, "Connection refused\nqstat: cannot connect to server login (errno=15010)")


def pools(ask):
    return {(pool.kind, pool.place): pool for pool in PBS.gpu_pools(ask)}


def test_each_queue_has_the_nodes_that_its_jobs_can_reach():
    found = {key: (p.free, p.total, p.time_limit) for key, p in pools(cluster()).items()}

    assert found == {
        ("A100", "big"): (1, 4, 48 * 3600),  # by Qlist
        ("A100", "gpu"): (1, 4, 4 * 3600),
        ("A100", "lab"): (1, 4, None),
        ("A100", "outer"): (0, 4, None),  # it routes to a stopped queue
        ("A100", "route"): (1, 4, None),  # counted once, though both destinations have the node
        ("A100", "workq"): (1, 4, None),
        ("k20", "old"): (2, 2, None),
    }


def test_a_pool_says_how_to_ask_for_it():
    found = pools(cluster())
    usual = found["A100", "workq"]

    assert dict(usual.settings) == {"partition": "workq", "gpus": "A100:1"}
    assert (usual.is_default_place, usual.cpus_each, usual.memory_each) == (True, 4, 16384)
    assert [key for key, pool in found.items() if pool.whole_nodes] == [("A100", "big")]


@pytest.mark.parametrize("state", ["offline", "state-unknown,down", "job-exclusive", "job-busy"])
def test_a_node_that_takes_no_job_has_no_free_gpu(state):
    pool = pools(cluster(("state = free", f"state = {state}")))["k20", "old"]

    assert (pool.free, pool.total) == (0, 2)


def test_nodes_that_name_no_model_are_asked_for_by_number():
    pool = pools(cluster(("gpu_model", "rack")))["gpu", "workq"]

    assert dict(pool.settings) == {"partition": "workq", "gpus": "1"}


def test_routes_that_form_a_loop_end():
    looping = cluster(("route_destinations = inner", "route_destinations = outer,gpu,far@away"))

    assert pools(looping)["A100", "outer"].time_limit == 4 * 3600


@pytest.mark.parametrize(
    ("changes", "typed", "label"),
    [
        ([], "a100", "gpu_model=A100"),
        ([("gpu_model = A100", "gpu_type = a100,a100_80gb")], "a100_80gb", "gpu_type=a100_80gb"),
        ([("gpu_model = A100", "gpu_cap = sm_35")], "SM_35", "gpu_cap=sm_35"),
    ],
)
def test_a_type_is_put_in_the_sites_own_words(changes, typed, label):
    asked, ask = Resources(gpus=Gpus(typed, 2), constraint="rack=7"), cluster(*changes)

    pbs = PBS.at_site(ask, asked)

    assert f"select=1:ngpus=2:{label}:rack=7" in pbs.submit_command(asked, "qsub", "a")
    # The record keeps the type in --gpus, where a renewal's other type replaces it.
    assert pbs.fit(asked, ask) == (asked, ())


def test_a_type_that_no_node_has_is_refused_with_those_that_there_are():
    with pytest.raises(Failure, match="the GPU h100") as failure:
        PBS.at_site(cluster(), Resources(gpus=Gpus("h100", 1)))

    assert (failure.value.status, failure.value.advice) == (
        BAD_INPUT,
        "Give the type A100 or k20.",
    )


def test_where_pbs_counts_no_gpus_only_the_usual_one_is_left_out_and_the_user_is_told():
    ask = cluster(qselect="qselect: Unknown resource Resource_List.ngpus")
    several = Resources(gpus=Gpus(None, 2))

    resources, (warning,) = PBS.fit(Resources(gpus=ONE), ask)

    assert (resources.gpus, "counts no GPUs" in warning) == (None, True)
    assert PBS.fit(several, ask) == (several, ())
    assert "workq" in PBS.uncounted_places(ask)
    assert PBS.uncounted_places(cluster()) == []


@pytest.mark.parametrize(
    ("asked", "words", "is_certain"),
    [
        ({"partition": "nope"}, "no queue called nope", True),
        ({"partition": "gpu", "scheduler_args": ("-q", "nope")}, "no queue called nope", True),
        ({"partition": "inner"}, "only from another queue", True),
        ({"partition": "lab"}, "none of your groups", True),
        ({"partition": "gpu", "time": 5 * 3600}, "at most --time 4h", False),
        ({"partition": "cpu"}, "at most --gpus 0", False),
        ({"partition": "big"}, "at least --gpus 2", False),
        ({"partition": "outer", "cpus": 8}, "inner allows at most --cpus 4", False),
        ({"partition": "outer"}, "inner is stopped", False),
        ({"gpus": Gpus(None, 5)}, "allows --gpus 4", False),
        ({"mem": 65 * 1024}, "allows --mem 64G", False),
        ({"gpus": None, "scheduler_args": ("-lselect=2:ngpus=1:ncpus=17",)}, "--cpus 16", False),
        ({"gpus": Gpus("K20", 1)}, "no node with a GPU and gpu_model=k20", False),
        ({"constraint": "gpu_model=k20"}, "no node with a GPU and gpu_model=k20", False),
    ],
)
def test_what_would_be_rejected_or_never_run_is_found_without_submitting(asked, words, is_certain):
    refusal = PBS.refusal(Resources(**{"gpus": ONE, **asked}), "alice", cluster())

    assert (words in refusal.reason, refusal.is_certain) == (True, is_certain), refusal


@pytest.mark.parametrize(
    "asked",
    [
        {"gpus": Gpus(None, 4), "cpus": 16, "mem": 64 * 1024},
        {"partition": "route", "time": 5 * 3600},  # too long for its first destination
        {"partition": "gpu@elsewhere"},
        {"partition": "lab"},
        {"partition": "cpu", "gpus": Gpus(None, 0)},
        {"gres": "scratch_local=20gb"},
    ],
)
def test_what_can_run_is_not_refused(asked):
    ask = cluster(groups="alice joneslab")

    assert PBS.refusal(Resources(**{"gpus": ONE, **asked}), "alice", ask) is None


def test_the_first_entry_of_an_access_list_that_names_the_user_decides():
    refusal = PBS.refusal(Resources(partition="outer"), "bob", cluster())

    assert refusal.reason == "The queue inner does not admit bob."


def test_a_profile_gets_the_largest_share_of_a_node_that_its_queue_admits():
    ask = cluster(("resources_default.walltime = 01:00:00", "resources_max.ncpus = 3"))
    least = Resources(gpus=ONE, partition="gpu")

    ways = PBS.ways_to_ask(pools(ask)["A100", "gpu"], least, "alice", ask)
    admitted = next(way for way in ways if not PBS.refusal(way, "alice", ask))

    assert (admitted.cpus, admitted.mem, ways[-1]) == (2, 8192, least)


@pytest.mark.parametrize(
    ("asked", "changes", "names"),
    [
        ({}, [], ["defaults"]),
        ({"cpus": 4}, [], []),
        ({}, [("default_chunk.ncpus = 1", "default_chunk.ncpus = 8")], []),
        ({"partition": "big"}, [], ["whole-node"]),
        ({"cpus": 4}, [("job_history_enable = True", "flatuid = True")], ["accounting"]),
    ],
)
def test_traps_are_those_that_this_request_would_meet(asked, changes, names):
    traps = PBS.traps(Resources(gpus=ONE, **asked), "alice", cluster(*changes))

    assert [trap.name for trap in traps] == names


def test_a_server_that_is_down_is_not_a_cluster_with_no_gpus():
    usual = Resources(gpus=ONE)

    with pytest.raises(Failure, match="PBS did not answer"):
        PBS.gpu_pools(down)
    assert PBS.fit(usual, down) == (usual, ())
    assert PBS.at_site(down, Resources(gpus=Gpus("A100", 1))) is PBS
    # These only add to the words with which qsub rejected a job.
    assert (PBS.broken_rule(usual, "alice", down), PBS.describe_choices(down)) == (None, "")


LINES = sorted({line for text in TEXTS.values() for line in text.splitlines() if " = " in line})


@given(st.lists(st.tuples(st.sampled_from(LINES), st.text(max_size=24)), max_size=6))
def test_any_values_give_counts_that_make_sense(damage):
    ask = cluster(*((line, f"{line.partition(' = ')[0]} = {text}") for line, text in damage))
    usual = Resources(gpus=ONE)

    assert all(0 <= pool.free <= pool.total > 0 for pool in PBS.gpu_pools(ask))
    assert all(trap.advice for trap in PBS.traps(usual, "alice", ask))
    assert not (refusal := PBS.refusal(usual, "alice", ask)) or refusal.advice


def test_more_of_a_type_than_any_node_has_is_warned_of_as_pbs_would_only_wait():
    def warnings(number, ask):
        return PBS.fit(Resources(gpus=Gpus("k20", number), partition="old"), ask).warnings

    (warning,) = warnings(3, cluster())

    assert warning.endswith("allows --gpus 2. The job may never start.")
    assert warnings(2, cluster()) == warnings(3, down) == ()
