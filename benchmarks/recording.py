"""What recording costs a cell that prints 100 MB: python -m benchmarks.recording [ROUNDS]

Real sessions on this machine, with `record_cells` on and off in turn. The page is a client of the
kernel's websocket, which either reads all that Jupyter sends or leaves once the cell is sent.
"""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import private_mib, spread
from tests.cluster.jupyter import execute_request
from tests.server.lab import Session

CELL = """import os, time
began = time.perf_counter()
for n in range({megabytes} * 10_000):
    print(f'{{n:99}}')
open('draft', 'w').write(str(time.perf_counter() - began)); os.rename('draft', 'took')"""


class Cost(NamedTuple):
    seconds: float
    growth: float  # of the server's memory at its peak, in MiB
    on_disk: float  # the most, in MB


def measure(records: bool, stays: bool, megabytes: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "config").write_text(f"[sites.local]\nrecord_cells = {str(records).lower()}")
        environ = {"PATH": os.defpath, "HOME": folder, "GPUNB_CONFIG": str(home / "config")}
        with Session(home, environ) as lab:
            return _run_cell(lab, stays, megabytes)


def _run_cell(lab: Session, stays: bool, megabytes: int) -> Cost:
    kernel, server = lab.notebook("flood.ipynb"), [lab.evaluate("os.getppid()")]
    claim = {"path": "flood.ipynb", "client": "page", "since": 0}
    lab.request("POST", "jupyterlab-gpu/v1/cells/runs", json=claim)
    before, memory, on_disk = private_mib(server), [], [0]
    with contextlib.closing(lab.websocket(f"api/kernels/{kernel}/channels")) as channel:
        channel.send(json.dumps(execute_request(CELL.format(megabytes=megabytes), "page")))
        if not stays:
            channel.close()
        while not (lab.home / "took").exists():
            with contextlib.suppress(BlockingIOError):
                while stays and os.read(channel.fileno(), 1 << 20):
                    pass
            time.sleep(0.05)
            memory.append(private_mib(server))
            with contextlib.suppress(FileNotFoundError):
                on_disk += [file.stat().st_size for file in lab.home.glob(".gpunb/*/*/cells.*")]
    return Cost(float((lab.home / "took").read_text()), max(memory) - before, max(on_disk) / 1e6)


def main(rounds: int) -> None:
    for stays in (True, False):
        print("A page is open:" if stays else "The page has gone:")
        pairs = [[measure(on, stays, 100) for on in (False, True)] for _ in range(rounds)]
        for name, costs in zip(("off", "on"), zip(*pairs, strict=True), strict=True):
            seconds, growth, on_disk = zip(*costs, strict=True)
            print(f"  {name:3} {spread(seconds)}, server grew {spread(growth, 'MiB', 0)}", end="")
            print(f", file at most {max(on_disk):.1f} MB")
        added = statistics.median(on.seconds / off.seconds - 1 for off, on in pairs)
        longer = measure(True, stays, 500)
        print(f"  added {added:.1%}; for 500 MB the server grew {longer.growth:.0f} MiB", end="")
        print(f", file at most {longer.on_disk:.1f} MB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
