"""Tells a GPU's out-of-memory error from any other, and words the line that goes under it."""

import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ...gpu.report import Gpu
from .. import allocators
from ..background import start_thread
from ..kernel import KernelGpus
from . import accounts, processes, survey
from .accounts import Row, size
from .arrays import CPU
from .classes import field, inherits, loaded

# The user did not ask for this line, so it must not keep them waiting.
_WALK_SECONDS, _DRIVER_SECONDS = 3.0, 5.0
_MOST_HOLDERS = 4
_GPU_WORDING = re.compile(
    r"\b(CUDA|HIP|XPU|MPS backend)( driver| runtime)?( error:)? out of memory"
    r"|\[(CUDA|HIP)\]: out of memory"  # Triton
    r"|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory"
    r"|\b(CU|HIP)[A-Z]+(_STATUS)?_ALLOC_FAILED"
)
_XLA_WORDING = re.compile(r"RESOURCE_EXHAUSTED: (?!.*\bhost\b).*(memory|allocate)")

Readings = Dict[str, Tuple[Gpu, processes.Others]]


def explain(shell: Any, kernel: KernelGpus, error: BaseException) -> Optional[str]:
    """The line to print, or None if no GPU's memory ran out or no holder of it is known."""
    message = next((_text(each) for each in _chain(error) if _is_gpu_out_of_memory(each)), None)
    if message is None:
        return None
    found, allocations = survey.take(shell, _WALK_SECONDS), allocators.read()
    readings = _read_driver(kernel)
    holders: Dict[str, List[Row]] = {}
    for device in {*readings, *found.holdings, *(f"cuda:{a.device}" for a in allocations)} - {CPU}:
        gpu, others = readings.get(device, ({"kernel_memory": None}, processes.Others(0, [])))
        holdings = found.holdings.get(device, [])
        rows = accounts.rows(device, holdings, allocations, gpu["kernel_memory"], others.children)
        rows += [Row(name, memory) for name, memory in others.outside]
        if rows:
            holders[device] = sorted(rows, key=lambda row: -row.size)
    if not holders:
        return None
    device = _failed_device(message, holders, readings)
    return _format_line(device, holders[device], found.is_complete)


def _format_line(device: str, rows: List[Row], is_complete: bool) -> str:
    largest = ", ".join(f"{row.name} {size(row.size)}" for row in rows[:_MOST_HOLDERS])
    freeable = sum(row.size for row in rows if row.is_freeable)
    return (
        f"Largest on {device}{'' if is_complete else ', of what there was time to search'}: "
        f"{largest}. %gpumem lists them all"
        + (f"; %gpumem --free gives back up to {size(freeable)}." if freeable else ".")
    )


def _failed_device(message: str, holders: Dict[str, List[Row]], readings: Readings) -> str:
    """The device that torch's message names, or else the fullest of those that this kernel uses."""
    named = re.search(r"\bGPU (\d+)", message)
    if named and f"cuda:{named.group(1)}" in holders:
        return f"cuda:{named.group(1)}"

    def fullness(device: str) -> Tuple[bool, float]:
        gpu = readings[device][0] if device in readings else {}
        held = sum(row.size for row in holders[device])
        return gpu.get("kernel_memory") != 0, held / (gpu.get("memory_total") or 2**40)

    return max(sorted(holders), key=fullness)


def _read_driver(kernel: KernelGpus) -> Readings:
    """Each GPU and its other holders. Empty if the driver or a notebook's file system hangs."""
    answers: List[Readings] = []

    def read() -> None:
        gpus = accounts.by_device(kernel.status(_DRIVER_SECONDS))
        answers.append({device: (gpu, processes.others_on(gpu)) for device, gpu in gpus.items()})

    thread = start_thread(read, "The driver's holders of GPU memory could not be read.")
    thread.join(_DRIVER_SECONDS)
    return answers[0] if answers else {}


def _chain(error: Optional[BaseException]) -> Iterator[BaseException]:
    """The error and its causes. One that is hidden by `from None` still holds its frames."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        cause = field(BaseException, "__cause__", error)
        error = field(BaseException, "__context__", error) if cause is None else cause


def _is_gpu_out_of_memory(error: BaseException) -> bool:
    own_classes = [loaded(name, "OutOfMemoryError") for name in ("torch.cuda", "cupy.cuda.memory")]
    if any(inherits(type(error), cls) for cls in own_classes):
        return True
    if _XLA_WORDING.search(_text(error)):  # the same on the CPU
        return bool((loaded("jax._src.xla_bridge", "_backends") or {}).keys() & {"cuda", "rocm"})
    return inherits(type(error), RuntimeError) and bool(_GPU_WORDING.search(_text(error)))


def _text(error: BaseException) -> str:
    return " ".join(each for each in field(BaseException, "args", error) if type(each) is str)
