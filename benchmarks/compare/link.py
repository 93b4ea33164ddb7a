"""The network between the laptop and the login node, with a delay on each packet."""

import contextlib
import functools
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.cluster.rig import SOFTWARE, namespace_of

ENDS = {"laptop": ("10.77.0.2", "10.77.0.1"), "login": ("10.77.0.1", "10.77.0.2")}


class Link(NamedTuple):
    name: str
    round_trip_ms: int
    bits_per_second: int = 0


NEAR = Link("no delay", 0)
FAR = Link("40 ms", 40)
SLOW = Link("slow link", 40, 20_000_000)


@contextlib.contextmanager
def over(rig, link):
    if link == NEAR:
        yield
        return
    command = [_program(), *map(namespace_of, ENDS), *map(str, link[1:])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            raise SystemExit("The delayed link needs root and /dev/net/tun.")
        for machine, (own, other) in ENDS.items():
            up = f"ip link set slow0 txqueuelen 10000 up; ip route add {other} dev slow0 src {own}"
            rig.on(machine, up)
        yield


@functools.cache
def _program():
    program = SOFTWARE / "link"
    subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name("link.c")], check=True)
    return program
