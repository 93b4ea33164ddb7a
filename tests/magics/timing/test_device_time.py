"""Device time, the verdict and the card's state.

The simulated events are worked out from the queue, so they do not depend on this machine's load.
"""

import re

import pytest

from jupyterlab_gpu.magics.timing.conditions import Conditions
from tests.driver.simulator import card
from tests.magics.timing.results import timed

SMALL = "launch(20e-6, launching=100e-6"


@pytest.mark.parametrize("where", ["", ", side_stream=True", ", device=1"])
def test_a_small_kernel_is_not_reported_as_its_launch(kernel, where):
    text, result = timed(kernel, f"launch(0)\n%gputime -o -t 0.3 {SMALL}{where})")

    assert result["device_seconds"] == pytest.approx(20e-6, abs=1e-6)
    assert result["seconds"] >= result["launch"] >= 100e-6
    assert "Launch-bound" in text


def test_work_on_two_streams_counts_as_it_overlaps(kernel):
    _, result = timed(kernel, "%gputime -o -t 0.3 launch(2e-3); launch(3e-3, side_stream=True)")

    assert result["device_seconds"] == pytest.approx(3e-3, rel=0.01)


def test_an_old_driver_gives_none_for_a_stream_that_it_cannot_see(gpus, kernel):
    gpus.set(card(), driver="535.104.05")

    usual, seen = timed(kernel, f"%gputime -o -t 0.3 {SMALL})")
    aside, unseen = timed(kernel, f"%gputime -o -t 0.3 {SMALL}, side_stream=True)")
    both, partly = timed(kernel, "%gputime -o -n1 -r2 launch(1e-3); launch(1, side_stream=True)")

    assert seen["device_seconds"] == pytest.approx(20e-6, abs=1e-6)
    assert "Before driver 555, device time leaves out" in usual
    assert (unseen["device_seconds"], partly["device_seconds"]) == (None, None)
    assert "no device time, because the default stream got no work" in aside
    assert "no device time, because some of the work is on a stream or a thread" in both


def test_the_cpus_row_has_no_word_of_streams(gpus, kernel):
    gpus.set(card(), driver="535.104.05")

    text = kernel.run(
        "launch(0)\n%gputime -t 0.1 --on cpu,cuda device == 'cpu' or launch(0.01)"
    ).said

    assert ("cuda: GPU-bound" in text, "cpu: " in text) == (True, False)


def test_it_says_why_when_events_cannot_measure_the_code(kernel):
    for code, why in {
        "%gputime -o -t 0.2 launch(1e-3); synchronize()": "the code waits for the GPU",
        "%gputime -o -n1 -r1 for _i in range(1500): launch(1e-5)": "fills the launch queue",
        "%gputime -o -t 0.2 launch(1e-3); launch(1e-3, device=2)": "ran on several GPUs",
        "%gputime -o -t 0.05 launch(0.1)": "longer than the budget",
        "%%gputime -o\nlaunch(0.1)": "needs repeats",
    }.items():
        text, result = timed(kernel, code)

        assert result["device_seconds"] is None, code
        assert re.search(f"There is no device time, because .*{why}", text), text


@pytest.mark.parametrize("extra", ["launch(0.1); synchronize()", "launch(0.1)"])
def test_calls_that_differ_are_not_summed_up_by_the_cheap_ones(kernel, extra):
    kernel.run(f"""
made = []
def step():
    made.append(launch(1e-4))
    if len(made) % 100 == 0: {extra}
""")

    text, result = timed(kernel, "%gputime -o -n 100 -r 3 step()")

    assert result["device_seconds"] is None
    assert "some must do more work than others" in text


def test_the_events_jitter_is_not_taken_for_work_here_or_on_an_idle_gpu(gpus, kernel):
    gpus.set(card(jitter_ns=1500), card(jitter_ns=1500))
    kernel.run("launch(0); launch(0, device=1)")

    nothing = kernel.run("%gputime -n 1 -r 9 pass").said
    _, small = timed(kernel, f"%gputime -o -n 1 -r 9 {SMALL})")

    assert "gave the GPU no work" in nothing
    assert small["device_seconds"] == pytest.approx(20e-6, abs=2e-6)


def test_blocking_launches_are_named(kernel):
    text = kernel.run(
        "os.environ['CUDA_LAUNCH_BLOCKING'] = '1'\n%gputime -n1 -r1 launch(0.01)"
    ).said

    assert "no device time, because CUDA_LAUNCH_BLOCKING" in text


def test_a_card_that_slows_after_the_wall_clock_runs_is_explained(gpus, kernel):
    gpus.set(card(clock=2000, capped_clock=1000, boost_ms=790))

    text = kernel.run("%gputime -n 1 -r 3 launch(0.2)").said

    assert "Device time was measured after wall time, when the GPU had become slower." in text


def test_many_launches_are_held_a_few_calls_at_a_time(kernel):
    _, result = timed(kernel, "%gputime -o -n 16 -r 2 for _i in range(200): launch(5e-5)")

    assert result["device_seconds"] == pytest.approx(1e-2, rel=0.01)


def test_cold_clears_the_cache_before_each_call_and_gives_its_buffer_back(kernel):
    work = "launch(1e-3, cold=3e-3)"

    _, warm = timed(kernel, f"%gputime -o -t 0.3 {work}")
    text, cold = timed(kernel, f"%gputime -o -t 0.3 --cold {work}")

    assert warm["device_seconds"] == pytest.approx(1e-3, rel=0.01)
    assert cold["device_seconds"] == pytest.approx(3e-3, rel=0.01)
    assert (min(cold["times"]) >= 3e-3, cold["peak_memory"]) == (True, {0: 0})
    assert "L2 cache was cleared" in text
    assert kernel.status()["gpus"][0]["memory_used"] == 0


def test_cold_says_when_it_cannot_work(kernel):
    assert "--cold did nothing" in kernel.run("%gputime -t 0.1 --cold pass").said
    assert "--cold needs free GPU memory" in kernel.refuse("hold(16384)\n%gputime --cold pass")


@pytest.mark.parametrize("form", ["%%gputime\n{}", "%gputime -n1 -r3 {}"])
def test_long_launching_is_still_gpu_bound_if_the_work_is_longer(kernel, form):
    text = kernel.run(form.format("launch(0.6, launching=0.363)")).said

    assert "GPU-bound" in text


def test_a_full_launch_queue_blocks_the_host_and_is_still_gpu_bound(kernel):
    text, result = timed(kernel, "%%gputime -o\nfor _i in range(10_000): launch(300e-6)")

    assert result["launch"] > 2.6
    assert "GPU-bound: the driver found the GPU busy 100% of the time." in text


def test_it_stops_early_when_the_noise_is_low(kernel):
    kernel.run("""
from jupyterlab_gpu.magics.timing import wall
from types import SimpleNamespace as Fields
clock = [0.0]
wall.time = Fields(perf_counter=lambda: clock[0])
def step(*seconds): clock[0] += seconds[next(turn) % len(seconds)]
turn = iter(range(10**6))
""")

    _, quiet = timed(kernel, "%gputime -o -n1 -t 100 step(1.0, 1.001)")
    _, noisy = timed(kernel, "%gputime -o -n1 -t 100 step(1.0, 1.2)")

    assert (len(quiet["times"]), len(noisy["times"])) == (7, 50)


def test_a_fall_in_clocks_is_reported(gpus, kernel):
    gpus.set(card(clock=1980, clock_max=1980, capped_clock=1620, boost_ms=300))

    before = kernel.run("%%gputime\nlaunch(0.1)").said
    during = kernel.run("%%gputime\nlaunch(0.3); launch(2)").said

    assert "Warning" not in before
    assert (
        "Warning: cuda:0 slowed its clock by 18% during the timing, from 1980 to 1620 MHz, at its "
        "power limit of 250 W." in during
    )
    assert "bursts" not in during


@pytest.mark.thorough
def test_a_slowed_gpu_is_said_to_be_quicker_in_the_bursts_of_device_time(gpus, kernel):
    gpus.set(card(clock=1980, clock_max=1980, capped_clock=1620, boost_ms=300))

    slowed = kernel.run("%gputime -n1 -r50 time.sleep(0.002); launch(0.02)").said
    gpus.set(card(clock=1980, clock_max=1980))
    steady = kernel.run("%gputime -n4 -r3 launch(0.02)").said

    assert "bursts" not in steady
    assert "MHz, at its power limit of 250 W.\nDevice time is taken in short bursts" in slowed


def test_the_power_limit_is_named_though_the_power_reaches_it_after_the_deepest_fall():
    """As on an H100, whose power is a mean over the last second."""
    conditions = Conditions()
    steady = {"throttled": [], "shared": False, "utilization": 100, "power_limit": 700}

    for clock, power in [(1980, 120), (1230, 410), (1410, 695), (1980, 530)]:
        conditions.add({**steady, "clock": clock, "power": power})

    assert conditions.warnings() == [
        "slowed its clock by 38% during the timing, from 1980 to 1230 MHz, at its power limit of "
        "700 W"
    ]
