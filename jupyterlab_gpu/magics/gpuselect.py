"""%gpuselect, which narrows a kernel to some of the job's GPUs by setting CUDA_VISIBLE_DEVICES."""

import os
import re
import sys
from typing import List, Optional

from IPython.core.error import UsageError

from ..gpu.nvidia import libcuda
from ..gpu.report import Gpu
from .kernel import CUDA_VARIABLES, KernelGpus, bare_uuid

_USAGE = "Usage: %gpuselect 1, %gpuselect 2,0 or %gpuselect all"


def run(kernel: KernelGpus, line: str) -> None:
    words = line.partition("#")[0].replace(",", " ").split()
    if not words or not (
        words == ["all"] or all(re.fullmatch(r"(cuda:)?[0-9]{1,4}", w) for w in words)
    ):
        raise UsageError(_USAGE)
    report = kernel.job_report()
    gpus = report["gpus"]
    if not gpus:
        raise UsageError(f"There is no GPU to choose. {report['problem']} {report['advice']}")
    numbers = _parse_numbers(words, gpus)
    chosen = [gpus[number] for number in numbers]

    driver = libcuda.driver_if_started()
    uuids = [bare_uuid(gpu["uuid"]) for gpu in chosen]
    if driver and [device.uuid for device in driver.devices()] != uuids:
        raise UsageError(
            "CUDA has already started in this kernel, so its GPUs cannot change. "
            "Restart the kernel, and run %gpuselect first."
        )
    # Before 2.4, torch remembers its first count of the GPUs, which importing torchvision makes.
    device_count = getattr(getattr(sys.modules.get("torch"), "cuda", None), "device_count", None)
    cache_info = getattr(device_count, "cache_info", None)
    if device_count and cache_info and cache_info().currsize and device_count() != len(chosen):
        raise UsageError(
            "torch has already counted the GPUs. Restart the kernel, and run %gpuselect first."
        )
    visible, order = kernel.job_variables
    entries = [_visible_devices_entry(number, gpus[number], visible) for number in numbers]
    for name, value in zip(CUDA_VARIABLES, (",".join(entries), order)):
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    for gpu in kernel.status()["gpus"]:
        if gpu["cuda_index"] is not None:
            print(
                f"cuda:{gpu['cuda_index']} is {gpu['name']} (GPU {gpu['smi_index']} in nvidia-smi)"
            )


def _parse_numbers(words: List[str], gpus: List[Gpu]) -> List[int]:
    if words == ["all"]:
        return list(range(len(gpus)))
    numbers = [int(word.rpartition(":")[2]) for word in words]
    if max(numbers) >= len(gpus):
        own = ", ".join(f"{n} (GPU {gpu['smi_index']} in nvidia-smi)" for n, gpu in enumerate(gpus))
        raise UsageError(f"{max(numbers)} is not one of this job's GPUs. It has {own}.")
    if len(set(numbers)) < len(numbers):
        raise UsageError("Name each GPU once: CUDA shows none if one repeats.")
    return numbers


def _visible_devices_entry(number: int, gpu: Gpu, visible: Optional[str]) -> str:
    """What names this GPU in CUDA_VISIBLE_DEVICES, given the job's own value, `visible`.

    It reuses the job's entry where that will do, because some libraries cannot read a UUID.
    """
    if gpu["mig_profile"]:
        return str(gpu["uuid"])
    return str(number) if visible is None else visible.split(",")[number].strip()
