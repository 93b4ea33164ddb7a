"""`gpunb push` beside rsync over ssh, at 40 ms: a first push, and one of a single changed file.

python -m benchmarks.push [ROUNDS] [FILES...]

It then gives the memory of both ends, for a small and a large file.
"""

import random
import statistics
import subprocess
import sys
import threading
import time

from benchmarks.cluster import fresh_rig, seconds_to_run
from benchmarks.compare.link import FAR, over
from benchmarks.figures import peak_mib, spread
from tests.flows.ssh_host import run

# A .gitignore about as long as the usual one for Python. Both tools are given it.
GITIGNORE = [
    *(f"*.suffix{n}" for n in range(30)),
    *(f"folder{n}/" for n in range(30)),
    *(f".name{n}" for n in range(20)),
]
RSYNC = "rsync -a --delete --filter=':- .gitignore' -e '{ssh}' ./ login:{to}"
SHARED = "ssh -o ControlMaster=auto -o ControlPath=/tmp/rsync-master -o ControlPersist=600"
PLAIN = "rsync"
#: Each way's command, and whether it finds a login that is open.
WAYS = {
    PLAIN: (RSYNC.format(ssh="ssh", to="{to}"), False),
    "gpunb push": ("gpunb push --dir {to}", True),
    "gpunb push, logging in": ("gpunb push --dir {to}", False),
    "gpunb push --ssh paramiko": ("gpunb push --ssh paramiko --dir {to}", True),
    "rsync, with a ControlMaster": (RSYNC.format(ssh=SHARED, to="{to}"), True),
}


def make_project(rig, name, count):
    """Files of 200 bytes to 20 kB, 25 in a folder, two levels deep."""
    chance, root = random.Random(count), rig.home("dev") / name
    for number in range(count):
        path = root / f"package{number // 500}/part{number // 25}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(int(100 * 10 ** chance.uniform(0, 2))).hex().encode())
    rig.write("dev", f"{name}/.gitignore", "\n".join(GITIGNORE))
    rig.write("dev", f"{name}/gpunb.toml", 'site = "login"\n')
    run(rig, "bash", "-c", f"cd {name} && gpunb trust")
    time.sleep(2)  # a project's files are not all new


def measure(rig, name, command, has_login):
    def timed():
        if has_login:
            run(rig, "bash", "-c", f"cd empty && {command}-warm-up")
        else:
            rig.end_shared_logins()
        return seconds_to_run(rig, f"cd {name} && {command} >/dev/null")

    first = timed()
    rig.write("dev", f"{name}/package0/part0/module0.py", "# changed\n")
    return {"first push": first, "one changed file": timed()}


def compare(rig, count, rounds):
    name = f"project{count}"
    make_project(rig, name, count)
    taken = {way: [] for way in WAYS}
    for number in range(rounds):
        for index, (way, (command, has_login)) in enumerate(WAYS.items()):
            to = f"copy{count}-{number}-{index}"
            taken[way].append(measure(rig, name, command.format(to=to), has_login))
            subprocess.run(["diff", "-r", rig.home("dev") / name, rig.home() / to], check=True)
    for what in taken[PLAIN][0]:
        figures = {way: [each[what] for each in results] for way, results in taken.items()}
        for way, values in figures.items():
            ratio = statistics.median(values) / statistics.median(figures[PLAIN])
            print(f"{count:6} files  {what:17} {way:28} {spread(values):24} x{ratio:.2f}")


def peaks(rig, command):
    """Of the command on the laptop, and of the program on the login node."""
    ends, most = {"laptop": "bin/gpunb pu", "login node": "# gpunb push or pull"}, {}
    running = threading.Thread(target=run, args=(rig, "bash", "-c", f"cd empty && {command}"))
    running.start()
    while running.is_alive():
        for pid, line in rig.processes():
            for end in (end for end, sign in ends.items() if sign in line):
                most[end] = max(most.get(end, 0), peak_mib([pid]))
    return ", ".join(f"{end} {size:.0f} MiB" for end, size in most.items())


def memory(rig, size):
    run(rig, "sh", "-c", f"head -c {size}M /dev/urandom >empty/file")
    print(f"A file of {size} MiB, push: {peaks(rig, f'gpunb push --yes --dir large{size}')}")
    (rig.home("dev") / "empty/file").unlink()
    print(f"A file of {size} MiB, pull: {peaks(rig, f'gpunb pull file --dir large{size}')}")


def main(rounds=5, *counts):
    with fresh_rig() as rig, over(rig, FAR):
        rig.write("dev", "empty/gpunb.toml", 'site = "login"\n')
        run(rig, "bash", "-c", "cd empty && gpunb trust")
        for count in map(int, counts or (2_000, 20_000)):
            compare(rig, count, int(rounds))
        for size in (20, 2000):
            memory(rig, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
