"""Two jobs of a session, played by one `gpunb connect local` and its supervisor's routes."""

import ast
import contextlib
import json
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.jupyter import await_subscription, execute_request


@dataclass
class Cell:
    stdout: str = ""
    stderr: str = ""
    error: str | None = None
    count: int | None = None

    @property
    def text(self):
        return self.stdout + self.stderr


class Notebook:
    """A client with no sidebar."""

    def __init__(self, jupyter, path, kernel="python3", connect=True):
        self.jupyter, self.path = jupyter, path
        session = {"path": path, "name": path, "type": "notebook", "kernel": {"name": kernel}}
        session = jupyter.request("POST", "api/sessions", json=session).json()
        self.session, self.kernel = session["id"], session["kernel"]["id"]
        self.channel = None
        if connect:
            self.connect()

    def connect(self):
        self.channel = self.jupyter.websocket(f"api/kernels/{self.kernel}/channels")

    def send(self, code):
        request = execute_request(code)
        self.channel.send(json.dumps(request))
        return request["header"]["msg_id"]

    def follow(self, request, until=None):
        """A cell's output from here to its end, or to the text `until`."""
        cell = Cell()
        while not (until and until in cell.text):
            message = json.loads(self.channel.recv())
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["msg_type"] == "stream":
                setattr(cell, content["name"], getattr(cell, content["name"]) + content["text"])
            elif message["msg_type"] == "error":
                cell.error = f"{content['ename']}: {content['evalue']}"
            elif message["msg_type"] == "execute_input":
                cell.count = content["execution_count"]
            elif content.get("execution_state") == "idle":
                break
        return cell

    def run(self, code):
        cell = self.follow(self.send(code))
        assert cell.error is None, cell
        return cell

    def evaluate(self, expression):
        return ast.literal_eval(self.run(f"print(repr(({expression})))").stdout.splitlines()[-1])

    def restart(self):
        self.jupyter.request("POST", f"api/kernels/{self.kernel}/restart").raise_for_status()
        self.connect()
        await_subscription(self.channel)

    def shut_down(self):
        if self.channel:
            self.channel.close()
        self.jupyter.request("DELETE", f"api/sessions/{self.session}")


class Jobs:
    def __init__(self, jupyter):
        self.jupyter = jupyter
        self.notebooks = []
        (record,) = (jupyter.home / ".gpunb/sessions").iterdir()
        self.folder = record / "variables"

    def open(self, path=None, kernel="python3", connect=True):
        notebook = Notebook(self.jupyter, path or f"{uuid.uuid4().hex}.ipynb", kernel, connect)
        self.notebooks.append(notebook)
        return notebook

    def post(self, route, **body):
        self.jupyter.request("POST", f"jupyterlab-gpu/v1/{route}", json=body).raise_for_status()

    def save(self, seconds=60, interrupt=True, insist=False):
        self.post("variables/save", seconds=seconds, interrupt=interrupt, insist=insist)

    def add_kernel(self, name, language, *command):
        spec = self.jupyter.home / f".local/share/jupyter/kernels/{name}/kernel.json"
        spec.parent.mkdir(parents=True, exist_ok=True)
        argv = [*map(str, command), "-f", "{connection_file}"]
        spec.write_text(json.dumps({"argv": argv, "language": language, "display_name": name}))

    def files(self):
        # Unlike rglob, os.walk passes over a folder that is removed meanwhile.
        walked = os.walk(self.folder)
        paths = (Path(folder, name) for folder, _, names in walked for name in names)
        return sorted(filter(Path.is_file, paths))

    def next_job(self):
        """Ends every kernel, and leaves the folder as the end of a job would."""
        aside = self.folder.with_name("aside")
        with contextlib.suppress(FileNotFoundError):
            self.folder.rename(aside)
        self.shut_down()
        with contextlib.suppress(FileNotFoundError):
            aside.rename(self.folder)

    def move(self, notebook):
        """The same notebook, in the next job."""
        self.save()
        self.next_job()
        return self.open(notebook.path)

    def shut_down(self):
        while self.notebooks:
            self.notebooks.pop().shut_down()
