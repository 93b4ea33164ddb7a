"""gpunb: one command from a laptop to JupyterLab on a cluster GPU."""

__version__ = "0.1.0"
