"""Does %gputime agree with the frameworks' own timers? Needs IPython, CUDA torch and triton."""

import contextlib
import importlib.util
import io
import time
import unittest

SIZES = (400, 1024, 2048, 4096, 8192)
TOLERANCE, FROM_SECONDS = 0.03, 1e-3


@unittest.skipUnless(all(map(importlib.util.find_spec, ("IPython", "torch"))), "needs both")
class Timing(unittest.TestCase):
    def setUp(self):
        import torch
        from IPython import InteractiveShell

        if not torch.cuda.is_available():
            self.skipTest("torch cannot use a GPU")
        self.shell = InteractiveShell.instance()
        self.shell.extension_manager.load_extension("jupyterlab_gpu")
        self.shell.ex("import torch")

    def gputime(self, statement="", cell=None):
        with contextlib.redirect_stdout(io.StringIO()):
            if cell:
                return self.shell.run_cell_magic("gputime", "-o", cell)
            return self.shell.run_line_magic("gputime", f"-o {statement}")

    def compare(self, name, reference):
        """Small sizes are only printed: do_bench clears the cache, and leaves the launch out."""
        for size in SIZES:
            self.shell.ex(f"a = torch.rand({size}, {size}, device='cuda')")
            a = self.shell.user_ns["a"]
            self.gputime("a @ a")  # so that both meet a card that is as hot as it gets
            ours, theirs = self.gputime("a @ a").seconds, reference(a)
            print(f"\n{size}: {ours * 1e6:.1f} us, {name} {theirs * 1e6:.1f} us", end="")
            if theirs >= FROM_SECONDS:
                with self.subTest(size):
                    self.assertAlmostEqual(ours / theirs, 1, delta=TOLERANCE)

    def test_it_agrees_with_torchs_benchmark_on_matmuls(self):
        from torch.utils.benchmark import Timer

        def reference(a):
            return Timer("a @ a", globals={"a": a}).blocked_autorange(min_run_time=2).median

        self.compare("torch.utils.benchmark", reference)

    @unittest.skipUnless(importlib.util.find_spec("triton"), "needs triton")
    def test_it_agrees_with_tritons_do_bench_on_matmuls(self):
        from triton.testing import do_bench

        def reference(a):
            return do_bench(lambda: a @ a, rep=2000, return_mode="median") / 1000

        self.compare("do_bench", reference)

    def test_watching_memory_does_not_slow_a_cell_that_runs_once(self):
        self.shell.ex("a = torch.rand(400, 400, device='cuda')")
        cell, by_hand = "for _i in range(50000): a @ a", []
        for _ in range(3):
            began = time.perf_counter()
            self.shell.ex(f"{cell}\ntorch.cuda.synchronize()")
            by_hand.append(time.perf_counter() - began)

        ours = min(self.gputime(cell=cell).seconds for _ in range(3))

        self.assertAlmostEqual(ours / min(by_hand), 1, delta=0.1)

    def test_it_waits_for_a_side_stream_and_makes_no_context_elsewhere(self):
        self.shell.ex("a = torch.rand(8192, 8192, device='cuda'); side = torch.cuda.Stream()")
        usual = self.gputime("a @ a")

        aside = self.gputime(cell="with torch.cuda.stream(side):\n    a @ a")

        self.assertTrue(self.shell.ev("side.query()"))
        self.assertGreater(aside.seconds, usual.seconds / 2)
        self.assertLess(usual.launch, usual.seconds / 2)
        self.assertEqual(list(aside.peak_memory), [0])
