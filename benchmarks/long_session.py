"""What an idle server costs after many cells: python -m benchmarks.long_session [CELLS]

A real session on this machine runs that many one-line cells, sent as a page with the sidebar sends
them. The server's CPU time is then read over a quiet minute, with the kernel's websocket open.
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import websocket

from benchmarks.figures import private_mib, share_of_a_core
from tests.cluster.jupyter import await_subscription, execute_request
from tests.server.lab import Session

AT_ONCE = 100
SETTLING_SECONDS, QUIET_SECONDS = 5, 60


def run_cells(channel: websocket.WebSocket, count: int) -> None:
    for first in range(0, count, AT_ONCE):
        unanswered = set()
        for number in range(first, min(count, first + AT_ONCE)):
            request = execute_request(f"print({number})", "page")
            request["metadata"]["cellId"] = f"cell-{number % 50}"
            unanswered.add(request["header"]["msg_id"])
            channel.send(json.dumps(request))
        while unanswered:
            message = json.loads(channel.recv())
            if message["msg_type"] == "execute_reply":
                unanswered.discard(message["parent_header"]["msg_id"])


def report(lab: Session, server: int) -> None:
    time.sleep(SETTLING_SECONDS)
    share = share_of_a_core([server], QUIET_SECONDS)
    files = lab.home.glob(".gpunb/sessions/*/cells.*.jsonl")
    runs = {json.loads(line)["run"] for file in files for line in file.read_bytes().splitlines()}
    memory = private_mib([server])
    print(f"{len(runs):6} runs on record: {share:.2%} of a core, {memory:.0f} MiB", flush=True)


def main(cells: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        environ = {"PATH": os.defpath, "HOME": folder}
        with Session(Path(folder), environ) as lab:
            kernel, server = lab.notebook("long.ipynb"), lab.evaluate("os.getppid()")
            claim = {"path": "long.ipynb", "client": "page", "since": 0}
            lab.request("POST", "jupyterlab-gpu/v1/cells/runs", json=claim).raise_for_status()
            lab.status()  # which starts the sampling of GPUs, as opening a page does
            with contextlib.closing(lab.websocket(f"api/kernels/{kernel}/channels")) as channel:
                await_subscription(channel)
                for count in (30, cells - 30):
                    run_cells(channel, count)
                    report(lab, server)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000)
