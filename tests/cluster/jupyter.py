"""A Jupyter client that is not a browser."""

import ast
import contextlib
import json
import re
import uuid
from urllib.parse import quote

import requests
import websocket

from tests.waiting import PATIENCE


def execute_request(code, client=None):
    name = uuid.uuid4().hex
    header = {"msg_id": name, "session": client or name, "msg_type": "execute_request"}
    return {
        "channel": "shell",
        "header": {**header, "version": "5.2"},
        "parent_header": {},
        "metadata": {},
        "content": {"code": code, "silent": False},
    }


def await_subscription(channel):
    """Waits until the server has subscribed to the kernel's output.

    Notebook 5 opens a websocket before that, and loses output.
    """
    ours = uuid.uuid4().hex
    while True:
        request = execute_request("", client=ours)
        request["header"]["msg_type"], request["content"] = "kernel_info_request", {}
        channel.send(json.dumps(request))
        replied = subscribed = False
        while not replied:
            message = json.loads(channel.recv())
            if message["parent_header"].get("session") == ours:
                replied = message["channel"] == "shell"
                subscribed |= message["channel"] == "iopub"
        if subscribed:
            return


class Jupyter:
    def __init__(self, url, network=contextlib.nullcontext):
        self.url = url
        self.base, self.token = re.fullmatch(r"(.*/)\w*\?token=(\w+)", url).groups()
        self._network = network
        self._headers = {"Authorization": f"token {self.token}"}

    def request(self, method, path, **options):
        with self._network(), requests.Session() as web:
            web.trust_env = False
            options = {"headers": self._headers, "timeout": PATIENCE, **options}
            return web.request(method, self.base + path, **options)

    def status(self):
        return self.request("GET", "jupyterlab-gpu/v1/status").json()

    def notebook(self, path):
        """Makes an empty notebook with a running kernel, and returns that kernel's id."""
        spec = {"name": "python3", "display_name": "Python 3"}
        cell = {"cell_type": "code", "id": "a", "source": "", "metadata": {}, "outputs": []}
        content = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": spec}}
        content["cells"] = [{**cell, "execution_count": None}]
        file = {"type": "notebook", "content": content}
        self.request("PUT", f"api/contents/{quote(path)}", json=file).raise_for_status()
        session = {"path": path, "name": path, "type": "notebook", "kernel": {"name": "python3"}}
        return self.request("POST", "api/sessions", json=session).json()["kernel"]["id"]

    def websocket(self, path, **options):
        with self._network():
            options = {"header": self._headers, "http_no_proxy": ["*"], **options}
            return websocket.create_connection(f"ws{self.base[4:]}{path}", PATIENCE, **options)

    def kernel(self):
        """The id of the first kernel, which is started if there is none."""
        kernels = self.request("GET", "api/kernels").json()
        return (kernels[0] if kernels else self.request("POST", "api/kernels").json())["id"]

    def evaluate(self, expression, after=""):
        """The value of a literal expression, in a cell that begins with `after`."""
        return ast.literal_eval(
            self.run(f"import os, socket, sys\n{after}\nprint(repr({expression}))")
        )

    def where(self):
        """The kernel's host and its CUDA_VISIBLE_DEVICES."""
        return self.evaluate("(socket.gethostname(), os.environ.get('CUDA_VISIBLE_DEVICES'))")

    def run(self, code, until=None, kernel=None, displays=False):
        """What a cell prints, and if asked displays, up to its end or to the text `until`."""
        channel = self.websocket(f"api/kernels/{kernel or self.kernel()}/channels")
        cell = execute_request(code)
        ours = cell["header"]["msg_id"]
        printed = ""
        with contextlib.closing(channel):
            await_subscription(channel)
            channel.send(json.dumps(cell))
            while printed != until:
                message = json.loads(channel.recv())
                content = message["content"]
                if message["parent_header"].get("msg_id") == ours:
                    assert message["msg_type"] != "error", content
                    if content.get("name") == "stdout":
                        printed += content["text"]
                    if displays and message["msg_type"] == "display_data":
                        printed += content["data"]["text/plain"]
                    if content.get("execution_state") == "idle":
                        break
        return printed
