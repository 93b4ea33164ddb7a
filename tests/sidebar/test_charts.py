"""A GPU's chart keeps its last minutes, and never shows another GPU's."""

import re

import pytest

from tests.driver.simulator import card
from tests.sidebar.tab import Tab
from tests.waiting import wait_for


def loads(gpu_card):
    """The utilisations on a card's chart, oldest first and without repeats."""
    lines = gpu_card.locator("path.jp-gpu-load:not(.jp-mod-area)")
    drawn = "".join(lines.evaluate_all("lines => lines.map(line => line.getAttribute('d'))"))
    return list(dict.fromkeys(100 - float(y) for y in re.findall(r",([\d.]+)", drawn)))


def wait_for_loads(tab, *expected):
    def shown():
        return [loads(each) for each in tab.cards.all()]

    wait_for(lambda: shown() == list(expected), shown)


@pytest.mark.thorough
def test_charts_survive_a_reload_and_cover_the_time_with_no_page(gpus, start_lab, browser):
    gpus.set(card(utilization=70), card(utilization=10))
    lab = start_lab()
    tab = Tab(browser, lab).show()
    wait_for_loads(tab, [70], [10])
    gpus.set(card(utilization=30), card(utilization=10))
    wait_for_loads(tab, [70, 30], [10])

    tab.reload()

    wait_for_loads(tab.show(), [70, 30], [10])

    tab.page.close()
    gpus.set(card(utilization=55), card(utilization=10))
    wait_for(lambda: [55, 0] in [each["gpus"][0] for each in lab.history()["samples"]], "a sample")
    gpus.set(card(utilization=5), card(utilization=10))

    wait_for_loads(Tab(browser, lab).show(), [70, 30, 55, 5], [10])


@pytest.mark.thorough
def test_a_chart_stays_with_its_gpu_when_a_recovered_driver_renumbers_them(
    gpus, start_lab, browser
):
    cards = card(utilization=70), card(utilization=10, speed=1)
    gpus.set(*cards, cuda_error=999)
    tab = Tab(browser, start_lab()).show()
    wait_for_loads(tab, [70], [10])

    gpus.set(*cards)

    wait_for_loads(tab, [10], [70])
    tab.reload()
    wait_for_loads(tab.show(), [10], [70])
