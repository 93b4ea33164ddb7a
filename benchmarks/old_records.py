"""What `list` and `connect` cost with 30 old records and with 3,000, on the test cluster.

python -m benchmarks.old_records [ROUNDS]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time

from benchmarks.cluster import bytes_moved, fresh_rig
from benchmarks.figures import spread
from tests.cluster.rig import UIDS

COUNTS = (30, 3000)
DAY = 86400


def finished_record(rig):
    """The folder of a real batch job that has ended."""
    done = rig.gpunb("submit", "login", "--wait", "--json", "--", "true")
    assert rig.gpunb("list", "login").status == 0
    return rig.folder(done.events()[0]["session"])


def copy_records(model, sessions, count):
    """As the first release would have left them, closed from 2 to 13 days ago."""
    sessions.mkdir(mode=0o700)
    for number in range(count):
        folder, closed_at = sessions / f"old-{number:04x}", time.time() - (2 + number % 11) * DAY
        shutil.copytree(model, folder, symlinks=True)
        changes = {"id": folder.name, "created": closed_at - 60}, {"at": closed_at}
        for name, changed in zip(("session.json", "closed.json"), changes, strict=True):
            facts = json.loads((folder / name).read_text())
            (folder / name).write_text(json.dumps(facts | changed, indent=2))
        for path in (folder / "closed.json", folder):
            os.utime(path, (closed_at, closed_at))
    subprocess.run(["chown", "-hR", f"{UIDS['alice']}:{UIDS['alice']}", sessions], check=True)


def cost(work):
    before, began = bytes_moved(), time.perf_counter()
    work()
    return time.perf_counter() - began, (bytes_moved() - before) / 1000


def measure_list(rig):
    return cost(lambda: rig.gpunb("list", "login"))


def measure_connect(rig):
    """Until it is ready. The session's record is then removed, so that the count stays."""
    ready = {}
    figures = cost(lambda: ready.update(rig.connect("login").event("ready")))
    assert rig.gpunb("stop", "login").status == 0
    rig.interrupt_clients()
    shutil.rmtree(rig.folder(ready["session"]))
    return figures


def main(rounds):
    measures = {"list": measure_list, "connect": measure_connect}
    results = {(verb, count): [] for verb in measures for count in COUNTS}
    with fresh_rig() as rig:
        model = finished_record(rig)
        sessions = model.parent
        for count in COUNTS:
            copy_records(model, sessions.with_name(str(count)), count)
        shutil.rmtree(sessions)
        for number in range(rounds + 1):
            for count in COUNTS:  # in turn, so that the machine's load falls on both alike
                sessions.with_name(str(count)).rename(sessions)
                if number == 0:
                    seconds, size = measure_list(rig)
                    print(f"first list, {count:4} records: {seconds:.2f} s, {size:.0f} kB")
                    measure_connect(rig)
                else:
                    for verb, measure in measures.items():
                        results[verb, count].append(measure(rig))
                sessions.rename(sessions.with_name(str(count)))
    for verb in measures:
        medians = []
        for count in COUNTS:
            seconds, sizes = zip(*results[verb, count], strict=True)
            medians.append((statistics.median(seconds), statistics.median(sizes)))
            print(f"{verb:8}{count:5} records: {spread(seconds)}, {spread(sizes, 'kB', 0)}")
        slower, larger = (many / few for few, many in zip(*medians, strict=True))
        print(f"{verb:8}ratio: {slower:.2f} in time, {larger:.2f} in bytes")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
