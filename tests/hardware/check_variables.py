"""Do variables on a GPU come back as they were? Needs cloudpickle and CUDA torch."""

import importlib.util
import tempfile
import unittest

DEVICE = "cuda:0"
MODEL = """
import torch
torch.manual_seed(0)
layers = torch.nn.Linear(64, 64), torch.nn.Dropout(), torch.nn.Linear(64, 1)
model = torch.nn.Sequential(*layers).to(device)
optimizer = torch.optim.Adam(model.parameters())
def train(steps):
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(torch.randn(32, 64, device=device)).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
train(5)
"""
# Larger than the pieces in which a device's memory is copied.
VIEWS = """
import torch
whole = torch.arange(10**7, device=device)
tail, halves = whole[5:], torch.ones(9, dtype=torch.bfloat16, device=device)
"""


class Variables(unittest.TestCase):
    def setUp(self):
        if not all(map(importlib.util.find_spec, ("cloudpickle", "torch"))):
            self.skipTest("needs cloudpickle and torch")
        import torch

        if not torch.cuda.is_available():
            self.skipTest("needs a build of torch that can use the GPU")
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def save(self, code):
        from tests.variables import in_process

        shell = in_process.Shell(f"device = {DEVICE!r}\n{code}")
        in_process.save(shell, self.folder)
        return shell.user_ns

    def load(self):
        from tests.variables import in_process

        namespace, report = in_process.load(self.folder)
        self.assertEqual((report["left_out"], report["remarks"]), ({}, []))
        return namespace

    def test_training_goes_on_with_the_same_losses(self):
        """After saving and loading, training with Adam and dropout goes on with the same losses"""
        unbroken = self.save(MODEL)["train"](5)

        self.assertEqual(self.load()["train"](5), unbroken)

    def test_tensors_come_back_on_their_device_and_still_share_memory(self):
        """Saved tensors come back on their GPU, and views still share memory"""
        old, new = self.save(VIEWS), self.load()

        for name in ("whole", "tail", "halves"):
            self.assertEqual(str(new[name].device), DEVICE)
            self.assertTrue(new[name].equal(old[name]))
        self.assertEqual(new["tail"].data_ptr(), new["whole"][5:].data_ptr())
