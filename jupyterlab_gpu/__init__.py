"""gpunb: one command from a laptop to JupyterLab on a cluster GPU.

This file holds the hooks that Jupyter and IPython look for, and imports nothing heavy.
"""

from typing import Any

__version__ = "0.1.0"


def _jupyter_server_extension_points() -> "list[dict[str, Any]]":
    from .server.extension import GpuExtension

    return [{"module": "jupyterlab_gpu", "app": GpuExtension}]


def load_ipython_extension(shell: Any) -> None:
    from .magics import GpuMagics

    shell.register_magics(GpuMagics)
