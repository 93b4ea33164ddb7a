"""A kernel that says what a test tells it to, into a real journal."""

import itertools

from jupyterlab_gpu.cells import journal
from jupyterlab_gpu.cells.journal import Journal
from jupyterlab_gpu.server.recording.kernel_runs import KernelRuns


class Kernel:
    def __init__(self):
        self.journal = Journal()
        self.runs = KernelRuns("kernel", self.journal)
        self.clock = itertools.count(1)

    def request(self, name, code="work()", **content):
        message = {"header": {"msg_id": name}, "content": {"code": code, **content}}
        return self.runs.on_request({**message, "metadata": {"cellId": name}}, "/n.ipynb")

    def start(self, name):
        started = self.request(name)
        self.say(name, "execute_input", execution_count=len(self.journal.runs))
        return started

    def say(self, parent, kind, **content):
        self.runs.on_message(kind, next(self.clock), parent, content)

    def print(self, parent, text):
        self.say(parent, "stream", name="stdout", text=text)

    def end(self, name):
        self.say(name, "status", execution_state="idle")

    def reloaded(self):
        return journal.load(self.journal.take_unwritten(everything=True))
