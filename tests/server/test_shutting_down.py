"""A server that is told to stop gives the GPUs back, though Jupyter may hang or miss the signal."""

import json

import pytest

from jupyterlab_gpu.job.stopping_file import is_stopping, mark_stopping
from tests.server.lab import Session, configure
from tests.server.routes import SAVED, next_message, open_stream, shut_down
from tests.waiting import PATIENCE

NEVER_EXITS = "import threading; threading.Thread(target=threading.Event().wait).start()"
# As Python's stderr does, this refuses a line that comes in the middle of another.
SIGNAL_WHILE_LOGGING = """
import logging, signal

def write(record, under_way=[]):
    if under_way:
        raise RuntimeError("reentrant call")
    if "signal.txt" in record.getMessage():
        under_way.append(record)
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            under_way.clear()
    return True

logging.getLogger("ServerApp").addFilter(write)
"""


def ending(lab):
    assert lab.process.wait(PATIENCE) == 0
    return json.loads((lab.home / "log").read_text().splitlines()[-1])["reason"]


@pytest.mark.thorough
def test_the_session_ends_though_jupyter_hangs_while_it_shuts_down(start_lab, tmp_path):
    configure(tmp_path, NEVER_EXITS)
    lab = start_lab(Session)

    shut_down(lab)

    assert ending(lab) == "shutdown"


def test_another_jupyter_that_stops_inside_the_session_is_not_taken_for_ours(tmp_path):
    mark_stopping(str(tmp_path), 8888)

    assert is_stopping(str(tmp_path), 8888)
    assert not is_stopping(str(tmp_path), 7777)


def test_pages_save_at_a_signal_that_comes_while_jupyter_writes_its_log(start_lab, tmp_path):
    configure(tmp_path, SIGNAL_WHILE_LOGGING)
    lab = start_lab(Session)

    with open_stream(lab) as page:
        next_message(page, "status")
        file = {"type": "file", "format": "text", "content": ""}
        assert lab.request("PUT", "api/contents/signal.txt", json=file).ok
        next_message(page, "save")
        page.send(SAVED)

        assert next_message(page, "ending")["reason"] == "signal"
    lab.process.wait(PATIENCE)
