"""Tries CuPy on the GPU for %gpuinfo --why, in a child process."""

from typing import Any

from . import trial


def main() -> None:
    trial.run("cupy", _try_cupy)


def _try_cupy(cupy: Any, facts: trial.Trial) -> None:
    runtime = cupy.cuda.runtime
    hip = bool(getattr(runtime, "is_hip", False))
    facts.update(version=cupy.__version__, cuda=not hip and "unknown", hip=hip)
    if not hip:
        facts["cuda"] = str(runtime.runtimeGetVersion() // 1000)
    # Even this compiles a kernel, and so needs the toolkit's NVRTC and headers.
    (cupy.arange(2) + 1).get()
