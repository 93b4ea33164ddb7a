"""Choosing among a plain server's cards, from the sampler's real report."""

from jupyterlab_gpu.client.schedulers.plain.cards import Card, as_pools, idlest
from jupyterlab_gpu.client.schedulers.resources import Gpus
from tests.driver.simulator import card


def test_a_faulty_card_is_not_free_is_chosen_last_and_is_warned_of(gpus, report):
    gpus.set(card(ecc_errors=3), card(used=300))
    cards = [Card.of(gpu, ()) for gpu in report()["gpus"]]

    (first,), both = idlest(cards, Gpus(None, 1)), idlest(cards, Gpus(None, 2))

    assert (first.device, as_pools(cards)[0].free) == ("1", 1)
    assert "3 uncorrectable memory (ECC) errors" in both[0].warning
