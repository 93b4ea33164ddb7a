"""Tries JAX on the GPU for %gpuinfo --why, in a child process."""

import contextlib
import importlib
import logging.handlers
import os
import pkgutil
import re
from typing import Any, List

from . import trial


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or it takes three quarters of the GPU
    trial.run("jax", _try_jax)


def _try_jax(jax: Any, facts: trial.Trial) -> None:
    # GPU support is a plugin such as xla_cuda12, and in older releases a part of jaxlib.
    parts = " ".join(_modules_in("jax_plugins"))
    built_in = getattr(
        getattr(importlib.import_module("jax._src"), "lib", None), "cuda_versions", 0
    )
    cuda = re.search(r"cuda(\d+)", parts)
    facts.update(
        version=jax.__version__,
        cuda=cuda.group(1) if cuda else bool(built_in) and "unknown",
        hip="rocm" in parts,
    )
    with contextlib.suppress(AttributeError):  # an older one starts on every GPU
        jax.config.update("jax_cuda_visible_devices", "0")
    # JAX only logs why a plugin did not start, and then says that there is none.
    log = logging.handlers.BufferingHandler(capacity=1000)
    logging.getLogger("jax").addHandler(log)
    try:
        device = jax.devices("gpu")[0]
    except RuntimeError:
        for record in log.buffer:
            if record.exc_info and record.exc_info[1]:
                raise record.exc_info[1] from None
        raise
    (jax.device_put(1, device) + 1).block_until_ready()


def _modules_in(package: str) -> List[str]:
    try:
        folders = importlib.import_module(package).__path__
    except ImportError:
        return []
    return [module.name for module in pkgutil.iter_modules(folders)]
