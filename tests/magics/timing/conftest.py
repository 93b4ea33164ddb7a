import pytest

from tests.driver.simulator import card


@pytest.fixture
def kernel(gpus, start_kernel):
    gpus.set(card(), card(), card())
    kernel = start_kernel()
    kernel.run("from workload import hold, launch, synchronize")
    return kernel
