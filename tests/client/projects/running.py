"""Runs gpunb in this process."""

import pytest

from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.main import gpunb
from jupyterlab_gpu.client.errors import Failure


def run(*words):
    return gpunb.main([*map(str, words)], standalone_mode=False, obj=Invocation())


def refusal(call, *words, status=2):
    with pytest.raises(Failure) as failure:
        call(*words)
    assert failure.value.status == status
    return "\n".join([failure.value.what, failure.value.evidence, failure.value.advice])
