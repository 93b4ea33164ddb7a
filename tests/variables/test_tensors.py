"""What torch's own pickling would lose, and tensors on a device other than the CPU."""

import pytest
import torch

from jupyterlab_gpu.variables import arrays, memory, rebuild
from tests.variables.in_process import Shell, carry

MODEL = """
import numpy as np, torch
from numpy.random import rand
generator = torch.manual_seed(0)
model = torch.nn.Linear(2, 1)
model.weight.register_hook(lambda grad: grad * 0)
optimizer = torch.optim.LBFGS(model.parameters())
optimizer.mine = "kept"
loss = model(torch.ones(2)).sum()
halves = torch.ones(4, dtype=torch.bfloat16)
bits, sparse = halves.view(torch.int16), torch.eye(2).to_sparse()
empty, other_empty = torch.empty(0), torch.empty(0)
masked = np.ma.masked_equal([1, 2], 2)
"""


@pytest.mark.thorough
def test_hooks_and_an_optimizers_own_fields_come_back_but_no_graph(tmp_path):
    new, report = carry(Shell(MODEL), tmp_path)

    assert report["left_out"] == {}
    assert report["variables"]["loss"]["remarks"] == ["without the autograd graph"]
    with pytest.raises(RuntimeError, match="does not require grad"):
        new["loss"].backward()
    new["model"](torch.ones(2)).sum().backward()
    assert [each.grad.sum() for each in new["model"].parameters()] == [0, 1]
    assert new["optimizer"]._params[0] is new["model"].weight
    assert new["optimizer"].mine == "kept"
    assert new["generator"] is torch.default_generator
    assert new["rand"].__self__ is new["np"].random.rand.__self__
    new["bits"].zero_()
    assert new["halves"].tolist() == [0] * 4
    assert new["sparse"].to_dense().tolist() == [[1, 0], [0, 1]]
    assert new["empty"].resize_(3).untyped_storage().nbytes() == 12
    assert new["other_empty"].untyped_storage().nbytes() == 0
    assert new["masked"].tolist() == [1, None]


@pytest.fixture
def relabelled(monkeypatch):
    """A namespace whose tensor `far` is taken to be on a device, though it is on the CPU."""

    def relabel(device):
        shell = Shell("import torch; far = torch.arange(999); view = [far[5:]]; near = far + 1")
        start = shell.user_ns["far"].data_ptr()

        def span(real, at, *rest):
            return memory.Span(device if at == start else real, at, *rest)

        monkeypatch.setattr(arrays, "Span", span)
        for module in (memory, rebuild):
            monkeypatch.setattr(module, "PIECE", 1000)
        return shell

    return relabel


@pytest.mark.thorough
def test_a_devices_memory_goes_through_the_cpu_in_pieces(relabelled, tmp_path):
    new, report = carry(relabelled("cpu:0"), tmp_path)

    assert report["variables"]["far"]["devices"] == ["cpu:0"]
    assert new["far"].tolist() == list(range(999))
    assert new["view"][0].data_ptr() == new["far"][5:].data_ptr()


def test_what_was_on_a_device_that_is_missing_is_left_out(relabelled, tmp_path):
    new, report = carry(relabelled("cuda:63"), tmp_path)

    why = "it was on cuda:63, which this job does not have"
    assert report["left_out"] == {"far": why, "view": why}
    assert ("far" in new, "view" in new, new["near"][0]) == (False, False, 1)
