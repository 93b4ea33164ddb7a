"""Does %gpumem agree with the frameworks and the driver? Needs IPython, torch, JAX and CuPy."""

import contextlib
import io
import os
import re
from unittest import mock

from jupyterlab_gpu.magics import allocators, output
from jupyterlab_gpu.magics.gpumem import accounts, survey
from tests.hardware.magics import MagicsCheck

os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.05"
os.environ.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)

DEVICE = "cuda:0"
MIB = 2**20
TORCH = """
import torch
def mebibytes(count):
    return torch.empty(count << 20, dtype=torch.uint8, device=device)
"""
MODEL = """
layers = [torch.nn.Linear(4096, 4096, bias=False) for _ in range(4)]
model = torch.nn.Sequential(*layers).to(device, torch.bfloat16)
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(8, 4096, dtype=torch.bfloat16, device=device)).sum().backward()
optimizer.step()
"""
FAILING = """
def step():
    activations = mebibytes(512)
    {}
"""


class Memory(MagicsCheck):
    def setUp(self):
        super().setUp()
        self.kernel = self.shell.magics_manager.registry["GpuMagics"].kernel
        self.shell.reset(new_session=False)
        self.magic("--free")
        self.run_cell(f"device = {DEVICE!r}\n{TORCH}")

    def attempt(self, code):
        """Whether it succeeded, and what it printed."""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            succeeded = self.shell.run_cell(code, store_history=True).success
        return succeeded, printed.getvalue()

    def run_cell(self, code):
        self.assertTrue(*self.attempt(code))

    def magic(self, line=""):
        with mock.patch.object(output, "show") as show:
            self.shell.run_line_magic("gpumem", line)
        return output.mime_bundle(*show.call_args[0])["text/plain"]

    def held(self):
        """Whole mebibytes by holder."""
        holdings = survey.take(self.shell).holdings.get(DEVICE, ())
        return {each.root.name: each.size // MIB for each in holdings if each.size >= MIB}

    def allocation(self, framework):
        found = {(each.framework, each.device): each for each in allocators.read()}
        self.assertIn((framework, 0), found)
        return found[framework, 0]

    def driver_figure(self):
        """This process's. In some containers the driver gives only the whole GPU's."""
        gpu = accounts.by_device(self.kernel.status())[DEVICE]
        return gpu["kernel_memory"] or gpu["memory_used"]

    def line_under(self, code):
        succeeded, printed = self.attempt(code)
        self.assertFalse(succeeded)
        lines = printed.strip().splitlines()
        self.assertEqual([line for line in lines if line.startswith("Largest on")], lines[-1:])
        self.assertIn(f"Largest on {DEVICE}:", lines[-1])
        return lines[-1]

    def test_a_model_and_its_optimizer(self):
        """%gpumem: a bf16 model with its gradients, Adam's state and a view, each counted once"""
        self.run_cell(f"{MODEL}\nrow = layers[0].weight[0].detach()")

        self.assertEqual(self.held(), {"model": 256, "optimizer": 256})
        self.assertRegex(self.magic(), r"model +256 MiB .* gradients 128 MiB")
        allocated = self.allocation("torch").allocated
        self.measured = f"512 MiB in variables, of {allocated / MIB:.0f} MiB that torch allocated"
        self.assertTrue(512 * MIB <= allocated < 768 * MIB, self.measured)  # cuBLAS's workspaces

    def test_an_autograd_graph(self):
        """%gpumem: the activations that a loss keeps match torch's own count"""
        self.run_cell("x = torch.ones(1 << 24, device=device, requires_grad=True)")
        before = self.allocation("torch").allocated
        self.run_cell("loss = x.exp().tanh().sum()")
        grown = (self.allocation("torch").allocated - before) // MIB

        self.measured = f"{self.held().get('loss')} MiB, and {grown} MiB by torch"
        self.assertEqual(self.held(), {"x": 64, "loss": grown})

    def test_jax_arrays(self):
        """%gpumem: a JAX pytree, a donated array and the preallocated pool"""
        self.run_cell("""
import jax, jax.numpy as jnp
tree = {"w": jnp.ones(1 << 24, jnp.bfloat16), "b": [jnp.ones(1 << 22)]}
old = jnp.ones(1 << 21)
new = jax.block_until_ready(jax.jit(lambda x: x + 1, donate_argnums=0)(old))
""")

        self.assertEqual(self.held(), {"tree": 48, "new": 8})
        jax = self.allocation("JAX")
        self.assertTrue(56 * MIB <= jax.allocated <= min(jax.peak, jax.reserved), jax)
        self.assertIn("JAX's pool", self.magic())
        self.measured = f"56 MiB in variables, in a pool of {jax.reserved / MIB:.0f} MiB"

    def test_cupy_arrays(self):
        """%gpumem: CuPy's arrays, one of them lent to torch, and its pool, which --free empties"""
        self.run_cell("""
import cupy
array = cupy.empty(64 << 20, "uint8"); view = array[5:]; lent = torch.from_dlpack(array[1024:])
cupy.empty(32 << 20, "uint8");
pool = cupy.get_default_memory_pool()
""")
        pool, cupy = self.shell.user_ns["pool"], self.allocation("CuPy")

        self.assertEqual(self.held(), {"array": 64})
        self.assertEqual((cupy.allocated, cupy.reserved), (pool.used_bytes(), pool.total_bytes()))
        self.assertRegex(self.magic(), r"CuPy's cache +32 MiB")
        self.magic("--free")
        self.assertEqual(pool.total_bytes(), 64 * MIB)
        self.measured = f"a pool of {cupy.reserved // MIB} MiB, then of 64 MiB"

    def test_the_rows_add_up(self):
        """%gpumem: variables and caches follow the driver's figure, and leave only a context"""

        def remainder():
            holdings = survey.take(self.shell).holdings[DEVICE]
            total = self.driver_figure()
            rows = accounts.rows(DEVICE, holdings, allocators.read(), total, 0)
            self.assertEqual(sum(row.size for row in rows), total)
            self.assertEqual(rows[-1].name, "context and remainder")
            return rows[-1].size / MIB

        self.run_cell("small = mebibytes(2)")
        before = remainder()
        self.run_cell("large = mebibytes(1024); dropped = mebibytes(512); del dropped")
        after = remainder()

        self.measured = f"context {before:.0f} MiB, and {after:.0f} MiB after allocating 1.5 GiB"
        self.assertAlmostEqual(before, after, delta=16)
        self.assertRegex(self.magic(), r"torch's cache +5\d\d MiB")

    def test_free_gives_memory_back(self):
        """%gpumem --free: what Out and a traceback hold goes back to the driver, and no variable"""
        self.run_cell(f"kept = mebibytes(128)\n{FAILING.format('1 / 0')}")
        self.run_cell("import types; types.SimpleNamespace(tensor=mebibytes(256))")
        self.assertFalse(self.attempt("step()")[0])
        before = self.driver_figure()

        said = self.magic("--free")

        back = (before - self.driver_figure()) / MIB
        self.measured = f"{back:.0f} MiB of 768 MiB came back"
        self.assertEqual(self.held(), {"kept": 128})
        self.assertAlmostEqual(back, 768, delta=32)
        self.assertAlmostEqual(int(re.search(r"(\d+) MiB came back", said)[1]), 768, delta=32)

    def test_torch_running_out(self):
        """A real out-of-memory error from torch gets one line, with the largest holders"""
        self.run_cell(f"weights = mebibytes(2048)\n{FAILING.format('mebibytes(1 << 20)')}")

        line = self.line_under("step()")

        self.assertIn("weights 2.0 GiB", line)
        self.assertIn("%gpumem --free", line)
        self.assertEqual(self.held(), {"weights": 2048, "the last traceback": 512})
        self.measured = line.partition(". %")[0]

    def test_jax_and_cupy_running_out(self):
        """Real out-of-memory errors from JAX and CuPy get the line too"""
        self.run_cell("import cupy, jax.numpy as jnp\nweights = mebibytes(2048)")

        self.assertIn("weights 2.0 GiB", self.line_under("cupy.empty(1 << 40, 'uint8')"))
        # Its allocator tries again for ten seconds.
        too_large = "jnp.zeros((1 << 18, 1 << 18)).block_until_ready()"
        self.assertIn("weights 2.0 GiB", self.line_under(too_large))
