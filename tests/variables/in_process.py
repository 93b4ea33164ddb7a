"""The kernel's own code for saving and loading, between two namespaces of the tests' process."""

import time
from types import SimpleNamespace

from jupyterlab_gpu.variables import folder, loading, saving
from jupyterlab_gpu.variables.process import Baseline
from jupyterlab_gpu.variables.survey import Survey


class Shell:
    def __init__(self, code=""):
        self.user_ns = self.user_global_ns = {"__name__": "__main__"}
        self.user_ns_hidden = {}
        self.history_manager = SimpleNamespace(input_hist_raw=[code])
        exec(code, self.user_ns)


def save(shell, path, most=2**30):
    saved, until = f"{path}/kernel{folder.LOADING}", time.time() + 600
    folder.make(saved)
    saving.save(Survey(shell, [], most, until), Baseline(), saved, most, until)


def load(path):
    """Returns the new namespace, and the kernel's report."""
    shell = Shell()
    loading.load(shell, f"{path}/kernel")
    report = folder.read_json(f"{path}/kernel{folder.REPORT}")
    assert "problem" not in report, report
    return shell.user_ns, report


def carry(shell, path):
    save(shell, path)
    return load(path)
