"""A Jupyter client that is not a browser."""

import ast
import contextlib
import json
import re
import uuid

import requests
import websocket

from tests.waiting import PATIENCE


class Jupyter:
    def __init__(self, url, network=contextlib.nullcontext):
        self.url = url
        self.base, self.token = re.fullmatch(r"(.*/)\w+\?token=(\w+)", url).groups()
        self._network = network
        self._headers = {"Authorization": f"token {self.token}"}

    def request(self, method, path, **options):
        with self._network(), requests.Session() as web:
            web.trust_env = False
            options = {"headers": self._headers, "timeout": PATIENCE, **options}
            return web.request(method, self.base + path, **options)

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
        return self.evaluate("(socket.gethostname(), os.environ.get('CUDA_VISIBLE_DEVICES'))")

    def run(self, code, until=None):
        """What a cell prints, up to its end or to the text `until`."""
        address = f"ws{self.base[4:]}api/kernels/{self.kernel()}/channels"
        with self._network():
            channel = websocket.create_connection(
                address, PATIENCE, header=self._headers, http_no_proxy=["*"]
            )
        ours = uuid.uuid4().hex
        header = {"msg_id": ours, "session": ours, "msg_type": "execute_request", "version": "5.2"}
        cell = {"header": header, "content": {"code": code, "silent": False}, "channel": "shell"}
        printed = ""
        with contextlib.closing(channel):
            channel.send(json.dumps({**cell, "parent_header": {}, "metadata": {}}))
            while printed != until:
                message = json.loads(channel.recv())
                content = message["content"]
                if message["parent_header"].get("msg_id") == ours:
                    assert message["msg_type"] != "error", content
                    if content.get("name") == "stdout":
                        printed += content["text"]
                    if content.get("execution_state") == "idle":
                        break
        return printed
