"""What the tests of renewal share."""

import contextlib
import json
from urllib.parse import urlsplit

import websocket

from tests.flows.cases import GRETE, ZREK
from tests.waiting import PATIENCE, wait_for

SLURM, GRID_ENGINE = GRETE, ZREK
LAB = ("-m", "jupyterlab")


def renew(rig, site, *options):
    """Returns the id of the next job."""
    done = rig.gpunb("renew", *site, *options, "--json")
    assert done.status == 0, str(done)
    return done.event("submitted")["job_id"]


def await_standby(rig, session, number=2):
    wait_for((rig.folder(f"{session}.{number}") / "heartbeat").exists, "the next job to stand by")


def keep_busy(rig, jupyter):
    """Runs a cell until the returned function is called."""
    wait = "while not os.path.exists('go'): time.sleep(0.05)"
    jupyter.run(f"import os, time; print('busy', flush=True)\n{wait}", until="busy\n")
    return (rig.home() / "go").touch


class Page:
    """A page's socket to the gpunb command."""

    def __init__(self, rig, url, token=None):
        address = urlsplit(url)
        session, token = address.path.split("/")[1], token or url.partition("token=")[2]
        with rig.network("laptop"):
            self._socket = websocket.create_connection(
                f"ws://{address.netloc}/{session}/jupyterlab-gpu/v1/client",
                PATIENCE,
                http_no_proxy=["*"],
            )
        rig.undo.callback(self.close)
        self.state = None
        self._socket.send(json.dumps({"type": "hello", "token": token}))

    def receive(self):
        message = json.loads(self._socket.recv())
        self.state = message if message["type"] == "state" else self.state
        return message

    def until(self, holds):
        while not (self.state and holds(self.state)):
            self.receive()
        return self.state

    def ask(self, kind, **fields):
        """Returns the error, if any."""
        self._socket.send(json.dumps({"type": kind, **fields}))
        while (message := self.receive())["type"] != "done":
            pass
        return message["error"]

    def close(self):
        with contextlib.suppress(OSError):
            self._socket.shutdown()
