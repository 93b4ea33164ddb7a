"""%gpuinfo --why on NVIDIA's GPUs. docs/magics.md lists the checks in their order.

The driver and the frameworks are tried in child processes, so that CUDA does not start in the
kernel.
"""

import glob
import os
from typing import Iterator, List, Mapping, NamedTuple

from ... import proc
from ...gpu import child, problems
from ...gpu.model import Problem, bare_uuid
from ...gpu.nvidia import (
    codes,
    context_probe,
    cuda_probe,
    diagnosis,
    libcuda,
    nvml_probe,
    visibility,
)
from ...gpu.nvidia.model import CudaView, Inventory
from ...gpu.report import Gpu, Report, has_failed
from ...job import gpu_grant
from ..background import log_error
from ..kernel import CHANGED_TOO_LATE, KernelGpus
from . import builds, occupancy
from .builds import Build


class Facts(NamedTuple):
    """What the checks look at, apart from the frameworks."""

    environ: Mapping[str, str]
    inventory: Inventory
    view: CudaView
    status: Report


def explain(kernel: KernelGpus) -> str:
    try:
        inventory, view = nvml_probe.ask(log_error), cuda_probe.ask(log_error)
        facts = Facts(os.environ, inventory, view, kernel.status())
        problem = next(_causes_in_the_job(facts), None)
        # Only now is it safe to try a GPU, which could otherwise be someone else's.
        tried = [] if problem else builds.try_frameworks()
        problem = problem or next(_causes_beyond_the_job(facts, tried), None)
    except child.NoAnswer as failure:
        return f"A trial of the driver failed: {failure}.\nFix: Try another node."
    working = [build.name for build in tried if not build.error]
    works = f"{' and '.join(working)} {'compute' if working[1:] else 'computes'} on cuda:0"
    if problem:
        only_some_work = 0 < len(working) < len(tried)
        return f"{problem.cause}\nFix: {problem.advice}" + (f"\n{works}." if only_some_work else "")
    if not tried:
        works = "CUDA can use a GPU (there is no torch, JAX or CuPy to try)"
    return (
        f"Nothing is wrong in a new process: {works}.\n"
        "If it fails in this kernel, restart the kernel: CUDA never recovers from a failed start "
        "or a device-side error."
    )


def _causes_in_the_job(facts: Facts) -> Iterator[Problem]:
    """Yields problems with the node, the job's request and CUDA_VISIBLE_DEVICES.

    Only the first is used, so each check may assume that those before it passed.
    """
    environ, inventory, view, status = facts
    if not _has_gpu(facts):
        yield Problem(
            "This is not a GPU node: it has no NVIDIA GPU that this job can see.",
            "Get one with: gpunb connect SITE --gpus 1",
        )
    if gpu_grant(environ).none:
        yield problems.NOT_REQUESTED
    value = environ.get("CUDA_VISIBLE_DEVICES")
    named = visibility.named_devices(value, inventory.devices)
    unsliced = diagnosis.has_unsliced_card(inventory)
    if value in problems.NO_GPU_VALUES or (
        inventory.devices and not (named or view.devices or unsliced)
    ):
        yield diagnosis.why_no_gpu(environ, inventory)
    if any(map(has_failed, status["gpus"])):
        yield Problem(status["problem"], status["advice"])
    yield from (
        Problem.from_warning(each) for each in status["warnings"] if each != CHANGED_TOO_LATE
    )


def _causes_beyond_the_job(facts: Facts, tried: List[Build]) -> Iterator[Problem]:
    # A CPU build that merely lies beside a CUDA one must not hide why that one fails.
    unfit = [problem for build in tried for problem in builds.not_for_cuda(build, facts.inventory)]
    for_cuda = [build for build in tried if not build.lacks_cuda]
    if not for_cuda:
        yield from unfit
    yield from _causes_in_the_software(facts, for_cuda)
    yield from _causes_on_the_card(facts, for_cuda)
    yield from unfit


def _causes_in_the_software(facts: Facts, tried: List[Build]) -> Iterator[Problem]:
    """Yields problems with the driver and the frameworks. Again, only the first is used.

    None of these checks needs room on a GPU, so it does not matter who is using it.
    """
    environ, inventory, view, status = facts
    for build in tried:
        yield from builds.kept_off_the_gpu(build, environ)
    yield from filter(None, map(diagnosis.wrong_libcuda, (view, _view_in_this_kernel())))
    if not view.devices and inventory.error is not None:
        yield diagnosis.why_no_gpu(environ, inventory)
    for build in tried:
        yield from builds.cannot_be_imported(build, inventory)
        yield from builds.too_new_for_the_driver(build, inventory)
    if not view.devices and diagnosis.has_unsliced_card(inventory):
        yield diagnosis.why_no_gpu(environ, inventory)
    if CHANGED_TOO_LATE in status["warnings"]:
        yield Problem.from_warning(CHANGED_TOO_LATE)
    if view.error:
        yield diagnosis.cuda_failure(view)
    for build in tried:
        yield from builds.not_built_for_the_card(build, inventory)


def _causes_on_the_card(facts: Facts, tried: List[Build]) -> Iterator[Problem]:
    """Yields problems with the kernel's current GPU, and with cuda:0, where the trials ran.

    A trial is a second process, so a card that this kernel holds may fail it. That is why a
    framework's own error comes only after the card's.
    """
    status = facts.status
    gpus = [
        gpu for gpu in status["gpus"] if gpu["cuda_index"] in (0, status["current_device"] or 0)
    ]
    for gpu in reversed(gpus):
        yield from _refusals(gpu, facts.inventory)
        if gpu["cuda_index"] == 0 and any(map(builds.ran_out_of_memory, tried)):
            yield occupancy.memory_full(gpu)
    if any(gpu["fault"] for gpu in status["gpus"]):
        yield Problem(status["problem"], status["advice"])
    for build in tried:
        yield from builds.fails(build)
    yield from map(occupancy.memory_full, filter(occupancy.is_nearly_full, reversed(gpus)))


def _refusals(gpu: Gpu, inventory: Inventory) -> Iterator[Problem]:
    """Yields the reasons for which the GPU does not admit a new process, if it does not."""
    refusal = context_probe.ask(gpu["cuda_index"], log_error)
    if refusal.code == codes.Cuda.OUT_OF_MEMORY:
        yield occupancy.memory_full(gpu)
    if refusal.error:
        for device in inventory.devices:
            if bare_uuid(device.uuid) == bare_uuid(gpu["uuid"]):
                yield from occupancy.closed_to_others(gpu, device.compute_mode)
        yield diagnosis.cuda_failure(refusal, f"CUDA cannot use cuda:{gpu['cuda_index']}")


def _view_in_this_kernel() -> CudaView:
    """The error of a stub that this kernel has loaded, though a new process might not.

    Code that asks for libcuda.so finds the stub, which then also stands in for libcuda.so.1.
    """
    try:
        driver = libcuda.Driver(only_if_loaded=True)
        driver.devices()
    except libcuda.CudaError as error:
        if error.code == codes.Cuda.STUB_LIBRARY:
            return CudaView([], str(error), error.code, driver.path())
    return CudaView([])


def _has_gpu(facts: Facts) -> bool:
    """Whether the node has an NVIDIA GPU, even with no driver libraries, as in a container."""
    if facts.inventory.devices or facts.view.devices or glob.glob("/dev/nvidia[0-9]*"):
        return True
    given = gpu_grant(facts.environ).some
    mismatch = diagnosis.why_no_gpu({}, facts.inventory) == diagnosis.VERSIONS_DIFFER
    cards = (
        proc.read(f"{d}/vendor") + proc.read(f"{d}/class")
        for d in glob.glob("/sys/bus/pci/devices/*")
    )
    return given or mismatch or any(card.startswith("0x10de\n0x03") for card in cards)
