"""`gpunb connect local` on the machine that runs the tests, which needs no cluster."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.cluster.jupyter import Jupyter


def test_local_runs_a_cell_and_stop_leaves_no_secret(tmp_path):
    gpunb = Path(sys.executable).with_name("gpunb")
    here = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}, "text": True}
    command = [gpunb, "connect", "local", "--json", "--no-browser", "--devices", "1"]

    with subprocess.Popen(command, stdout=subprocess.PIPE, **here) as client:
        try:
            events = map(json.loads, client.stdout)
            ready = next(event for event in events if event["event"] == "ready")
            assert Jupyter(ready["url"]).where() == (socket.gethostname(), "1")
        finally:
            subprocess.run([gpunb, "stop", "local"], check=True, **here)
        assert next(events)["reason"] == "stopped"

    assert client.returncode == 0
    assert [*tmp_path.rglob("token"), *tmp_path.rglob("key.pem")] == []


def test_a_storm_of_ctrl_c_kills_no_command():
    """A signal to the process group can reach a child in the instant before it leaves the group."""
    program = """
import os, signal, threading
from jupyterlab_gpu.client.ssh.process import feed
signal.signal(signal.SIGINT, lambda *_: None)
if os.fork() == 0:
    parent = os.getppid()
    while os.getppid() == parent:
        os.killpg(0, signal.SIGINT)
        threading.Event().wait(0.0005)
    os._exit(0)
print({feed(["cat"], b"x", 60).stdout for _ in range(200)}, flush=True)
os._exit(0)  # an orderly exit would restore the handler
"""
    command = [sys.executable, "-c", program]

    assert subprocess.check_output(command, start_new_session=True, text=True) == "{'x'}\n"
