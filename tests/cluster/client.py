"""A gpunb process on the laptop, with no terminal."""

import contextlib
import json
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

from tests.waiting import PATIENCE, wait_for


class Client:
    def __init__(self, command):
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            errors="replace",
        )
        self.stdout = self.stderr = ""
        self._readers = [
            threading.Thread(target=self._read, args=(n,)) for n in ("stdout", "stderr")
        ]
        for reader in self._readers:
            reader.start()

    @property
    def status(self):
        return self._process.poll()

    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def event(self, name, where=lambda event: True, number=1):
        """Waits for the `number`th JSON event of this name for which `where` holds."""

        def look():
            over = not any(reader.is_alive() for reader in self._readers)
            found = [event for event in self.events() if event["event"] == name and where(event)]
            assert found[number - 1 :] or not over, f"no {name} event from {self}"
            return found[number - 1 :]

        return wait_for(look, lambda: f"{name} from {self}")[0]

    def urls(self):
        return re.findall(r"http://\S+token=\w+", self.stdout)

    def signal(self, number):
        with contextlib.suppress(OSError):
            for pid in self._pids():
                os.kill(pid, number)
            if number == signal.SIGCONT:  # nsenter stops when its child does
                self._process.send_signal(number)

    def wait_until_it_handles_signals(self):
        """Waits until gpunb has a handler for SIGTERM. Before that, Python is still starting."""

        def handles(pid):
            caught = re.search(r"SigCgt:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
            return int(caught, 16) >> (signal.SIGTERM - 1) & 1

        def started():
            with contextlib.suppress(OSError):
                return self.status is not None or any(map(handles, self._pids()))

        wait_for(started, self)

    def _pids(self):
        """gpunb itself is the child of the nsenter that we started."""
        pid = self._process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children")
        return list(map(int, children.read_text().split())) if self.status is None else []

    def finish(self):
        """Waits for it to exit, and checks that it did not crash."""
        self._process.wait(PATIENCE)
        for reader in self._readers:
            reader.join(PATIENCE)
        assert "Traceback" not in self.stderr
        assert "does not expect" not in self.stderr
        return self

    def failure(self):
        """Wait for it to fail, and return all that it told the user."""
        assert self.finish().status == 1, str(self)
        assert self.events()[-1]["event"] == "error"
        return self.stderr

    def _read(self, name):
        with getattr(self._process, name) as stream:
            for line in stream:
                setattr(self, name, getattr(self, name) + line)

    def __str__(self):
        return f"{self._process.args[3:]} (status {self.status})\n{self.stdout}{self.stderr}"
