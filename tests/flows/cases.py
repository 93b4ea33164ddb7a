"""The sites, JupyterLabs and SSH implementations that many flows run on."""

import pytest

#: Two presets, sent to the test cluster. The first is for Slurm, and the second for Grid Engine.
GRETE = ("grete", "--host", "login")
ZREK = ("zrek", "--host", "login")

#: The cluster's modules for the newest JupyterLab and for the oldest that the sidebar supports.
NEWEST_LAB, OLDEST_LAB = "jupyterlab/4", "jupyterlab-oldest/4.0"

each_jupyterlab = pytest.mark.parametrize("module", [NEWEST_LAB, OLDEST_LAB])
each_ssh = pytest.mark.parametrize("ssh", ["openssh", "paramiko"])
