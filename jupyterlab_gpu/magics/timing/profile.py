"""%gputime --profile: records calls with torch.profiler, and saves the trace for Perfetto."""

import contextlib
import importlib
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
import warnings
from typing import Any, Iterator, List

from IPython.core.error import UsageError

from .. import output
from ..synchronize import Synchronizer
from . import trace

_OTHER_PROFILERS = {
    "jax": "For JAX, use jax.profiler.trace(FOLDER, create_perfetto_trace=True).",
    "cupy": "For CuPy, run your script under Nsight Systems: nsys profile python SCRIPT.",
    "tensorflow": "For TensorFlow, use tf.profiler.experimental.Profile(FOLDER).",
}
_ANY_PROFILER = "For other CUDA code, use Nsight Systems: nsys profile python SCRIPT."


class Profile:
    """One recording by torch.profiler.

    Making it raises UsageError unless the kernel has imported a torch that can profile now.
    """

    def __init__(self) -> None:
        if "torch" not in sys.modules:
            raise UsageError(
                "--profile uses torch.profiler, so import torch in an earlier cell. "
                + (_other_profilers() or _ANY_PROFILER)
            )
        try:
            self._module = importlib.import_module("torch.profiler")
        except ImportError:
            raise UsageError(f"--profile needs torch 1.8.1 or newer. {_ANY_PROFILER}") from None
        self._is_running = sys.modules["torch"].autograd._profiler_enabled
        if self._is_running():
            raise UsageError("torch's profiler is already running. Stop it first.")
        self._profiler: Any = None
        self._calls = 0

    @contextlib.contextmanager
    def recording(self, calls: int) -> Iterator[None]:
        """Records the block, which makes that many calls and waits for the GPU."""
        self._calls = calls
        profiler = self._module.profile()
        with warnings.catch_warnings():
            # torch 2.11 says so even of the first cycle, and there is no other here.
            warnings.filterwarnings("ignore", ".*Profiler clears events")
            profiler.start()
        try:
            with self._module.record_function(trace.WINDOW):
                yield
        finally:
            # Code that runs a profiler itself has ended ours, and touching that would crash.
            if self._is_running():
                profiler.stop()
                self._profiler = profiler

    def describe(self, waited: Synchronizer) -> List[output.Block]:
        if self._profiler is None:
            return ["There is no profile, because the code runs torch's profiler itself."]
        with tempfile.TemporaryDirectory() as folder:
            draft = os.path.join(folder, "trace.json")
            self._profiler.export_chrome_trace(draft)
            with open(draft, encoding="utf-8", errors="replace") as file:
                events = json.load(file, strict=False)["traceEvents"]
            saved = _save(draft)
        blocks = trace.describe_gpu(events, self._calls)
        if not blocks:
            on_gpu = waited.devices or waited.other_devices
            why = (
                "The profiler saw no work on a GPU. If there was some, it may be forbidden here, "
                "or another profiler may be running."
                if on_gpu
                else "No GPU is in use, so there are no kernels to list."
            )
            blocks = [f"{why} {_other_profilers()}".strip(), *self._operators()]
        return [*blocks, saved]

    def _operators(self) -> List[output.Block]:
        operators = [
            trace.Item(each.key, each.count, each.self_cpu_time_total / 1e6)
            for each in self._profiler.key_averages()
            if each.key != trace.WINDOW and each.self_cpu_time_total
        ]
        return [trace.table("Operator on the CPU", operators, self._calls)] if operators else []


def _other_profilers() -> str:
    return " ".join(advice for name, advice in _OTHER_PROFILERS.items() if name in sys.modules)


def _save(draft: str) -> str:
    """Copies the trace to the working folder, for the file browser, and says where it is."""
    stem = time.strftime("gputime-%Y%m%d-%H%M%S")
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.json" for number in itertools.count(1))
    name = next(name for name in names if not os.path.lexists(name))
    try:
        shutil.copyfile(draft, name)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.remove(name)
        return f"The trace could not be saved here: {error.strerror}. Try another folder, with %cd."
    return f"The trace is in {os.path.abspath(name)}. Download it, and open it at ui.perfetto.dev."
