"""After an outage, what a page sent on its old socket may arrive after it has opened a new one."""

import json
import resource
from contextlib import closing

from jupyter_server.services.kernels.connection.base import serialize_msg_to_ws_v1

from tests.server.lab import Session


def test_a_late_message_on_a_replaced_socket_does_the_server_no_harm(start_lab):
    lab = start_lab(Session)
    path = f"api/kernels/{lab.kernel()}/channels?session_id=page"
    binary = {"subprotocols": ["v1.kernel.websocket.jupyter.org"]}
    header = json.dumps({"msg_id": "late", "msg_type": "kernel_info_request"}).encode()
    resource.prlimit(lab.evaluate("os.getppid()"), resource.RLIMIT_DATA, (2**30, 2**30))

    with closing(lab.websocket(path, **binary)) as old, closing(lab.websocket(path, **binary)):
        old.send_binary(serialize_msg_to_ws_v1([header, b"{}", b"{}", b"{}"], "shell"))
        old.close()  # which waits for the server to have read that

    assert lab.evaluate("2") == 2
    logs = [lab.home / "log", *lab.home.glob(".gpunb/sessions/*/log")]
    assert "Traceback" not in "".join(log.read_text() for log in logs)
