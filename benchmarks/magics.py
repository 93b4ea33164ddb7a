"""What the magics cost: python -m benchmarks.magics

In real kernels, on two simulated GPUs that are both in use.
"""

import contextlib
import tempfile
import time
from pathlib import Path

from benchmarks.figures import spread
from jupyterlab_gpu.client.remote import payload
from tests.driver.simulator import Simulator, card
from tests.magics.kernel import Kernel

ROUNDS, STARTS = 5, 30

# The kernel's own clock around its start-up file, which the noise of a whole start would hide.
TIMED_STARTUP = """import time; began = time.perf_counter()
exec(compile(open({path!r}).read(), {path!r}, "exec"))
took = time.perf_counter() - began
"""


def summary(values: list[float], scale: float, unit: str) -> str:
    return spread([value * scale for value in values], unit, 1)


def each_loop(home: Path, gpus: Simulator) -> None:
    with contextlib.closing(Kernel(home, gpus.environ())) as kernel:
        kernel.run("%load_ext jupyterlab_gpu\nimport workload; workload.use(0); workload.use(1)")
        kernel.run("import statistics\ndef call(): pass")
        for statement in ("pass", "call()"):
            theirs, ours = [], []
            for _ in range(ROUNDS):
                kernel.run(f"%timeit -q -o -n 1000000 {statement}")
                theirs.append(kernel.evaluate("statistics.median(_.timings)"))
                kernel.run(f"%gputime -o -n 1000000 -r 7 {statement}")
                ours.append(kernel.evaluate("_.seconds"))
            print(f"{statement}: %timeit {summary(theirs, 1e9, 'ns')}", end=", ")
            print(f"%gputime {summary(ours, 1e9, 'ns')}")
        kernel.run("%gputime -o -n 1 -r 200 pass")
        print(f"each run's wait: {summary(kernel.evaluate('list(_.times)'), 1e6, 'us')}")


def each_start(home: Path, gpus: Simulator) -> None:
    for name, content in payload.files().items():
        (home / "payload" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "payload" / name).write_bytes(content)
    startup = home / "timed.py"
    path = str(home / "payload/jupyterlab_gpu/hooks/startup.py")
    startup.write_text(TIMED_STARTUP.format(path=path))
    session = {"GPUNB_PAYLOAD": str(home / "payload"), "PYTHONSTARTUP": str(startup)}
    without, with_magics, inside = [], [], []
    for _ in range(STARTS):
        for times, variables in ((without, {}), (with_magics, session)):
            began = time.perf_counter()
            with contextlib.closing(Kernel(home, gpus.environ(**variables))) as kernel:
                times.append(time.perf_counter() - began)
                if variables:
                    inside.append(kernel.evaluate("get_ipython().find_magic('gputime') and took"))
    print(f"a kernel's start: {summary(without, 1e3, 'ms')}", end=", ")
    print(f"with the magics {summary(with_magics, 1e3, 'ms')}")
    print(f"of which their loading: {summary(inside, 1e3, 'ms')}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        simulator = Simulator(Simulator.build(Path(folder, "driver")), Path(folder))
        simulator.set(card(), card())
        each_loop(Path(folder), simulator)
        each_start(Path(folder), simulator)
