"""What the sidebar shows, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.driver.amd import AmdMachine
from tests.driver.simulator import card, mig_card, mig_slice
from tests.server.lab import WORKLOAD, Session
from tests.sidebar.tab import Tab, set_settings

CLOCKS = {"clock": 1200, "clock_max": 1410}
NASTY = "<img src=x onerror=window.pwned=1>.ipynb"


def test_cards_follow_the_driver_and_name_what_is_wrong(gpus, start_lab, browser):
    sliced = (mig_card(), mig_slice(7))
    gpus.set(card(), card(name="<b>Simulated</b>", speed=1, used=4096, **CLOCKS), *sliced)
    tab = Tab(browser, start_lab()).show()
    fast, slow, part = (tab.cards.nth(place) for place in range(3))

    expect(fast).to_contain_text("cuda:0GPU 1 in nvidia-smi<b>Simulated</b>")
    expect(fast.get_by_role("meter", name="Memory")).to_have_attribute("aria-valuenow", "25")
    expect(tab.fact("Power", fast)).to_have_text("55 / 250 W")
    expect(tab.fact("Clock", fast)).to_have_text("1200 / 1410 MHz")
    expect(tab.fact("MIG profile", part)).to_have_text("1g.10gb")
    expect(tab.fact("Utilisation", part)).to_have_text("n/a on MIG")
    expect(tab.panel.get_by_role("heading", name="Job")).to_have_count(0)

    gpus.set(card(error=15), card(utilization=80, throttle=0x40, used=4096), *sliced)

    expect(fast).to_contain_text("Throttled: it is too hot")
    expect(slow).to_contain_text("lost")
    expect(fast.locator("path.jp-gpu-load").last).to_have_attribute(
        "d", re.compile(",100.0L.*,20.0")
    )
    expect(tab.status_item).to_have_text("3 GPUs 80% | 4 / 25.5 GiB | GPU fault")


@pytest.mark.thorough
def test_with_no_gpu_it_names_the_cause_and_the_fix(gpus, start_lab, browser):
    gpus.set(nvml_error=9, cuda_error=100)

    tab = Tab(browser, start_lab()).show()

    expect(tab.panel).to_contain_text("The NVIDIA driver is not loaded")
    expect(tab.panel).to_contain_text("connect to a GPU node")
    expect(tab.status_item).to_have_count(0)


@pytest.mark.thorough
def test_a_notebooks_name_is_text_and_the_keyboard_opens_and_shuts_it_down(
    gpus, start_lab, browser
):
    gpus.set(card())
    lab = start_lab(Session)
    lab.run(f"{WORKLOAD}; workload.hold(2048)", kernel=lab.notebook(NASTY))
    tab = Tab(browser, lab).show()
    expect(tab.holders).to_have_text([f"{NASTY}2 GiBcuda:0 (0% busy)"])

    def tab_to(target, presses):
        expect(tab.panel).to_be_focused()
        for _ in range(presses):
            tab.page.keyboard.press("Tab")
        expect(target).to_be_focused()
        tab.page.keyboard.press("Enter")

    # Job, Release, Who holds the memory, and then the notebook.
    tab_to(tab.holders.get_by_title(f"Open {NASTY}"), 4)
    expect(tab.page.locator(".jp-Notebook")).to_be_visible()
    tab.wait_until_idle()
    tab.show()
    tab_to(tab.holders.get_by_role("button", name=f"Shut down {NASTY}"), 5)
    expect(tab.dialog).to_contain_text(NASTY)
    expect(tab.dialog.get_by_role("button", name="Cancel")).to_be_focused()
    tab.page.keyboard.press("ArrowRight")
    tab.page.keyboard.press("Enter")

    expect(tab.panel).to_contain_text("No process is using these GPUs")
    assert lab.request("GET", "api/kernels").json() == []
    assert tab.page.evaluate("window.pwned") is None


@pytest.mark.thorough
def test_settings_set_the_refresh_rate_and_hide_the_status_item(gpus, start_lab, browser):
    gpus.set(card())
    lab = start_lab()
    set_settings(lab, "jupyterlab-gpu:plugin", refreshSeconds=7)
    sent = []
    browser.on("page", lambda p: p.on("websocket", lambda ws: ws.on("framesent", sent.append)))
    tab = Tab(browser, lab)

    tab.status_item.click()
    expect(tab.cards).to_have_count(1)
    tab.command("GPU Settings")
    expect(tab.page.get_by_role("heading", name="Minutes left", exact=True)).to_have_count(2)
    expect(tab.page.get_by_text("warnAtMinutes")).to_have_count(0)
    tab.page.get_by_label("Show in the status bar").uncheck()

    expect(tab.status_item).to_have_count(0)
    assert '{"type":"interval","seconds":7}' in sent


@pytest.mark.thorough
def test_a_broken_stream_shows_as_offline_and_comes_back(gpus, start_lab, browser):
    gpus.set(card())
    streams, down = [], []

    def route(stream):
        if down:
            stream.close()
        else:
            streams.append(stream)
            stream.connect_to_server()

    browser.route_web_socket(re.compile("v1/stream"), route)
    tab = Tab(browser, start_lab()).show()

    down.append(True)
    streams[0].close()
    expect(tab.panel.get_by_role("status")).to_contain_text("Offline")
    gpus.set(card(temperature=66))
    down.clear()

    expect(tab.fact("Temperature")).to_have_text("66 °C")
    expect(tab.panel.get_by_role("status")).to_be_empty()


@pytest.mark.thorough
def test_unified_memory_is_named_as_the_systems(gpus, start_lab, browser):
    gpus.set(card(name="NVIDIA GB10", memory=None))

    tab = Tab(browser, start_lab()).show()

    expect(tab.fact("System memory")).to_have_text(re.compile(r"\d.* / [\d.]+ GiB"))
    expect(tab.cards.locator("figcaption")).to_contain_text("System memory")
    expect(tab.status_item).to_have_text(re.compile(r"GPU 0% \| system \d.* / [\d.]+ GiB"))
    expect(tab.panel).to_contain_text("The driver lists no process")


@pytest.mark.thorough
def test_amds_cards_are_shown_with_no_word_of_nvidia(start_lab, browser, tmp_path):
    machine = AmdMachine(tmp_path / "amd")
    machine.add_card(used=8192, utilization=35)
    machine.add_card()

    tab = Tab(browser, start_lab(LD_LIBRARY_PATH="", **machine.variables)).show()

    expect(tab.cards.locator("header")).to_have_text(
        [f"cuda:{n}GPU {n} in amd-smiSimulated MI210" for n in (0, 1)]
    )
    expect(tab.fact("Memory").first).to_have_text("8 / 64 GiB")
    expect(tab.fact("Clock").first).to_have_text("800 / 1700 MHz")
    assert "nvidia" not in tab.panel.inner_html().lower()


@pytest.mark.thorough
def test_an_older_servers_status_is_shown_as_far_as_it_goes(gpus, start_lab, browser):
    def as_first_released(status):
        del status["vendor"]
        for gpu in status["gpus"]:
            for key in ("clock", "clock_max", "system_memory", "fault", "memory_unattributed"):
                del gpu[key]
            for holder in gpu["holders"] or ():
                del holder["utilization"]

    gpus.set(card(used=8192, clock=1200))
    tab = Tab(browser, start_lab(), pretend=as_first_released).show()

    expect(tab.panel).to_contain_text("The driver lists no process")
    expect(tab.cards).to_contain_text("GPU 0 in nvidia-smi")
    expect(tab.fact("Clock")).to_have_count(0)
    with gpus.running("workload.hold(64)"):
        expect(tab.holders).to_have_text([re.compile(r"64 MiBpid \d+cuda:0$")])
