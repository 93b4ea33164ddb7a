"""Seeded faults. --fault-rounds says how many rounds, and a round's number is its seed.

One round in eight strikes the client and its link, at a random moment of each step from login to
stop. The others strike the node: see node_faults.py. The pauses here choose when a fault strikes
and how long it lasts. No result depends on them.
"""

import hashlib
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.flows import node_faults
from tests.waiting import wait_for

SITES = [("grete", "--host", "login"), ("zrek", "--host", "login"), ("solo",)]
MEGABYTES = 200


class Round:
    def __init__(self, rig, seed):
        self.rig = rig
        self.random = random.Random(seed)
        ssh = ("openssh", "paramiko")[seed % 2]
        self.site = (*SITES[seed % len(SITES)], "--ssh", ssh)

    def strike(self, client, within, signals):
        client.wait_until_it_handles_signals()
        fault, delay = self.random.choice(["signal", "cut", "kill"]), self.random.uniform(0, within)
        number, outage = self.random.choice(signals), self.random.uniform(0.2, 9)
        print(f"after {delay:.2f} s: {fault} ({number!r}, {outage:.1f} s)")
        time.sleep(delay)
        if fault == "signal":
            client.signal(number)
            client.finish()
        elif fault == "kill":
            self.rig.kill_ssh()
        else:
            self.rig.cut_link()
            time.sleep(outage)
            self.rig.restore_link()

    def live(self):
        """Waits until `list` shows every job, and returns the ids of the live sessions."""

        def agreed():
            listed = self.rig.sessions(*self.site)
            live = [each["session"] for each in listed if each["state"] != "ended"]
            jobs = set(self.rig.jobs())
            supervisors = [line for _, line in self.rig.processes() if "/../../payload/" in line]
            shown = jobs <= {f"gpunb-{session}" for session in live} and (live or not supervisors)
            return shown and [live]

        return wait_for(agreed, lambda: f"list to show {self.rig.jobs()}")[0]

    def connected(self, client):
        """The client, or another if the fault ended it."""
        wait_for(lambda: client.urls() or client.status is not None, client)
        assert len(self.live()) <= 1
        return client if client.status is None else self.rig.connect(*self.site)


def download(jupyter):
    """Downloads the big file. Returns its digest, or None if it was reported as failed."""
    digest = hashlib.sha1()
    try:
        with jupyter.request("GET", "files/big", stream=True) as response:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 20):
                digest.update(chunk)
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        return None
    return digest.hexdigest()


def test_no_fault_leaks_or_loses_anything_or_misreports_an_ending(rig, fault_seed):
    lap, place = divmod(fault_seed, 16)
    if place < 2:
        strike_the_link(rig, 2 * lap + place)
    else:
        node_faults.play(rig, 14 * lap + place - 2)


def strike_the_link(rig, fault_seed):
    """No job is leaked, the kernel survives, and a download is whole or reported as failed."""
    this = Round(rig, fault_seed)
    block = this.random.randbytes(1 << 20)
    whole = hashlib.sha1()
    with (rig.home() / "big").open("wb") as file:
        for number in range(MEGABYTES):
            whole.update(data := block[number:] + block[:number])
            file.write(data)

    client = rig.connect(*this.site)
    this.strike(client, 4, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
    client = this.connected(client)
    jupyter = rig.jupyter(client)
    wait_for(lambda: _answers(jupyter), "Jupyter")
    jupyter.run(f"seed = {fault_seed}")

    with ThreadPoolExecutor() as pool:
        digest = pool.submit(download, jupyter)
        this.strike(client, 2, [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])  # INT would stop it
        assert digest.result() in (None, whole.hexdigest())
    print("the download was", "whole" if digest.result() else "reported as failed")
    (rig.home() / "big").unlink()
    client = this.connected(client)
    assert client.event("ready")["url"] == jupyter.url
    wait_for(lambda: _answers(jupyter), "Jupyter")
    assert jupyter.evaluate("seed") == fault_seed

    stop = rig.start("stop", *this.site)
    this.strike(stop, 2, [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
    if stop.finish().status == 0:
        assert this.live() == []
    else:
        this.live()
        assert rig.gpunb("stop", *this.site).status == 0
    assert client.event("ended")["reason"] == "stopped"


def _answers(jupyter):
    try:
        return jupyter.request("GET", "api").ok
    except requests.ConnectionError:
        return False
