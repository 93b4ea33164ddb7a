"""What each scheduler says of its GPUs. Recorded on the test cluster, or generated from a seed."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.slurm.gpus import parse_pools
from tests.client.recordings import recorded

COMPLEXES = recorded("qconf-sc.txt")


def grid_engines_pools(listing):
    return SCHEDULERS["gridengine"].gpu_pools(
        lambda c: Answer(0, COMPLEXES if "qconf" in c else listing)
    )


def counts(pools):
    return {(pool.kind, pool.place): (pool.free, pool.total) for pool in pools}


@st.composite
def cards(draw):
    total = draw(st.integers(1, 8))
    return total, draw(st.integers(0, total))


places = st.sampled_from(["gpu", "grete:shared", "a-b"])
slurm_nodes = st.tuples(
    places,
    st.sampled_from(["idle", "mix", "alloc", "idle~", "mix-", "drain", "drng", "down*", "idle*"]),
    st.dictionaries(st.sampled_from(["A100", "1g.10gb", "v100_32", "2080ti", ""]), cards()),
    st.sampled_from(["", "(S:0)", "(S:0-1,3)"]),
)


@given(st.lists(slurm_nodes, max_size=30))
def test_slurms_counts_add_up_whatever_else_a_node_has(nodes):
    lines, free, total = ["Welcome to the cluster, and have a good day: gpu"], Counter(), Counter()
    for place, state, kinds, sockets in nodes:
        has = [f"gpu:{kind}:{count}{sockets}" for kind, (count, _) in kinds.items()]
        used = [f"gpu:{kind}:{count}(IDX:0,2-3)" for kind, (_, count) in kinds.items()]
        has, used = ([each.replace("::", ":") for each in gres] for gres in (has, used))
        gres, gres_used = ",".join(["shard:8", *has]), ",".join([*used, "shard:gpu:0(0/8)"])
        lines.append(f"{place} {state} 1-00:00:00 NO {gres} {gres_used} (null) ")
        for kind, (count, taken) in kinds.items():
            total[kind or "gpu", place] += count
            free[kind or "gpu", place] += (count - taken) * (
                not state.startswith("dr") and "*" not in state
            )

    assert counts(parse_pools("\n".join(lines))) == {k: (free[k], total[k]) for k in total}


@given(st.lists(st.tuples(places, cards(), st.integers(1, 4), st.booleans()), max_size=20))
def test_grid_engines_totals_are_what_is_left_and_what_jobs_hold(hosts):
    queues, free, total = [], Counter(), Counter()
    for number, (place, (count, taken), slots, disabled) in enumerate(hosts):
        slots = 1 if taken % slots else slots
        each = f'<hard_request name="gpu">{taken // slots}</hard_request>'
        queues.append(
            f"<Queue-List><name>{place}@n{number}</name>{'<state>d</state>' * disabled}"
            f"<slots_used>{slots}</slots_used><slots_total>16</slots_total>"
            f'<resource name="gpu" type="hc">{count - taken}</resource>'
            f"<job_list><slots>{slots}</slots>{each}</job_list></Queue-List>"
        )
        total["gpu", place] += count
        free["gpu", place] += 0 if disabled else count - taken

    pools = grid_engines_pools(f"Hello\n<job_info>{''.join(queues)}</job_info>")

    assert counts(pools) == {key: (free[key], total[key]) for key in total}


@given(st.text(), st.sampled_from(["slurm", "gridengine"]))
def test_rubbish_is_no_pool_and_no_job(text, name):
    scheduler, ask = SCHEDULERS[name], lambda _: Answer(0, text)

    assert not scheduler.list_jobs("me", ["gpunb-a"], (), ask)
    try:
        assert scheduler.gpu_pools(ask) == []
    except Failure as failure:
        assert "did not answer" in failure.what  # noqa: PT017


def test_slurms_untyped_gpus_are_named_by_a_feature_and_limits_may_be_short():
    listing = (
        "gpu* mix 30:00 NO gpu:2 gpu:(null):1(IDX:0) ib,gpuk40\n"
        "big idle infinite EXCLUSIVE gpu:H100:4 gpu:1 (null)\n"
    )

    small, big = parse_pools(listing)

    assert dict(small.settings) == {"partition": "gpu", "gpus": "1", "constraint": "gpuk40"}
    assert (small.free, small.time_limit, small.is_default_place) == (1, 1800, True)
    assert (big.free, big.time_limit, big.whole_nodes) == (3, None, True)


@pytest.mark.parametrize(
    ("used", "free"),
    [
        ("gpu:a100:0(IDX:N/A),shard:a100:32(8/8,8/8,8/8,8/8)", 0),
        ("gpu:a100:0(IDX:N/A),shard:a100:0(0/8,0/8,0/8,0/8)", 4),
        ("gpu:a100:1(IDX:3),shard:a100:11(10/10,1/10,0/10,-/10)", 1),
        ("gpu:a100:0(IDX:N/A),shard:2(1/8,1/8,0/8,0/8)", 2),
        ("gpu:a100:0(IDX:N/A),mps:a100:30(30/100,0/100,0/100,0/100)", 3),
        ("gpu:a100:1(IDX:2),shard:(null):2(IDX:0-1)", 1),
        ("gpu:a100:0,shard:9", 2),
    ],
)
def test_a_card_of_which_jobs_hold_shares_is_not_free(used, free):
    (pool,) = parse_pools(f"gpu mix 30:00 NO gpu:a100:4(S:0-1),shard:a100:32(S:0-1) {used} (null)")

    assert (pool.free, pool.total) == (free, 4)


def test_nodes_with_no_gres_are_listed_only_where_a_name_suggests_a_gpu():
    places = {"gpu-a100-dev": "(null)", "rtx": "(null)", "gh": "(null)", "big": "ib,H100"}
    places |= {"gpu": "(null)", "normal": "p1,b2", "nogpu": "non-gpu", "high": "(null)"}
    listing = "".join(
        f"{place} {state} 2:00:00 EXCLUSIVE (null) (null) {features}\n"
        for place, features in places.items()
        for state in ("idle", "idle", "alloc")
    )

    pools = parse_pools(listing)

    kinds = {"gpu-a100-dev": "a100", "rtx": "rtx", "gh": "gh", "big": "H100", "gpu": "gpu"}
    assert {pool.place: pool.kind for pool in pools} == kinds
    assert {(pool.free, pool.total, pool.per_node) for pool in pools} == {(2, 3, None)}
    assert pools[0].settings == (("partition", "gpu-a100-dev"),)


def test_grid_engines_counters_labels_switches_and_whole_hosts_are_counted():
    pools = grid_engines_pools(recorded("qstat-queues.xml"))

    found = {pool.kind: (pool.free, pool.total) for pool in pools}
    assert found == {
        "V100": (1, 4),
        "k40": (1, 2),
        "k20": (0, 2),
        "k20duo": (0, 1),
        "k20duo_p2p": (0, 1),
    }
    assert pools[-1].settings[1:] == (("gres", "gpu=1"), ("constraint", "gpu_type=V100"))
    assert pools[-1].time_limit == 12 * 3600
