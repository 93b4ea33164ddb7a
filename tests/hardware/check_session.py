"""Does a whole session show the real GPU? Needs gpunb's own dependencies, with JupyterLab."""

import importlib.util
import os
import sys
import tempfile
import unittest
from pathlib import Path

from tests.waiting import wait_for

MIB = 2**20


class WholeSession(unittest.TestCase):
    def test_connect_local(self):
        """`gpunb connect local` gives a kernel the magics, and the status route shows its memory"""
        if not all(map(importlib.util.find_spec, ("jupyterlab", "click", "tomlkit"))):
            self.skipTest("needs gpunb's dependencies")
        from tests.server.lab import WORKLOAD, Session

        class FromCheckout(Session):
            def _command(self):
                program = "from jupyterlab_gpu.client.cli.main import main; main()"
                return [sys.executable, "-c", program, *super()._command()[1:]]

        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        # A login shell may set a PATH of its own.
        Path(home.name, ".profile").write_text('PATH="$CHECKS_PATH"\n')
        environ = dict(os.environ, HOME=home.name, CHECKS_PATH=os.environ["PATH"])

        with FromCheckout(Path(home.name), environ) as session:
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
