"""A project and its folder on "the cluster", which is this computer, with real bash."""

import contextlib
import os
import socket
from pathlib import Path

from jupyterlab_gpu.client.cancellation import Cancellation
from jupyterlab_gpu.client.prompter import Nobody
from jupyterlab_gpu.client.remote.caller import Caller
from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.ssh.connection import answered_probe
from jupyterlab_gpu.client.ssh.local import Local
from jupyterlab_gpu.client.sync.pull import pull
from jupyterlab_gpu.client.sync.push import push
from jupyterlab_gpu.client.sync.sides import Place
from tests.client.fakes import RecordingView
from tests.waiting import wait_for


class Link(Local):
    """Counts the bytes that cross it, and goes dead after `lasts` of them."""

    def __init__(self, lasts=None, meanwhile=lambda link: None):
        super().__init__()
        self.lasts, self.meanwhile, self.carried = lasts, meanwhile, 0
        self.is_cut = False

    @contextlib.contextmanager
    def shell(self):
        with super().shell() as self._stream:
            try:
                yield self
            finally:  # as sshd does, let the server see the end and tidy up
                self._stream.settimeout(60)
                with contextlib.suppress(OSError):
                    self._stream.shutdown(socket.SHUT_WR)
                    wait_for(self._is_drained, "the server to exit")

    def _is_drained(self):
        while self._stream.recv(1 << 20):
            pass
        return True

    def probe(self):
        return answered_probe(not self.is_cut)

    def settimeout(self, seconds):
        self._stream.settimeout(seconds)

    def send(self, data):
        return self._carry(self._stream.send, data)

    def recv_into(self, buffer):
        return self._carry(self._stream.recv_into, buffer)

    def _carry(self, move, data):
        self.meanwhile(self)
        self.is_cut = self.lasts is not None and self.carried >= self.lasts
        if self.is_cut:
            raise ConnectionResetError
        size = move(memoryview(data)[: None if self.lasts is None else self.lasts - self.carried])
        self.carried += size
        return size


class Side:
    def __init__(self, root):
        self.root = root

    def __truediv__(self, path):
        return self.root / path

    def write(self, path, content):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def contents(self):
        """Each file's text, or link's target, by its path."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            for path in (Path(folder, name) for name in (*folders, *names)):
                if path.is_symlink():
                    found[str(path.relative_to(self.root))] = f"-> {os.readlink(path)}"
                elif path.is_file():
                    found[str(path.relative_to(self.root))] = path.read_text("latin-1")
        return found


class Folders:
    """It also stands in for the SiteLogin."""

    def __init__(self, tmp_path):
        self.here, self.there = Side(tmp_path / "laptop"), Side(tmp_path / "cluster" / "project")
        self.here.root.mkdir()
        self.ignore, self.dir = (), str(self.there.root)
        self.login = LoginSettings("local", None)
        self.caller = Caller(RecordingView(), Nobody(), Cancellation())
        self.link = None

    @property
    def place(self):
        return Place(Project(self.here.root, ignore=self.ignore), self.dir)

    def use_connection(self, work):
        return work(self.link)

    def push(self, link=None, approve=None):
        self.link = link or Link()
        return push(self, self.place, approve)

    def pull(self, *named, link=None):
        self.link = link or Link()
        return pull(self, self.place, named)

    def start_with(self, **files):
        for name, content in files.items():
            self.here.write(name.replace("__", "/"), content)
        return self.push()
