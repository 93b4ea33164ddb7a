"""A GPU or a driver that fails is told of while the panel is closed."""

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.sidebar.tab import Tab


@pytest.mark.thorough
def test_a_fault_is_notified_until_recovery_and_leads_to_its_details(gpus, start_lab, browser):
    gpus.set(card(), card())
    lab = start_lab()
    tab = Tab(browser, lab)
    expect(tab.status_item).to_contain_text("2 GPUs")

    gpus.set(card(), card(ecc_errors=1))
    expect(tab.notices).to_contain_text("uncorrectable")
    expect(tab.status_item).to_contain_text("GPU fault")
    expect(tab.status_item).to_have_attribute("data-urgent", "true")
    gpus.set(card(), card())
    expect(tab.notices).to_have_count(0)

    gpus.set(card(), card(error=15))
    tab.answer_notice("Details")

    status = lab.status()
    expect(tab.panel.get_by_role("status")).to_have_text(f"{status['problem']} {status['advice']}")
    expect(tab.cards.last).to_contain_text(status["gpus"][1]["fault"])
    expect(tab.notices).to_have_count(0)


@pytest.mark.thorough
def test_a_silent_driver_is_notified_only_once_that_has_lasted(gpus, start_lab, browser):
    gpus.set(card())
    tab = Tab(browser, start_lab())
    expect(tab.status_item).to_contain_text("16 GiB")

    gpus.set(card(), nvml_hang=1)
    expect(tab.status_item).to_have_text("GPU")
    assert tab.notices.count() == 0

    expect(tab.notices).to_contain_text("not answering")
