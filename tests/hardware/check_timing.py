"""Does %gputime agree with other timers? Needs IPython, CUDA torch and triton.

Each pair of figures is gpunb's, and then the other's.
"""

import glob
import os
import statistics
import tempfile
import time
import warnings

from tests.hardware.magics import MagicsCheck

FROM_SECONDS, SMALL_SECONDS, LONG_SECONDS = 20e-6, 100e-6, 1e-3
ROUNDS = 3


class Timing(MagicsCheck):
    def matrix(self, size, dtype="float32", fill="randn"):
        self.shell.ex(f"a = torch.{fill}({size}, {size}, device='cuda', dtype=torch.{dtype})")
        return self.shell.user_ns["a"]

    def sizes_by_time(self, dtype):
        """Sizes whose products take from 20 us to over 1 ms on this card, however fast it is."""
        from triton.testing import do_bench

        found, wanted = [], FROM_SECONDS
        for size in (round(2 ** (step / 4)) * 64 for step in range(4, 34)):
            a = self.matrix(size, dtype)
            seconds = do_bench(lambda a=a: a @ a, warmup=2, rep=10) / 1000
            if seconds >= wanted:
                found.append((size, seconds))
                wanted = 3 * seconds
                if seconds >= LONG_SECONDS:
                    break
        self.assertLess(found[0][1], SMALL_SECONDS, "no small kernel would be compared")
        self.assertGreater(found[-1][1], LONG_SECONDS, "no long kernel would be compared")
        return [size for size, _ in found]

    def compare(self, dtype, options, reference, fill="randn"):
        """In turn, so that both meet a card that is as hot."""
        self.need("triton")
        for size in self.sizes_by_time(dtype):
            a = self.matrix(size, dtype, fill)
            pairs = [
                (self.device_time(f"{options} a @ a"), reference(lambda a=a: a @ a) / 1000)
                for _ in range(ROUNDS)
            ]
            self.assert_near(f"{size}:", *map(statistics.median, zip(*pairs, strict=True)))

    def compare_cold(self, dtype, fill="randn"):
        self.need("triton")
        from triton.testing import do_bench

        self.compare(
            dtype, "--cold", lambda call: do_bench(call, rep=200, return_mode="median"), fill
        )

    def test_cold_float32(self):
        """`--cold` device time is within 3% or 2 us of `do_bench`, on float32 matmuls from 20 us"""
        self.compare_cold("float32")

    def test_cold_bfloat16(self):
        """`--cold` device time is within 3% or 2 us of `do_bench`, on bf16 matmuls from 20 us"""
        self.compare_cold("bfloat16")

    def test_cold_bfloat16_zeros(self):
        """`--cold` is as near to `do_bench` on bf16 zeros, which draw less power"""
        self.compare_cold("bfloat16", "zeros")

    def test_power_limit(self):
        """On random bf16, wall time is within 5% of a loop, and a low device time is explained"""
        self.matrix(8192, "bfloat16")

        ours = self.gputime("-t 3 -r 10 a @ a")
        calls, began = round(2 / ours.seconds), time.perf_counter()
        self.shell.ex(f"for _i in range({calls}): a @ a\ntorch.cuda.synchronize()")
        by_hand = (time.perf_counter() - began) / calls

        self.assert_near("wall", ours.seconds, by_hand, share=0.05)
        self.assertIsNotNone(ours.device_seconds, self.said)
        self.note(f"device {ours.device_seconds * 1e6:,.1f} us")
        if ours.device_seconds < 0.97 * ours.seconds:
            self.assertRegex(self.said, r"at its power limit.*\n.*in short bursts")

    def test_warm(self):
        """With a warm cache it is within 3% or 2 us of `do_bench_cudagraph`"""
        self.need("triton")
        from triton.testing import do_bench_cudagraph

        self.compare("float32", "", lambda call: do_bench_cudagraph(call, return_mode="median"))

    def test_wall_time(self):
        """Wall time is within 3% of `torch.utils.benchmark`, from 1 ms"""
        from torch.utils.benchmark import Timer

        for size in (2048, 4096, 8192, 16384):
            a = self.matrix(size)
            theirs = Timer("a @ a", globals={"a": a}).blocked_autorange(min_run_time=1).median
            if theirs >= LONG_SECONDS:
                return self.assert_near(f"{size}:", self.gputime("a @ a").seconds, theirs)
        return self.fail("no product took long enough to compare")

    def test_versus(self):
        """`--vs` finds 5% more work, and no difference between a statement and itself"""
        self.shell.ex("spin = torch.cuda._sleep")

        first, more, _ = self.gputime("spin(10**6) --vs spin(1050000) --vs spin(10**6)")

        self.note(f"{more.seconds / first.seconds:.3f}x")
        self.assertRegex(self.said, r"By device time, B is 1\.0[456]x slower than A")
        self.assertIn("By device time, C and A cannot be told apart", self.said)

    def test_verdicts(self):
        """Launch-bound, GPU-bound and self-synchronising code are told apart, and nothing hangs"""
        self.shell.ex("tiny = torch.ones(8, device='cuda')")
        self.matrix(4096)
        for line, verdict in {
            "tiny.add_(1); sum(range(5000))": "Launch-bound",
            "a @ a": "GPU-bound",
            "for _i in range(3000): torch.cuda._sleep(10**5)": "GPU-bound",
            "tiny.sum().item()": "the code waits for the GPU",
            "pass": "gave the GPU no work|stream got no work",
        }.items():
            with self.subTest(line):
                self.gputime(f"-t 1.5 {line}")
                self.assertRegex(self.said, verdict)

    def test_side_stream(self):
        """A side stream is waited for and timed, or said to be unseen; no other GPU is touched"""
        self.matrix(4096)
        self.shell.ex("side = torch.cuda.Stream()")
        usual = self.gputime("a @ a")

        aside = self.gputime("with torch.cuda.stream(side): a @ a")

        self.assertTrue(self.shell.ev("side.query()"))
        self.assertLessEqual(set(aside.peak_memory), {0})
        self.assert_near("wall", aside.seconds, usual.seconds, share=0.1)
        if "Drivers from 555" not in self.said:
            self.assertIsNotNone(aside.device_seconds, self.said)
            self.assert_near("device", aside.device_seconds, usual.device_seconds, share=0.05)

    def test_profile(self):
        """`--profile` lists a kernel and a copy, gives the idle share and saves a trace"""
        self.matrix(2048)
        self.shell.ex("host = torch.ones(2**20)")
        self.addCleanup(os.chdir, os.getcwd())
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(record=True) as warned,
        ):
            os.chdir(folder)

            self.gputime("--profile -t 0.3 a @ a; host.cuda()")

            self.assertEqual(len(glob.glob("gputime-*.json")), 1)
        self.assertRegex(self.said, r"(?s)Kernel or copy.*Memcpy HtoD.*was idle for \d+%")
        self.assertRegex(self.said, r"gemm|nvjet|cutlass")
        self.assertEqual([str(each.message) for each in warned], [])

    def test_overhead(self):
        """Watching memory slows a cell that runs once by under 10%"""
        self.matrix(400)
        cell, by_hand = "for _i in range(30000): a @ a", []
        for _ in range(3):
            began = time.perf_counter()
            self.shell.ex(f"{cell}\ntorch.cuda.synchronize()")
            by_hand.append(time.perf_counter() - began)

        ours = min(self.gputime(cell=cell).seconds for _ in range(3))

        self.assert_near("", ours, min(by_hand), share=0.1)
