"""From the link's return after a 30 s cut, to the answer to a request that was made during it.

python -m benchmarks.reconnect [ROUNDS]
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cluster import fresh_rig
from benchmarks.figures import spread
from tests.cluster.codes import Codes, prompts
from tests.waiting import wait_for

CUT_SECONDS = 30


def delay(rig, jupyter):
    def ask():
        assert jupyter.request("GET", "api/kernels", timeout=300).ok
        return time.monotonic()

    ask()
    with ThreadPoolExecutor() as pool:
        rig.cut_link()
        answered = pool.submit(ask)
        time.sleep(CUT_SECONDS + random.random() * 2)  # so that no timer is always in step
        rig.restore_link()
        restored = time.monotonic()
        return answered.result() - restored


def by_gpunb(rig, ssh, with_codes):
    codes = with_codes and Codes(rig, "login", with_password=False)
    terminal = rig.terminal()
    terminal.sendline(f"gpunb connect login --no-browser --ssh {ssh}")
    if codes:
        codes.log_in(terminal)
    seconds = delay(rig, rig.jupyter_at(terminal.url()))
    terminal.expect_exact("Connected again")
    assert prompts(terminal) == with_codes
    return seconds


def by_plain_ssh(rig):
    client = rig.connect("login", "--scheduler", "none", "--port", 9000)
    url = client.event("ready")["url"].replace(":9000/", ":9500/")
    rig.on("laptop", "ssh -f -L 9500:localhost:9000 login sleep 600 &>/dev/null", "dev")
    wait_for(lambda: rig.on("laptop", "ss -Hltn sport = 9500"), "ssh")
    return delay(rig, rig.jupyter_at(url))


CONTESTANTS = {
    "OpenSSH, key": lambda rig: by_gpunb(rig, "openssh", False),
    "paramiko, key": lambda rig: by_gpunb(rig, "paramiko", False),
    "OpenSSH, key and code": lambda rig: by_gpunb(rig, "openssh", True),
    "paramiko, key and code": lambda rig: by_gpunb(rig, "paramiko", True),
    "ssh -L": by_plain_ssh,
}


def first_answer(rig, rounds):
    delays = {name: [] for name in CONTESTANTS}
    for _ in range(int(rounds)):
        for name, measure in CONTESTANTS.items():
            with fresh_rig() as rig:
                delays[name].append(measure(rig))
    for name, seconds in delays.items():
        print(f"{name:24} {spread(seconds, digits=1)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
