"""What the sidebar costs on the server: python -m benchmarks.sidebar [MINUTES]

A real session with 8 simulated GPUs, a notebook holding memory on each. A tab is a client of the
sidebar's stream, so JupyterLab's own polling is left out. The cost is that of the Jupyter server
and the sampler together. MINUTES (10) is how long memory is watched.
"""

import contextlib
import json
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import private_mib, share_of_a_core, spread
from jupyterlab_gpu import proc
from tests.driver.simulator import Simulator, card
from tests.server.lab import WORKLOAD, Session

ROUNDS, ROUND_SECONDS = 5, 20


@contextlib.contextmanager
def tabs(lab: Session, count: int, interval: float) -> Iterator[list[int]]:
    """Yields how many messages each has had."""
    received, done = [0] * count, threading.Event()

    def tab(number: int) -> None:
        with contextlib.closing(lab.websocket("jupyterlab-gpu/v1/stream")) as stream:
            stream.send(json.dumps({"type": "interval", "seconds": interval}))
            while not done.is_set():
                stream.recv()
                received[number] += 1

    threads = [threading.Thread(target=tab, args=(number,)) for number in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield received
    finally:
        done.set()
        for thread in threads:
            thread.join()


def one_round(lab: Session, pids: list[int], count: int) -> float:
    """Percent of one core."""
    with tabs(lab, count, 1) as received:
        time.sleep(2)
        share = share_of_a_core(pids, ROUND_SECONDS)
    if min(received, default=ROUND_SECONDS) < ROUND_SECONDS:
        raise SystemExit(f"The tabs were not kept up to date: {received}")
    return 100 * share


def measure(lab: Session, minutes: float) -> None:
    holding = f"{WORKLOAD}; [workload.hold(100, n) for n in range(8)]"
    lab.run(holding, kernel=lab.notebook("train.ipynb"))
    lab.status()
    server = lab.evaluate("os.getppid()")
    children = [p.pid for p in map(proc.find, proc.pids()) if p and p.parent == server]
    pids = [server, *(p for p in children if "gpu.sampler" in proc.read(f"/proc/{p}/cmdline"))]

    rounds = [{count: one_round(lab, pids, count) for count in (0, 1, 10)} for _ in range(ROUNDS)]
    for count in rounds[0]:
        shares = [each[count] for each in rounds]
        print(f"{count:2} tabs: {spread(shares, '% of a core')}", flush=True)

    with tabs(lab, 10, 0.5):
        for step in range(6):
            time.sleep(minutes * 12 if step else 0)
            print(f"after {step * minutes / 5:4.1f} min: {private_mib(pids):.1f} MiB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        gpus = Simulator(Simulator.build(home / "driver"), home)
        gpus.set(*[card()] * 8)
        with Session(home, gpus.environ()) as session:
            measure(session, float(sys.argv[1]) if sys.argv[1:] else 10)
