"""Work through a tunnel that is already open."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import threading
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import peak_mib
from tests.cluster.jupyter import Jupyter, execute_request
from tests.flows.background import background_pids
from tests.sidebar.tab import QUIET, chromium, set_settings

from . import contestants
from .contestants import PORT, address, address_from, await_answer, gpunb
from .link import FAR, NEAR, SLOW, over
from .report import interleaved, show

BYTES_PORT = 6000
BLOCK = os.urandom(1_000_000)


class Tunnel(NamedTuple):
    jupyter: Jupyter
    bytes_port: int


class Servers:
    """The recipe's Jupyter, gpunb's, and bytes_server.py, all on one node."""

    def __init__(self, rig, stack):
        self.rig = rig
        self._token = stack.enter_context(contestants.recipe_server(rig))
        stack.enter_context(contestants.running_session(rig))
        rig.write("alice", "bytes.py", Path(__file__).with_name("bytes_server.py").read_text())
        rig.on("besso", f"setsid -f python3 bytes.py {BYTES_PORT} &>/dev/null", "alice")
        stack.callback(rig.kill, "python3 bytes.py")
        contestants.rivals()

    def compare(self, link, measure, rounds):
        """Each measurement gets a new connection, which has learnt nothing of the link."""
        ways = {
            "ssh -L": partial(self._by, contestants.ssh_forward),
            "gpunb": partial(self._by_gpunb, "openssh"),
            "gpunb --ssh paramiko": partial(self._by_gpunb, "paramiko"),
            "sshtunnel": partial(self._by, contestants.sshtunnel),
        }

        def once(way):
            with way() as tunnel:
                return measure(self.rig, tunnel)

        with over(self.rig, link):
            return interleaved({name: partial(once, way) for name, way in ways.items()}, rounds)

    @contextlib.contextmanager
    def _by(self, forwarder):
        with forwarder(PORT, BYTES_PORT):
            yield Tunnel(await_answer(self.rig, address(PORT, self._token)), BYTES_PORT)

    @contextlib.contextmanager
    def _by_gpunb(self, ssh):
        self.rig.end_shared_logins()
        with address_from(gpunb("attach", "--ssh", ssh, "--forward", BYTES_PORT)) as url:
            yield Tunnel(await_answer(self.rig, url), BYTES_PORT)
        self.rig.end_shared_logins()


def page_load(rig, rounds):
    with contextlib.ExitStack() as stack:
        show("First page load, slow link", Servers(rig, stack).compare(SLOW, _load_page, rounds))


def round_trip(rig, rounds):
    with contextlib.ExitStack() as stack:
        pairs = Servers(rig, stack).compare(FAR, _round_trips, rounds)
    for place, title in enumerate(["idle", "during a download"]):
        values = {name: [pair[place] for pair in each] for name, each in pairs.items()}
        show(f"A trivial cell at 40 ms, {title}", values, "ms", 1)


def throughput(rig, rounds):
    with contextlib.ExitStack() as stack:
        servers = Servers(rig, stack)
        for link, megabytes in ((FAR, 100), (NEAR, 400)):
            pairs = servers.compare(link, partial(_both_ways, megabytes), rounds)
            for place, title in enumerate(["Download", "Upload"]):
                values = {name: [pair[place] for pair in each] for name, each in pairs.items()}
                show(f"{title} of {megabytes} MB, {link.name}", values, "MB/s", 0)


def memory(rig, _rounds):
    print("Peak memory, with a reader that takes 100 MB/s")
    for ssh in ("openssh", "paramiko"):
        for megabytes in (200, 2000):
            rig.on("login", f"truncate -s {megabytes}MB large", "alice")
            command = gpunb("connect", "--ssh", ssh)
            with address_from(command) as url:
                _read_slowly(rig.jupyter_at(url), "files/large", megabytes)
                (supervisor,) = [pid for pid, line in rig.processes() if _is_supervisor(line)]
                client, node = (
                    peak_mib([command.pid, *background_pids(rig)]),
                    peak_mib([supervisor]),
                )
            figures = f"client {client:.0f} MiB, supervisor {node:.0f} MiB"
            print(f"  {ssh:8} {megabytes:4} MB: {figures}", flush=True)


def _is_supervisor(command_line):
    return "/payload/" in command_line and command_line.split()[1:-1] == ["-I"]


def _read_slowly(jupyter, path, megabytes):
    began, received = time.monotonic(), 0
    for piece in jupyter.request("GET", path, stream=True).iter_content(len(BLOCK)):
        received += len(piece)
        time.sleep(max(0, began + received / 100e6 - time.monotonic()))
    assert received == megabytes * len(BLOCK)


def _load_page(rig, tunnel):
    set_settings(tunnel.jupyter, "@jupyterlab/apputils-extension:notification", **QUIET)
    program = shutil.which("chromium-headless-shell")
    with rig.network("laptop"), chromium(program, light=False) as browser:
        page = browser.new_page()
        began = time.monotonic()
        page.goto(tunnel.jupyter.url, wait_until="commit")
        page.wait_for_function("document.querySelector('.jp-LauncherCard')", polling=20)
        return time.monotonic() - began


def _round_trips(rig, tunnel):
    path = f"api/kernels/{tunnel.jupyter.kernel()}/channels"
    with contextlib.closing(tunnel.jupyter.websocket(path)) as channel:
        idle = statistics.median(_run_cell(channel) for _ in range(15))
        with _downloading(rig, tunnel):
            return idle, statistics.median(_run_cell(channel) for _ in range(25))


def _run_cell(channel):
    request, began = execute_request("1"), time.monotonic()
    channel.send(json.dumps(request))
    awaited = {"execute_result", "execute_reply"}
    while awaited:
        message = json.loads(channel.recv())
        if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
            awaited.discard(message["msg_type"])
    took = time.monotonic() - began
    time.sleep(0.03)
    return 1000 * took


@contextlib.contextmanager
def _downloading(rig, tunnel):
    done = threading.Event()

    def drain():
        while not done.is_set() and stream.recv(len(BLOCK)):
            pass

    with _open(rig, tunnel, "down", 10**6) as stream:
        reader = threading.Thread(target=drain)
        reader.start()
        time.sleep(1)  # for it to reach its speed
        yield
        assert reader.is_alive(), "the download ended early"
        done.set()
        reader.join()


def _both_ways(megabytes, rig, tunnel):
    began, left, buffer = time.monotonic(), megabytes * len(BLOCK), bytearray(len(BLOCK))
    with _open(rig, tunnel, "down", megabytes) as stream:
        while left > 0:
            count = stream.recv_into(buffer)
            assert count, "the download was cut short"
            left -= count
    turned = time.monotonic()
    with _open(rig, tunnel, "up", megabytes) as stream:
        for _ in range(megabytes):
            stream.sendall(BLOCK)
        assert stream.recv(1) == b"!"
    return megabytes / (turned - began), megabytes / (time.monotonic() - turned)


def _open(rig, tunnel, direction, megabytes):
    with rig.network("laptop"):
        stream = socket.create_connection(("127.0.0.1", tunnel.bytes_port))
    stream.sendall(f"{direction} {megabytes}\n".encode())
    return stream
