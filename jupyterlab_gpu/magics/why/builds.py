"""Tries the kernel's frameworks, and finds what is wrong with how each was built or set up."""

import importlib.util
import sys
from typing import Iterator, List, Mapping, NamedTuple, Optional

from ...gpu import child
from ...gpu.model import Problem
from ...gpu.nvidia.model import Inventory
from ..background import log_error
from . import architectures
from .trial import TIMEOUT_SECONDS, Trial

_DRIVER_FOR_CUDA = {11: 450, 12: 525, 13: 580}
_NEWEST_CUDA = max(_DRIVER_FOR_CUDA)


class Framework(NamedTuple):
    module: str
    title: str
    how_to_install: str  # with {cuda} for CUDA's major version


_FRAMEWORKS = (
    Framework("torch", "torch", "pytorch.org has the command for each build."),
    Framework("jax", "JAX", 'Run: %pip install -U "jax[cuda{cuda}]".'),
    Framework("cupy", "CuPy", "Uninstall this one, and run: %pip install cupy-cuda{cuda}x."),
)


class Build(NamedTuple):
    """An installed framework, and what a trial of it found."""

    framework: Framework
    trial: Trial

    @property
    def name(self) -> str:
        return f"{self.framework.title} {self.trial.get('version', '')}".strip()

    @property
    def error(self) -> Optional[str]:
        return self.trial.get("error")

    @property
    def lacks_cuda(self) -> bool:
        return "version" in self.trial and not self.trial["cuda"]


def try_frameworks() -> List[Build]:
    """Tries the frameworks that the kernel has imported, or if none, all that are installed.

    They go one at a time, as a card may admit only one process.
    """
    imported = [each for each in _FRAMEWORKS if sys.modules.get(each.module)]
    chosen = imported or [each for each in _FRAMEWORKS if importlib.util.find_spec(each.module)]
    builds = [Build(each, _try(each)) for each in chosen]
    return [build for build in builds if build.trial]


def not_for_cuda(build: Build, inventory: Inventory) -> Iterator[Problem]:
    if build.lacks_cuda:
        kind = "a ROCm build, for AMD's GPUs" if build.trial["hip"] else "a CPU build"
        yield Problem(
            f"{build.name} is {kind}.", f"Install a CUDA build. {_reinstall(build, inventory)}"
        )


def kept_off_the_gpu(build: Build, environ: Mapping[str, str]) -> Iterator[Problem]:
    """Yields a problem if a variable names another platform first, which JAX then uses."""
    if build.framework.module != "jax":
        return
    for variable in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        value = environ.get(variable)
        if value and not value.startswith(("cuda", "gpu")):
            yield Problem(
                f'{variable} is "{value}", which keeps JAX off the GPU.',
                "Unset it before JAX is imported, and restart the kernel.",
            )


def cannot_be_imported(build: Build, inventory: Inventory) -> Iterator[Problem]:
    if "version" not in build.trial and not build.trial.get("unanswered"):
        yield Problem(
            f"{build.name} cannot be imported: {build.error}",
            f"Reinstall it. {_reinstall(build, inventory)}",
        )


def too_new_for_the_driver(build: Build, inventory: Inventory) -> Iterator[Problem]:
    major, supported = _major(build.trial.get("cuda")), _major(inventory.cuda)
    # Where a compatibility package makes it work all the same, the trial has succeeded.
    if major and supported and major > supported and build.error:
        needed = _DRIVER_FOR_CUDA.get(major)
        yield Problem(
            f"{build.name} is built for CUDA {major}, which needs "
            f"{f'driver {needed}' if needed else 'a newer driver'}. "
            f"This node has {_major(inventory.driver)}.",
            f"Install a build for CUDA {supported}. {_reinstall(build, inventory)}",
        )


def not_built_for_the_card(build: Build, inventory: Inventory) -> Iterator[Problem]:
    """Yields a problem for each card that a torch has no code for.

    torch calls such a card available, and fails at its first CUDA kernel.
    """
    built, cards = build.trial.get("architectures", []), build.trial.get("cards", [])
    # The trial computed on the first card, which is better evidence than any rule.
    for name, capability in cards if build.error else cards[1:]:
        if architectures.lacks_code_for(capability, built):
            yield Problem(
                f"{build.name} was not built for the {name} (sm_{capability}). "
                f"It has {', '.join(built)}.",
                f"{architectures.advice(capability, built)} {_reinstall(build, inventory)}",
            )


def ran_out_of_memory(build: Build) -> bool:
    return "out of memory" in (build.error or "").lower().replace("_", " ")


def fails(build: Build) -> Iterator[Problem]:
    """Yields the trial's own error, for when no other check has explained it."""
    if build.trial.get("unanswered"):
        yield Problem(
            f"A trial of {build.name} failed: {build.error}.",
            "Jupyter's log may say why. Reinstall it, or try another node.",
        )
    elif build.error:
        yield Problem(
            f"{build.framework.title} fails on the GPU: {build.error}", "Mend what that names."
        )


def _try(framework: Framework) -> Trial:
    try:
        probe = f"{__package__}.{framework.module}_probe"
        return dict(child.ask(probe, TIMEOUT_SECONDS, log_error))
    except child.NoAnswer as failure:
        return {"error": str(failure), "unanswered": True}


def _reinstall(build: Build, inventory: Inventory) -> str:
    cuda = min(_major(inventory.cuda) or _NEWEST_CUDA, _NEWEST_CUDA)
    return f"{build.framework.how_to_install.format(cuda=cuda)} Restart the kernel afterwards."


def _major(version: Optional[str]) -> Optional[int]:
    major = (version or "").partition(".")[0]
    return int(major) if major.isdecimal() else None
