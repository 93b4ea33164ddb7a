"""A base for checks that run the magics in an IPython of their own process."""

import contextlib
import importlib.util
import io
import unittest


class MagicsCheck(unittest.TestCase):
    measured = ""

    def setUp(self):
        self.need("IPython", "torch")
        import torch
        from IPython import InteractiveShell
        from traitlets.config import Config

        if not torch.cuda.is_available():
            self.skipTest("needs a build of torch that can use the GPU")
        self.shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        self.shell.extension_manager.load_extension("jupyterlab_gpu")
        self.shell.ex("import torch")

    def need(self, *packages):
        missing = [name for name in packages if not importlib.util.find_spec(name)]
        if missing:
            self.skipTest(f"needs {' and '.join(missing)}")

    def note(self, figures):
        self.measured += f"; {figures}" if self.measured else figures

    def gputime(self, line="", cell=None):
        """The result. What the magic showed is then in `said`."""
        with contextlib.redirect_stdout(io.StringIO()) as said:
            if cell:
                result = self.shell.run_cell_magic("gputime", f"-o {line}", cell)
            else:
                result = self.shell.run_line_magic("gputime", f"-o {line}")
        self.said = said.getvalue()
        return result

    def device_time(self, line):
        seconds = self.gputime(f"-t 0.3 {line}").device_seconds
        self.assertIsNotNone(seconds, self.said)
        return seconds

    def assert_near(self, label, ours, theirs, share=0.03, seconds=2e-6):
        """Notes both figures first, and lets the check go on to its other comparisons."""
        self.note(f"{label} {ours * 1e6:,.1f} / {theirs * 1e6:,.1f} us")
        with self.subTest(label):
            self.assertAlmostEqual(ours, theirs, delta=max(share * theirs, seconds))
