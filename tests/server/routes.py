"""The extension's routes, used as a page uses them."""

import contextlib
import json

import requests

STREAM = "jupyterlab-gpu/v1/stream"
RELEASE = "jupyterlab-gpu/v1/release"
END_PROCESS = "jupyterlab-gpu/v1/end-process"
FAREWELL = "jupyterlab-gpu/v1/farewell"
SAVED = json.dumps({"type": "saved", "failures": []})


def open_stream(lab):
    stream = lab.websocket(STREAM)
    stream.send(json.dumps({"type": "interval", "seconds": 0.5}))
    return contextlib.closing(stream)


def next_message(stream, kind):
    while (message := json.loads(stream.recv()))["type"] != kind:
        pass
    return message


def shut_down(lab):
    with contextlib.suppress(requests.ConnectionError):  # it may stop before it answers
        lab.request("POST", "api/shutdown")
