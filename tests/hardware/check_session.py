"""Does a whole session show the real GPU? Needs gpunb's own dependencies, with JupyterLab."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.waiting import wait_for

MIB = 2**20
DRIVER = Path(__file__).parents[1] / "driver"
WORKLOAD = f"import sys; sys.path.append({str(DRIVER)!r}); import workload"
MAIN = "import sys; from jupyterlab_gpu.client.cli.main import main; sys.exit(main())"
GPUNB = [sys.executable, "-c", MAIN]
# It prints the share of its time for which it kept the GPU busy.
BURSTS = f"""{WORKLOAD}; import time
workload.hold(1024)
began, busy = time.monotonic(), 0
for _ in range(2):
    start = time.monotonic()
    workload.work(9)
    busy += time.monotonic() - start
    time.sleep(6)
print(100 * busy / (time.monotonic() - began))"""


class WholeSession(unittest.TestCase):
    def setUp(self):
        if not all(map(importlib.util.find_spec, ("jupyterlab", "click", "tomlkit"))):
            self.skipTest("needs gpunb's dependencies")
        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        self.home = Path(home.name)
        # A login shell may set a PATH of its own.
        (self.home / ".profile").write_text('PATH="$CHECKS_PATH"\n')
        self.environ = dict(os.environ, HOME=home.name, CHECKS_PATH=os.environ["PATH"])

    def gpunb(self, *arguments):
        command = [*GPUNB, *arguments]
        return subprocess.check_output(command, cwd=self.home, env=self.environ, text=True)

    def test_connect_local(self):
        """`gpunb connect local` gives a kernel the magics, and the status route shows its memory"""
        from tests.server.lab import Session

        class FromCheckout(Session):
            def _command(self):
                return [*GPUNB, *super()._command()[1:]]

        with FromCheckout(self.home, self.environ) as session:
            kernel = session.notebook("check.ipynb")
            session.run(f"{WORKLOAD}; workload.hold(1024)", kernel=kernel)
            printed = session.run("%gpuinfo --json", kernel=kernel)

            def first():
                return session.status()["gpus"][0]

            wait_for(lambda: (first()["memory_used"] or 0) >= 1024 * MIB, first, 20)
            gpu = first()

        holders = [each.get("path") or each["kind"] for each in gpu["holders"] or ()]
        self.measured = f"{gpu['memory_used'] // MIB} MiB, held by {', '.join(holders) or 'none'}"
        self.assertIn(gpu["uuid"], printed)
        self.assertEqual(session.process.returncode, 0)

    def test_report(self):
        """`gpunb report` is within 10 points of a job's share of work, and finds its memory"""
        job = ("--wait", "--", sys.executable, "-c", BURSTS)
        busy = float(self.gpunb("submit", "local", *job).split()[-1])

        gpu = json.loads(self.gpunb("report", "local", "--json"))["gpus"][0]

        self.measured = (
            f"{gpu['mean_utilization']:.0f}% / {busy:.0f}%; "
            f"1280 MiB and a context read {gpu['peak_memory'] // MIB} MiB"
        )
        self.assertAlmostEqual(gpu["mean_utilization"], busy, delta=10)
        self.assertTrue(1280 * MIB <= gpu["peak_memory"] <= 2304 * MIB, self.measured)
