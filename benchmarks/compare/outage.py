"""From the link's return after a 30 s cut, to the answer to a request that was made during it."""

import contextlib
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.cluster.codes import Codes, prompts
from tests.sidebar.tab import Tab, chromium
from tests.waiting import wait_for

from .report import show

CUT_SECONDS = 30


def first_answer(rig, rounds):
    ways = {
        "ssh -L": _by_plain_ssh,
        "a key": partial(_by_gpunb, "openssh"),
        "a key, paramiko": partial(_by_gpunb, "paramiko"),
        "a code": partial(_by_gpunb, "openssh", with_codes=True),
        "a code, paramiko": partial(_by_gpunb, "paramiko", with_codes=True),
        "a code, with a page open": partial(_by_gpunb, "openssh", with_codes=True, with_page=True),
    }
    delays = {name: [] for name in ways}
    for _ in range(min(rounds, 3)):
        for name, way in ways.items():
            delays[name].append(way(rig))
            rig.reset()
    show("First answer after a 30 s outage", delays, digits=1)


def _by_gpunb(ssh, rig, with_codes=False, with_page=False):
    codes = with_codes and Codes(rig, "login", with_password=False)
    terminal = rig.terminal()
    terminal.sendline(f"gpunb connect login --no-browser --ssh {ssh}")
    if codes:
        codes.log_in(terminal)
    jupyter = rig.jupyter_at(terminal.url())
    with contextlib.ExitStack() as stack:
        if with_page:
            stack.enter_context(rig.network("laptop"))
            Tab(stack.enter_context(chromium(shutil.which("chromium-headless-shell"))), jupyter)
        seconds = _delay(rig, jupyter)
    terminal.expect_exact("Connected again")
    assert prompts(terminal) == with_codes
    return seconds


def _by_plain_ssh(rig):
    client = rig.connect("login", "--scheduler", "none", "--port", 9000)
    url = client.event("ready")["url"].replace(":9000/", ":9500/")
    rig.on("laptop", "ssh -f -L 9500:localhost:9000 login sleep 600 &>/dev/null", "dev")
    wait_for(lambda: rig.on("laptop", "ss -Hltn sport = 9500"), "ssh")
    return _delay(rig, rig.jupyter_at(url))


def _delay(rig, jupyter):
    def ask():
        assert jupyter.request("GET", "api/kernels", timeout=300).ok
        return time.monotonic()

    ask()
    time.sleep(1 + 2 * random.random())  # here and below, so that no timer is always in step
    with ThreadPoolExecutor() as pool:
        rig.cut_link()
        answered = pool.submit(ask)
        time.sleep(CUT_SECONDS + 2 * random.random())
        rig.restore_link()
        restored = time.monotonic()
        return answered.result() - restored
