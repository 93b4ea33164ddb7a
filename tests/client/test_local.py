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
