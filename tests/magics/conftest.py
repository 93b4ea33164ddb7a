import contextlib

import pytest

from tests.magics.kernel import Kernel


@pytest.fixture
def start_kernel(gpus, tmp_path):
    with contextlib.ExitStack() as started:

        def start(visible=None, **variables):
            kernel = Kernel(tmp_path, gpus.environ(CUDA_VISIBLE_DEVICES=visible, **variables))
            started.callback(kernel.close)
            kernel.run("import os, sys, time\n%load_ext jupyterlab_gpu")
            return kernel

        yield start
