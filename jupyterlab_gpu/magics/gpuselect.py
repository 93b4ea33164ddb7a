"""%gpuselect, which narrows a kernel to some of the job's GPUs through its runtime's variables."""

import os
import re
import sys
from typing import List

from IPython.core.error import UsageError

from ..gpu.model import bare_uuid
from ..gpu.report import Gpu, Report
from .kernel import KernelGpus
from .runtimes import Runtime

_USAGE = "Usage: %gpuselect 1, %gpuselect 2,0 or %gpuselect all"
_RESTART = "Restart the kernel, and run %gpuselect first."


def run(kernel: KernelGpus, line: str) -> None:
    words = line.partition("#")[0].replace(",", " ").split()
    are_numbers = words and all(re.fullmatch(r"(cuda:)?[0-9]{1,4}", word) for word in words)
    if not (are_numbers or words == ["all"]):
        raise UsageError(_USAGE)
    report, runtime = kernel.job_report(), kernel.runtime
    gpus = report["gpus"]
    if not gpus:
        raise UsageError(f"There is no GPU to choose. {report['problem']} {report['advice']}")
    numbers = _parse_numbers(words, gpus, runtime)
    _check_not_too_late(kernel, report, [gpus[number] for number in numbers])
    for name, value in runtime.variables_for(numbers, gpus, kernel.job_variables).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    for gpu in kernel.status()["gpus"]:
        if gpu["cuda_index"] is not None:
            print(f"cuda:{gpu['cuda_index']} is {gpu['name'] or 'a GPU'}{_note_on(gpu, runtime)}")


def _parse_numbers(words: List[str], gpus: List[Gpu], runtime: Runtime) -> List[int]:
    working = [number for number, gpu in enumerate(gpus) if not gpu["lost"]]
    if not working:
        raise UsageError("Every GPU of this job is lost. Start a session on another node.")
    numbers = working if words == ["all"] else [int(word.rpartition(":")[2]) for word in words]
    if max(numbers) >= len(gpus):
        own = ", ".join(f"{number}{_note_on(gpu, runtime)}" for number, gpu in enumerate(gpus))
        raise UsageError(f"{max(numbers)} is not one of this job's GPUs. It has {own}.")
    for number in numbers:
        if number not in working:
            others = ", ".join(map(str, working))
            raise UsageError(f"GPU {number} is lost, and cannot be used. Choose from: {others}.")
    if len(set(numbers)) < len(numbers):
        raise UsageError("Name each GPU once.")
    return numbers


def _check_not_too_late(kernel: KernelGpus, report: Report, chosen: List[Gpu]) -> None:
    started = kernel.devices_if_started(report)
    uuids = [bare_uuid(gpu["uuid"]) for gpu in chosen]
    if started is not None and [device.uuid for device in started] != uuids:
        raise UsageError(
            f"{kernel.runtime.name} has already started in this kernel, so its GPUs cannot "
            f"change. {_RESTART}"
        )
    # Before 2.4, torch remembers its first count of the GPUs, which importing torchvision makes.
    device_count = getattr(getattr(sys.modules.get("torch"), "cuda", None), "device_count", None)
    cache_info = getattr(device_count, "cache_info", None)
    if device_count and cache_info and cache_info().currsize and device_count() != len(chosen):
        raise UsageError(f"torch has already counted the GPUs. {_RESTART}")


def _note_on(gpu: Gpu, runtime: Runtime) -> str:
    """What follows a GPU's number in a message: that it is lost, or its number in the smi tool."""
    if gpu["lost"]:
        return " (lost)"
    return "" if gpu["smi_index"] is None else f" (GPU {gpu['smi_index']} in {runtime.smi})"
