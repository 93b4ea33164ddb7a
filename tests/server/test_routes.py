"""The server extension in a real JupyterLab, as a plain `pip install` leaves it."""

import contextlib

import pytest
import websocket

from tests.driver.simulator import MIB, card, uuid
from tests.server.lab import WORKLOAD, Session
from tests.server.routes import END_PROCESS, FAREWELL, RELEASE, STREAM, next_message, open_stream
from tests.waiting import wait_for


def test_the_status_has_the_assigned_gpus_and_is_no_activity(gpus, start_lab):
    gpus.set(card(), card(utilization=None), card(used=7, utilization=30))
    lab = start_lab(CUDA_VISIBLE_DEVICES="2,1")
    activity = lab.request("GET", "api/status").json()["last_activity"]

    status = lab.status()
    with open_stream(lab) as stream:
        assert next_message(stream, "history")["samples"][0]["gpus"] == [[30, 7 * MIB], [None, 0]]
        assert next_message(stream, "status")["status"]["gpus"] == status["gpus"]

    keys = ("cuda_index", "uuid", "name", "memory_used", "memory_total", "utilization")
    assert [tuple(gpu[key] for key in keys) for gpu in status["gpus"]] == [
        (0, uuid(2), "Simulated GPU", 7 * MIB, 16384 * MIB, 30),
        (1, uuid(1), "Simulated GPU", 0, 16384 * MIB, None),
    ]
    assert (status["job"], status["problem"]) == (None, None)
    assert lab.request("GET", "api/status").json()["last_activity"] == activity
    assert lab.request("POST", RELEASE).status_code == 404
    with open(f"/proc/{lab.process.pid}/maps") as maps:
        assert "libcuda" not in (loaded := maps.read())
    assert "libnvidia-ml" not in loaded


def test_every_route_refuses_a_caller_who_is_not_logged_in(gpus, start_lab):
    gpus.set(card())
    lab = start_lab(Session)
    past_xsrf = {"Cookie": "_xsrf=ab", "X-XSRFToken": "ab"}

    for headers in (past_xsrf, {**past_xsrf, "Authorization": "token wrong"}):
        assert lab.request("GET", "jupyterlab-gpu/v1/status", headers=headers).status_code == 403
        for route in (RELEASE, END_PROCESS, FAREWELL, "jupyterlab-gpu/v1/save", "api/shutdown"):
            assert lab.request("POST", route, headers=headers).status_code == 403
        saving = {**headers, "X-Gpunb-Save": "{}"}
        assert lab.request("PUT", "api/contents/a.txt", headers=saving).status_code == 403
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            lab.websocket(STREAM, header=headers)
    assert lab.status()["job"]["site"] == "local"


def test_memory_belongs_to_the_notebook_with_its_children_and_orphans(gpus, start_lab):
    gpus.set(card(), card())
    lab = start_lab()
    holder = f"{WORKLOAD}; workload.hold(int(sys.argv[1])); print(flush=True); sys.stdin.read()"
    children = f"""
import subprocess, sys
pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child = subprocess.Popen([sys.executable, "-c", {holder!r}, "20"], start_new_session=True, **pipes)
orphan = subprocess.Popen(["sh", "-c", '("$@" <&3 &) 3<&0', "sh", *child.args[:3], "3"], **pipes)
child.stdout.readline(), orphan.stdout.readline()
"""
    train, other = lab.notebook("train.ipynb"), lab.notebook("other.ipynb")
    lab.run(f"{WORKLOAD}; workload.hold(100)\n{children}", kernel=train)
    lab.run(f"{WORKLOAD}; workload.hold(50, device=1)", kernel=other)

    def held():
        holders = [gpu["holders"] for gpu in lab.status()["gpus"]]
        return [[(h.get("path"), h["memory"] // MIB) for h in each or ()] for each in holders]

    wait_for(lambda: held() == [[("train.ipynb", 123)], [("other.ipynb", 50)]], held)
    lab.request("DELETE", f"api/kernels/{other}")
    wait_for(lambda: held()[1] == [], held)


def test_a_hung_driver_never_blocks_jupyter(gpus, start_lab):
    gpus.set(card())
    lab = start_lab(Session)
    lab.status()

    gpus.set(card(), nvml_hang=1)

    status = wait_for(lambda: (now := lab.status())["problem"] and now, "the problem")
    assert "not answering" in status["problem"]
    assert status["job"]["memory_used"] > 0
    assert lab.evaluate("6 * 7") == 42


def test_a_stream_that_talks_nonsense_is_closed_and_harms_no_other(gpus, start_lab):
    gpus.set(card())
    lab = start_lab()

    with open_stream(lab) as good:
        for nonsense in ("[]", "{", '{"type": "interval", "seconds": "x"}', '{"type": "saved"}'):
            with contextlib.closing(lab.websocket(STREAM)) as bad:
                bad.send(nonsense)
                wait_for(lambda: bad.recv() == "", "it to close")
        assert next_message(good, "status")["status"]["gpus"]

    assert "Traceback" not in (lab.home / "log").read_text()
