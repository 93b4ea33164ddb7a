"""Before the server stops, every page is asked to save and is then told why."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.lab import Session
from tests.server.routes import FAREWELL, RELEASE, SAVED, next_message, open_stream, shut_down
from tests.waiting import PATIENCE


def test_a_farewell_waits_for_saves_but_not_for_a_silent_page(start_lab):
    lab = start_lab(Session)
    for nonsense in ([], {"reason": "idle"}, {"reason": 1, "seconds": 1}):
        assert lab.request("POST", FAREWELL, json=nonsense).status_code == 400

    with open_stream(lab) as page, open_stream(lab) as silent, ThreadPoolExecutor() as pool:
        next_message(page, "status"), next_message(silent, "status")
        asking = pool.submit(lab.request, "POST", FAREWELL, json={"reason": "idle", "seconds": 1})
        next_message(page, "save")
        page.send(SAVED)

        for each in (page, silent):
            assert next_message(each, "ending")["reason"] == "idle"
        assert asking.result().status_code == 200


def terminate(lab):
    os.kill(lab.evaluate("os.getppid()"), signal.SIGTERM)


def release(lab):
    assert lab.request("POST", RELEASE).status_code == 202


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("end", "reason"), [(terminate, "signal"), (shut_down, "shutdown"), (release, "stopped")]
)
def test_a_page_can_still_save_when_the_server_is_told_to_stop(start_lab, end, reason):
    lab = start_lab(Session)

    with open_stream(lab) as page, ThreadPoolExecutor() as pool:
        next_message(page, "status")
        ending = pool.submit(end, lab)
        next_message(page, "save")
        file = {"type": "file", "format": "text", "content": "last words"}
        assert lab.request("PUT", "api/contents/last.txt", json=file).ok
        page.send(SAVED)

        assert next_message(page, "ending")["reason"] == reason
        ending.result()

    lab.process.wait(PATIENCE)
    assert (lab.home / "last.txt").read_text() == "last words"
