"""An unexpected error in the server's background work reaches its log, and harms nothing else."""

import asyncio
import json
import logging
from unittest import mock

import pytest
from jupyter_client.session import Session
from tornado.websocket import WebSocketClosedError

from jupyterlab_gpu.cells.journal import Journal
from jupyterlab_gpu.server.handlers import StreamHandler
from jupyterlab_gpu.server.recording import writer
from jupyterlab_gpu.server.recording.connection import with_recording
from jupyterlab_gpu.server.recording.recorder import Recorder
from jupyterlab_gpu.server.recording.subscription import OutputSubscription

LOG = logging.getLogger(__name__)
BUG = RuntimeError("a bug")
REQUEST = {"header": {"msg_type": "execute_request", "msg_id": "a"}, "content": {"code": "work()"}}


@pytest.fixture
def logged(caplog):
    """The errors that have been logged with a traceback."""
    return lambda: [each.exc_info[1] for each in caplog.records if each.name == LOG.name]


def test_a_failed_write_of_the_journal_is_logged(tmp_path, monkeypatch, logged):
    monkeypatch.setattr(writer, "_open_private", mock.Mock(side_effect=BUG))
    journal = Journal()
    journal.add_run({"id": "a"})

    asyncio.run(writer.JournalWriter(str(tmp_path), journal, LOG).close())

    assert logged() == [BUG]


def test_a_request_that_cannot_be_recorded_still_reaches_the_kernel(logged):
    class Connection:
        kernel_id, subprotocol, log = "kernel", None, LOG
        channels, websocket_handler = ("shell",), mock.Mock()

        def handle_incoming_message(self, message):
            delivered.append(message)

    delivered, sent = [], ["{", "[1]", "{}", json.dumps(REQUEST)]
    connection = with_recording(Connection, mock.Mock(**{"record_request.side_effect": BUG}))()
    connection._kernel_clients = mock.Mock(**{"intercept.return_value": False})

    for message in sent:
        connection.handle_incoming_message(message)

    assert (delivered, logged()) == (sent, [BUG])


def test_output_that_cannot_be_recorded_is_logged_once(logged):
    manager = mock.Mock(ports=[], session=Session())
    runs = mock.Mock(**{"on_message.side_effect": KeyError("a bug")})
    OutputSubscription(manager, runs, LOG)
    (receive,) = manager.connect_iopub().on_recv.call_args.args
    output = manager.session.serialize(manager.session.msg("stream", {"text": "hello"}))

    for frames in ([b"nonsense"], output, output):
        receive(frames)

    assert (runs.on_message.call_count, logged()) == (2, [runs.on_message.side_effect])


def test_a_failed_lookup_of_a_runs_notebook_is_logged(tmp_path, logged):
    server = mock.MagicMock()
    server.kernel_manager.get_kernel().ports = []
    server.session_manager.get_session = mock.AsyncMock(side_effect=BUG)

    async def record():
        recorder = Recorder(server, str(tmp_path), LOG)
        recorder.record_request("kernel", REQUEST)
        await recorder.close()

    asyncio.run(record())

    assert logged() == [BUG]


@pytest.mark.parametrize(("error", "errors"), [(BUG, [BUG]), (WebSocketClosedError(), [])])
def test_a_failed_send_to_a_page_is_logged_unless_the_page_has_gone(logged, error, errors):
    async def send():
        sending = asyncio.get_running_loop().create_future()
        StreamHandler._send(mock.Mock(log=LOG, write_message=lambda _: sending), "{}")
        sending.set_exception(error)
        await asyncio.sleep(0)

    asyncio.run(send())

    assert logged() == errors
