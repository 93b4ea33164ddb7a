"""Does %gpuinfo --why name the right cause on a real driver? Run by scripts/check-gpu.

Each check runs it in a new IPython. One fills cuda:0 for some seconds.
"""

import contextlib
import glob
import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from jupyterlab_gpu.gpu.reader import GpuReader
from tests.waiting import PATIENCE

ROOT = Path(__file__).parents[2]
FRAMEWORKS = ("torch", "jax", "cupy")
ASK = """
import sys
sys.path[:0] = {path!r}
sys.modules.update(dict.fromkeys({untried!r}))
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_line_magic("load_ext", "jupyterlab_gpu")
{before}
shell.run_line_magic("gpuinfo", "--why")
"""
FILL = """
import contextlib, workload
for mebibytes in (4096, 256, 16):
    with contextlib.suppress(RuntimeError):
        while True:
            workload.hold(mebibytes)
"""


def why(before="", untried=(), **variables):
    """Its answer's lines. A framework takes seconds to try, so those `untried` are hidden."""
    path = [str(ROOT), str(ROOT / "tests/driver")]
    command = [sys.executable, "-c", ASK.format(path=path, untried=untried, before=before)]
    environ = {**os.environ, **variables}
    return subprocess.check_output(command, env=environ, text=True, timeout=300).splitlines()


def toolkit_stub():
    toolkits = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    patterns = [
        f"{toolkit}/{folder}/stubs/libcuda.so"
        for toolkit in filter(None, [*toolkits, "/usr/local/cuda*", "/usr"])
        for folder in ("lib*", "lib/*", "targets/*/lib")
    ]
    return next((path for pattern in patterns for path in glob.glob(pattern)), None)


@unittest.skipUnless(importlib.util.find_spec("IPython"), "install ipython")
class Why(unittest.TestCase):
    def test_a_healthy_card(self):
        """`--why` finds nothing wrong with a healthy card, in each installed framework"""
        self.measured = why()[0]

        self.assertTrue(self.measured.startswith("Nothing is wrong"), self.measured)

    def test_an_empty_variable(self):
        """`--why` names an empty `CUDA_VISIBLE_DEVICES`"""
        self.measured = why(CUDA_VISIBLE_DEVICES="")[0]

        self.assertIn("hides every GPU", self.measured)

    def test_a_card_that_this_process_has_filled(self):
        """`--why` says that this kernel has filled the card, and does not blame torch"""
        with contextlib.closing(GpuReader()) as reader:
            gpu = reader.read(PATIENCE)["gpus"][0]
        if gpu["shared"] or not gpu["memory_total"]:
            self.measured = "does not apply: the card's memory is shared, so it is not filled"
            return

        self.measured = why(FILL, untried=("jax", "cupy"))[0]

        self.assertRegex(self.measured, r"(memory left:|exclusive-process.*, and) this kernel")

    def test_the_toolkits_stub(self):
        """`--why` names the folder of a stub libcuda on the library path"""
        stub = toolkit_stub()
        if not stub:
            self.measured = "does not apply: there is no CUDA toolkit here, and so no stub"
            return
        with tempfile.TemporaryDirectory() as folder:
            os.symlink(stub, f"{folder}/libcuda.so.1")
            path = ":".join(filter(None, [folder, os.environ.get("LD_LIBRARY_PATH")]))

            cause, fix = why(untried=FRAMEWORKS, LD_LIBRARY_PATH=path)[:2]

        self.assertIn(f"{folder} is a stub", cause)
        self.assertIn(f"Take {folder} off", fix)
        self.measured = "named, with its folder"
