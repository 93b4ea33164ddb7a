"""%gpuinfo --watch, as a kernel sends it. tests/sidebar/test_watch.py has it in a page."""

import datetime
import queue
import re

import pytest

from tests.driver.simulator import card
from tests.waiting import PATIENCE

#: Defines `refreshes(n)`, which waits until the display's thread has gone round n times.
COUNT_REFRESHES = f"""
import threading
from jupyterlab_gpu.magics import live_display
live_display._REFRESH_SECONDS = 0.01
rounds, update = threading.Semaphore(0), live_display._LiveDisplay._update
live_display._LiveDisplay._update = lambda *given: (update(*given), rounds.release())
def refreshes(count):
    while rounds.acquire(blocking=False): pass
    assert all(rounds.acquire(timeout={PATIENCE}) for _ in range(count))
"""


@pytest.fixture
def kernel(gpus, start_kernel):
    gpus.set(card())
    kernel = start_kernel(TZ="IST-5:30")
    kernel.run(COUNT_REFRESHES)
    return kernel


def next_update(kernel):
    """The text of the next update, while no cell is running."""
    while (message := kernel._client.get_iopub_msg(PATIENCE))["msg_type"] != "update_display_data":
        pass
    return message["content"]["data"]["text/plain"]


def test_it_is_a_plain_table_with_its_time_and_is_sent_only_when_it_changes(gpus, kernel):
    began = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    (first,) = kernel.run("%gpuinfo --watch").displays

    assert first.keys() == {"text/plain", "text/html"}
    (when,) = {re.search(r"As of (.*? UTC\+0530)\.", text)[1] for text in first.values()}
    read_at = datetime.datetime.strptime(when, "%Y-%m-%d %H:%M:%S UTC%z")
    assert began <= read_at <= datetime.datetime.now(datetime.timezone.utc)
    assert kernel.run("refreshes(5)").displays == []

    gpus.set(card(utilization=63))
    assert "63%" in next_update(kernel)

    (last,) = kernel.run("%gpuinfo --stop").displays
    assert all(re.search(r"63%.*As of .*No longer updated", text, re.S) for text in last.values())
    assert kernel.run("%gpuinfo --stop").displays == []


def test_it_pauses_in_a_kernel_that_is_left_alone_so_that_the_session_can_fall_idle(gpus, kernel):
    kernel.run("live_display.PAUSE_AFTER_SECONDS = 0\n%gpuinfo --watch\nrefreshes(3)")
    kernel.run("live_display.PAUSE_AFTER_SECONDS = 0.5")
    while "Paused until a cell is run" not in next_update(kernel):
        pass

    gpus.set(card(utilization=63))
    with pytest.raises(queue.Empty):
        kernel._client.get_iopub_msg(0.5)

    (resumed, *_) = kernel.run("refreshes(3)").displays
    assert "63%" in resumed["text/plain"]
    assert "Paused" not in resumed["text/plain"]


def test_a_second_display_ends_the_first_and_a_captured_cell_takes_no_update(kernel):
    kernel.run("import workload\n%gpuinfo --watch")

    both = kernel.run("%gpuinfo --watch").displays
    updates = kernel.run("%%capture\nworkload.hold(2048)\nrefreshes(3)").displays

    assert sum("No longer updated" in each["text/plain"] for each in both) == 1
    assert "2.0 GiB" in updates[-1]["text/plain"]
