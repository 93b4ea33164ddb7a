"""Does %gputime see the work of CUDA graphs, torch.compile, JAX and CuPy?

Each pair of figures is gpunb's, and then the other's.
"""

import os
import time

from tests.hardware.magics import MagicsCheck

os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.2")

GRAPH = """
a = torch.randn(512, 512, device="cuda")
def products():
    for _ in range(20): a @ a
products(); torch.cuda.synchronize()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph): products()
"""
JAX = """
import jax, jax.numpy as jnp
j = jax.random.normal(jax.random.key(0), (4096, 4096))
product = jax.jit(lambda x: jnp.matmul(x, x, precision="highest"))
"""


class Frameworks(MagicsCheck):
    def by_hand(self, statement, wait, calls=50):
        self.shell.ex(f"{statement}; {wait}")
        began = time.perf_counter()
        self.shell.ex(f"for _i in range({calls}): {statement}\n{wait}")
        return (time.perf_counter() - began) / calls

    def compare(self, statement, wait):
        theirs, ours = self.by_hand(statement, wait), self.gputime(f"-t 1 {statement}")
        self.assert_near("wall", ours.seconds, theirs, share=0.1)
        if "Drivers from 555" not in self.said:
            self.assertIsNotNone(ours.device_seconds, self.said)
            self.assert_near("device", ours.device_seconds, theirs, share=0.1)

    def test_cuda_graph(self):
        """A CUDA graph's replay is within 10% of a loop by hand, and a capture can be timed"""
        self.gputime(cell=GRAPH)

        self.compare("graph.replay()", "torch.cuda.synchronize()")

    def test_torch_compile(self):
        """`torch.compile`'s compiling is kept apart, and the rest is within 10%"""
        self.need("triton")
        self.shell.ex("x = torch.randn(2**26, device='cuda', dtype=torch.bfloat16)")
        self.shell.ex("fused = torch.compile(lambda x: (x.sin() * x).relu())")

        first = self.gputime("-t 0.3 fused(x)")

        self.assertGreater(first.first, 20 * max(first.times))
        self.compare("fused(x)", "torch.cuda.synchronize()")

    def test_jax(self):
        """JAX is within 10%, and its own memory figure comes first"""
        self.need("jax")
        self.gputime(cell=JAX)
        self.assertEqual(self.shell.ev("jax.default_backend()"), "gpu")

        self.compare("kept = product(j)", "kept.block_until_ready()")

        self.assertRegex(self.said, r"Peak memory: .*allocated by JAX")

    def test_cupy(self):
        """CuPy's device time is within 5% or 5 us of `cupyx.profiler.benchmark`"""
        self.need("cupy")
        self.shell.ex("import cupy, cupyx.profiler; c = cupy.ones((4096, 4096), 'float32')")
        theirs = self.shell.ev(
            "cupyx.profiler.benchmark(lambda: c @ c, n_repeat=50).gpu_times.mean()"
        )

        self.assert_near("", self.device_time("c @ c"), theirs, share=0.05, seconds=5e-6)
