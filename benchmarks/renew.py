"""The pause of `gpunb renew --now` with 100 MB of variables, beside a new session's start.

python -m benchmarks.renew [ROUNDS] [MEGABYTES]

The pause runs from the old kernel's last answer to the new kernel's first, with the variables back.
The old kernel is asked for its info, because a cell would hold the move up and outdate the save.
"""

import contextlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import websocket

from benchmarks.cluster import fresh_rig
from benchmarks.figures import peak_mib, resident_mib, spread
from tests.cluster.jupyter import execute_request
from tests.flows.renewing import LAB, SLURM, renew
from tests.variables.jobs import Notebook

PATH = "held.ipynb"
ARRAYS = 10
ASK_SECONDS = 0.05


def await_ready(client, number):
    """More often than the tests look."""
    while sum(event["event"] == "ready" for event in client.events()) < number:
        assert client.status is None, str(client)
        time.sleep(0.005)


def kernel_pid(rig, notebook):
    (pid,) = (pid for pid, command in rig.processes() if f"kernel-{notebook.kernel}" in command)
    return pid


def watch_until_it_ends(notebook, pid):
    """When the kernel last answered, and its peak memory by then."""
    answered, peak = time.monotonic(), 0
    with contextlib.suppress(OSError, ValueError, websocket.WebSocketException):
        while True:
            request = execute_request("")
            request["header"]["msg_type"], request["content"] = "kernel_info_request", {}
            notebook.channel.send(json.dumps(request))
            while json.loads(notebook.channel.recv())["msg_type"] != "kernel_info_reply":
                pass
            answered, peak = time.monotonic(), max(peak, peak_mib([pid]))
            time.sleep(ASK_SECONDS)
    return answered, peak


def one_round(rig, megabytes):
    began = time.monotonic()
    client = rig.connect(*SLURM, *LAB)
    await_ready(client, 1)
    jupyter = rig.jupyter(client)
    old = Notebook(jupyter, PATH)
    old.run("pass")
    start = time.monotonic() - began

    length = megabytes * 10**6 // 8 // ARRAYS
    old.run(f"import numpy as np; arrays = [np.random.rand({length}) for _ in range({ARRAYS})]")
    check = "[float(each[-1]) for each in arrays]"
    expected, pid = old.evaluate(check), kernel_pid(rig, old)
    held = resident_mib([pid])
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch_until_it_ends, old, pid)
        asked = time.monotonic()
        renew(rig, SLURM, "--now")
        await_ready(client, 2)
        new = Notebook(jupyter, PATH)
        assert new.evaluate(check) == expected
        back = time.monotonic()
        last_answer, saving_peak = watching.result()
    return {
        "A new session's start": start,
        "The pause of renew --now": back - last_answer,
        "The pause less that start (target: 2 s)": back - last_answer - start,
        "From the command to the answer": back - asked,
    }, {
        "Saving": saving_peak / held,
        "Loading": peak_mib([kernel_pid(rig, new)]) / held,
    }


def main(rounds=5, megabytes=100):
    results = []
    for _ in range(int(rounds) + 1):  # the first warms up
        with fresh_rig() as rig:
            results.append(one_round(rig, int(megabytes)))
    times, peaks = zip(*results[1:], strict=True)
    for name in times[0]:
        print(f"{name:42} {spread([each[name] for each in times])}")
    print("The kernel's peak memory, against what it held (target: under 1.5)")
    for name in peaks[0]:
        print(f"  {name:40} {spread([each[name] for each in peaks], 'times')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
