"""Whose the memory and the work are, when the driver's lists are whole, partial or empty."""

import pytest

from jupyterlab_gpu.gpu import holders
from jupyterlab_gpu.gpu.report import may_be_in_use
from tests.driver.simulator import MIB, NO_SUCH_PID, card

NAMED_AS_THE_MPS_SERVER = "open('/proc/self/comm', 'w').write('nvidia-cuda-mps-server')"


def sizes(gpu):
    return [(holder.get("pid"), holder["memory"] // MIB) for holder in gpu["holders"]]


def test_our_own_rendering_is_a_holder_and_a_display_servers_is_not(gpus, report, start):
    ours = start("pass")
    gpus.set(card(renderer=f"{ours} 70"), card(renderer=f"{NO_SUCH_PID} 400", used=400))

    first, second = report()["gpus"]

    assert sizes(first) == [(ours, 70)]
    assert (second["holders"], second["shared"], second["memory_unattributed"]) == ([], False, 0)


def test_what_the_list_leaves_out_is_unattributed(gpus, report, start):
    gpus.set(card(unlisted=1), card(managed_over=500), card(used=20))
    ours = start("[workload.hold(8192, device) for device in range(3)]")

    found = [(sizes(gpu), gpu["memory_unattributed"] // MIB) for gpu in report()["gpus"]]

    assert found == [([], 8192), ([(ours, 500)], 7692), ([(ours, 8192)], 0)]


def test_the_reserve_that_an_old_driver_counts_as_used_is_not_unattributed(gpus, report):
    gpus.set(card(reserved=700), card(reserved=700, used=8192), driver="470.256.02")

    idle, held = report(libraries=("nvml-470", "cuda"))["gpus"]

    assert (idle["memory_used"], idle["memory_unattributed"]) == (700 * MIB, 0)
    assert held["memory_unattributed"] >= 8192 * MIB


@pytest.mark.parametrize("nvml", ["nvml", "nvml-470"])
def test_mps_clients_are_holders_with_no_variable_set_and_their_server_is_not(
    gpus, report, start, nvml
):
    mps = {"mps_server": start(NAMED_AS_THE_MPS_SERVER), "used": 30}
    gpus.set(card(**mps), card(before_volta=1, **mps))
    client = start("workload.hold(8192, 0); workload.hold(8192, 1)")

    volta, older = report(libraries=(nvml, "cuda"))["gpus"]

    assert (sizes(volta), volta["memory_unattributed"]) == ([(client, 8192)], 0)
    assert volta["holders"][0]["utilization"] is None
    assert (older["holders"], older["memory_unattributed"]) == ([], 8222 * MIB)


def test_each_holder_has_its_utilisation_and_merged_ones_add_up_to_at_most_100(gpus, report, start):
    gpus.set(card())
    busy, idle = start("workload.launch(600)"), start("workload.hold(1)")
    strangers = [NO_SUCH_PID, NO_SUCH_PID + 1]
    listed = [f"{pid} 1" for pid in strangers]
    gpus.set(
        card(),
        card(process=listed, sample=[f"{pid} 20" for pid in strangers]),
        card(process=listed, sample=[f"{pid} 70" for pid in strangers]),
    )

    found = [{h.get("pid"): h["utilization"] for h in gpu["holders"]} for gpu in report()["gpus"]]

    assert found == [{busy: 100, idle: 0}, {None: 40}, {None: 100}]


def test_a_utilisation_that_the_driver_cannot_give_is_null_and_not_0(gpus, report):
    busy = {"process": f"{NO_SUCH_PID} 1", "utilization": 90}
    rubbish = card(sample=f"{NO_SUCH_PID} 31337", **busy)
    gpus.set(card(samples_error=3, process=busy["process"]), card(**busy), rubbish)

    assert [gpu["holders"][0]["utilization"] for gpu in report()["gpus"]] == [None] * 3


@pytest.mark.parametrize(
    ("utilization", "holders", "unattributed", "in_use"),
    [
        (0, {}, 0, False),
        (0, {"kernel": 0}, 0, False),
        (0, None, None, False),
        (5, {"kernel": None, "others": None}, 0, True),
        (90, {"others": None}, 0, False),
        (90, {}, 0, True),
        (90, {"unknown": None}, 0, True),
        (None, {}, 0, False),
        (None, {"kernel": None}, 0, True),
        (None, None, None, True),
        # Memory with no process may be ours, and so may any work that others' does not explain.
        (0, {}, MIB, False),
        (None, {}, MIB, True),
        (90, {"others": None}, MIB, True),
        (90, {"others": 45}, MIB, True),
        (90, {"others": 85}, MIB, False),
    ],
)
def test_what_cannot_be_read_counts_as_use_and_others_work_does_not(
    utilization, holders, unattributed, in_use
):
    listed = (
        None if holders is None else [{"kind": k, "utilization": u} for k, u in holders.items()]
    )
    gpu = {"utilization": utilization, "holders": listed, "memory_unattributed": unattributed}

    assert may_be_in_use({**gpu, "lost": False}) == in_use


def test_a_lost_card_does_not_hold_off_idle_release(gpus, report):
    gpus.set(card(error=15))

    assert not may_be_in_use(report()["gpus"][0])


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("/bin/python -u -m train --key secret", "python -u -m train"),
        ("python src/train.py --key secret", "python train.py --key"),
        ("./a.out", "a.out"),
    ],
)
def test_a_process_is_named_as_far_as_its_script(monkeypatch, line, shown):
    monkeypatch.setattr(holders.proc, "read", lambda _: line.replace(" ", "\0") + "\0")

    assert holders._command(1) == shown
