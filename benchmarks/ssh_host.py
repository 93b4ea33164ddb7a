"""`ssh NAME.gpunb` against `ssh -J` to the same node: the time to run `true`, and rsync's speed.

python -m benchmarks.ssh_host [ROUNDS] [MEBIBYTES]
"""

import statistics
import sys

from benchmarks.cluster import fresh_rig, seconds_to_run
from benchmarks.figures import spread
from tests.flows.background import hold
from tests.flows.ssh_host import install_stanza, run

PLAIN = "ssh -J"
WAYS = {
    PLAIN: ("ssh -J login", "alice@besso"),
    "ssh NAME.gpunb": ("ssh", "exp.gpunb"),
    "the same, copying as on Windows": ("ssh -o ProxyUseFdpass=no", "exp.gpunb"),
}
UNITS = {"true": ("s", 2), "rsync up": ("MiB/s", 0), "rsync down": ("MiB/s", 0)}


def measure(rig, ssh, host, size):
    rsync = f"rsync --whole-file --ignore-times -e '{ssh}'"
    return {
        "true": seconds_to_run(rig, f"{ssh} {host} true"),
        "rsync up": size / seconds_to_run(rig, f"{rsync} /tmp/data {host}:/tmp/data"),
        "rsync down": size / seconds_to_run(rig, f"{rsync} {host}:/tmp/data /tmp/back"),
    }


def main(rounds=7, size=300):
    with fresh_rig() as rig:
        install_stanza(rig)
        hold(rig, "login", "-G", "A100", "--mem", "3G", "--name", "exp")
        run(rig, "sh", "-c", f"head -c {size}M /dev/urandom >/tmp/data")
        print(f"The first connection to a job: {seconds_to_run(rig, 'ssh exp.gpunb true'):.2f} s")
        taken = {name: [] for name in WAYS}
        for _ in range(int(rounds)):
            for name, way in WAYS.items():
                taken[name].append(measure(rig, *way, int(size)))
    for what, (unit, digits) in UNITS.items():
        figures = {name: [each[what] for each in results] for name, results in taken.items()}
        for name, values in figures.items():
            ratio = statistics.median(values) / statistics.median(figures[PLAIN])
            print(f"{what:11} {name:34} {spread(values, unit, digits):26} x{ratio:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
