"""%gpuselect on NVIDIA's cards of which something is not known."""

import pytest

from tests.driver.simulator import card


@pytest.mark.parametrize("cuda_error", [None, 999])
def test_a_lost_card_is_refused_and_nothing_is_called_none(gpus, start_kernel, cuda_error):
    gpus.set(card(name="Good"), card(error=15), cuda_error=cuda_error)
    kernel = start_kernel("0,1")

    assert "GPU 1 is lost, and cannot be used. Choose from: 0." in kernel.refuse("%gpuselect 1")
    assert "It has 0 (GPU 0 in nvidia-smi), 1 (lost)." in kernel.refuse("%gpuselect 2")
    assert kernel.run("%gpuselect all").text == "cuda:0 is Good (GPU 0 in nvidia-smi)\n"


def test_a_number_that_nvml_cannot_give_is_left_out(gpus, start_kernel):
    gpus.set(card(name="Good"), card(name="Other"), nvml_error=9)
    kernel = start_kernel()

    assert kernel.run("%gpuselect 1").text == "cuda:0 is Other\n"
    assert kernel.refuse("%gpuselect 2").endswith("It has 0, 1.\n")
