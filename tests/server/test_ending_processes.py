"""The route behind a process's cross ends what is the user's and on a GPU, and nothing else."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from jupyterlab_gpu.server.processes import why_not_end
from tests.driver.simulator import card
from tests.server.lab import WORKLOAD, configure
from tests.server.routes import END_PROCESS
from tests.waiting import PATIENCE, wait_for


def listed(lab, pid):
    def find():
        holders = lab.status()["gpus"][0]["holders"] or ()
        return next((each for each in holders if each.get("pid") == pid), None)

    return {"pid": pid, "command": wait_for(find, f"process {pid}")["command"]}


def test_it_ends_a_process_even_if_stopped_and_refuses_all_that_is_not_listed(gpus, start_lab):
    gpus.set(card(), card())
    lab = start_lab(CUDA_VISIBLE_DEVICES="0")
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(gpus.running("workload.hold(64)"))
        on_another_gpu = stack.enter_context(
            gpus.running("workload.hold(64)", CUDA_VISIBLE_DEVICES="1")
        )
        kernel = lab.evaluate("os.getpid()", after=f"{WORKLOAD}; workload.hold(8)")
        target = listed(lab, ours.pid)

        def status_of(body):
            return lab.request("POST", END_PROCESS, json=body).status_code

        assert status_of({**target, "pid": on_another_gpu.pid}) == 409
        assert status_of({**target, "command": "what had this pid before"}) == 409
        assert status_of({"pid": kernel, "command": "python -m ipykernel_launcher"}) == 409
        for body in ([], {}, {"pid": ours.pid}, {**target, "pid": str(ours.pid)}):
            assert status_of(body) == 400
        assert (ours.poll(), on_another_gpu.poll()) == (None, None)
        assert lab.evaluate("os.getpid()") == kernel

        ours.send_signal(signal.SIGSTOP)
        answer = lab.request("POST", END_PROCESS, json=target)

        assert answer.status_code == 200
        assert ours.wait(PATIENCE) == -signal.SIGTERM
        assert lab.request("POST", END_PROCESS, json=target).json() == {
            "ended": True
        }  # it has gone


@pytest.mark.thorough
def test_a_user_who_may_only_look_cannot_end_one(gpus, start_lab, tmp_path):
    gpus.set(card())
    configure(
        tmp_path,
        "from jupyter_server.auth import Authorizer\n"
        "class ReadOnly(Authorizer):\n"
        "    def is_authorized(self, handler, user, action, resource): return action == 'read'\n"
        "c.ServerApp.authorizer_class = ReadOnly\n",
    )
    lab = start_lab()
    with gpus.running("workload.hold(64)") as ours:
        assert lab.request("POST", END_PROCESS, json=listed(lab, ours.pid)).status_code == 403
        assert ours.poll() is None


def refusal_when_listed(pid):
    return why_not_end(pid, "python", [{"holders": [{"pid": pid, "command": "python"}]}])


def test_the_server_and_what_started_it_are_never_ended():
    assert "runs this Jupyter" in refusal_when_listed(os.getpid())
    assert "runs this Jupyter" in refusal_when_listed(os.getppid())


def test_a_listed_pid_must_still_be_this_users(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as child:
        assert refusal_when_listed(child.pid) is None
        someone_else = os.getuid() + 1
        monkeypatch.setattr(os, "getuid", lambda: someone_else)
        assert f"run in a terminal: kill {child.pid}" in refusal_when_listed(child.pid)
