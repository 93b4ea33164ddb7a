"""hooks/startup.py, which a session gives its kernels as PYTHONSTARTUP."""

import os
import subprocess
import sys
from pathlib import Path

STARTUP = Path(__file__).parents[2] / "jupyterlab_gpu/hooks/startup.py"
RUN_IT = f"""
import runpy
from IPython.core.interactiveshell import InteractiveShell
events = InteractiveShell.instance().events.callbacks["pre_execute"]
before = len(events)
names = runpy.run_path({str(STARTUP)!r})
print(len(events) - before, [name for name in names if "gpunb" in name])
"""


def test_it_does_nothing_when_an_older_releases_session_takes_it_for_the_users_file(tmp_path):
    (tmp_path / "jupyterlab_gpu/node").mkdir(parents=True)
    environ = {
        "HOME": str(tmp_path),
        "PATH": os.defpath,
        "GPUNB_PAYLOAD": str(tmp_path),
        "GPUNB_USER_STARTUP": str(STARTUP),
        "GPUNB_BUSY_FILE": str(tmp_path / "busy-"),
    }

    done = subprocess.run([sys.executable, "-c", RUN_IT], env=environ, capture_output=True)

    assert (done.stdout, done.stderr) == (b"0 []\n", b"")
