"""What another user of the same machines can see and reach."""

import json
import socket
import ssl
from pathlib import Path

import pytest

from tests.cluster.rig import MACHINES


@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_the_token_and_the_key_are_nowhere_that_others_can_look(rig, site):
    rig.write("alice", ".profile", "umask 000\n")
    rig.write("dev", "bin/browser", '#!/bin/sh\necho "$@" >~/opened\n', 0o755)
    client = rig.start("connect", site, "--host", "login", "--json", "-v", env=["BROWSER=browser"])
    jupyter, ready = rig.jupyter(client), client.event("ready")
    jupyter.request("GET", f"?token={jupyter.token}", headers={})  # old servers log this URL
    key = (rig.folder(ready["session"]) / "key.pem").read_text().splitlines()[2]
    rig.wait_for_file(rig.home("dev") / "opened", lambda text: text.startswith("file://"))

    places = {
        "kernel's environment": jupyter.evaluate("repr(os.environ)"),
        "browser's command line": (rig.home("dev") / "opened").read_text(),
        "job record": rig.on("login", "scontrol -d show job; qstat -j '*'; true"),
        "job script": rig.on("login", f"scontrol write batch_script {ready['job_id']} -; true"),
        "log": rig.gpunb("logs", site, "--host", "login").stdout,
        "-v output": client.stderr,
    }
    for pid, command in rig.processes():
        places[command] = command + read_if_there(f"/proc/{pid}/environ")
    assert [name for name, text in places.items() if jupyter.token in text or key in text] == []

    for machine in MACHINES:
        search = f"grep -rlsF -D skip -e {jupyter.token} -e '{key}' /home /tmp /dev/shm /var/spool"
        assert rig.on(machine, f"{search}; true", "bob") == ""
    assert {path.name for path in rig.files_holding(key)} == {"key.pem"}


def read_if_there(path):
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_another_user_gets_nothing_from_our_ports_or_our_kernels(rig, site):
    client = rig.connect(site, "--host", "login")
    jupyter, session = rig.jupyter(client), client.event("ready")["session"]
    kernel = json.loads(
        jupyter.run("import ipykernel; print(open(ipykernel.get_connection_file()).read())")
    )

    assert kernel["transport"] == "ipc"
    assert "Permission denied" in rig.on("besso", f"ls {kernel['ip']}-1 2>&1; true", "bob")
    listening = rig.on("besso", "ss -Hltne | grep uid:2001").splitlines()
    # ipykernel takes its forks' output in on this port, with a key, and sends nothing out.
    inlet = jupyter.evaluate("sys.stdout.pub_thread._pipe_port")
    expected = {"0.0.0.0:7778", "127.0.0.1:7777", f"127.0.0.1:{inlet}"}
    assert {line.split()[3] for line in listening} == expected

    request = f"GET /{session}/api/contents HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n".encode()
    assert b" 403 " in answer(rig, "besso", ("127.0.0.1", 7777), request)
    assert b"HTTP" not in answer(rig, "login", ("10.78.0.11", 7778), request)
    no_certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    no_certificate.check_hostname, no_certificate.verify_mode = False, ssl.CERT_NONE
    header = b'{"version": 1, "target": "jupyter"}\n'
    assert answer(rig, "login", ("10.78.0.11", 7778), header + request, no_certificate) == b""


def answer(rig, machine, address, request, tls=None):
    with rig.network(machine):
        stream = socket.create_connection(address, timeout=30)
    try:
        stream = tls.wrap_socket(stream) if tls else stream
        stream.sendall(request)
        return stream.recv(100)
    except (ssl.SSLError, ConnectionError):
        return b""
    finally:
        stream.close()


@pytest.mark.thorough
def test_kernels_can_be_put_on_tcp_for_those_that_need_it(rig):
    rig.configure("[sites.solo]\nkernel_ipc = false\n")

    jupyter = rig.jupyter(rig.connect("solo"))

    assert jupyter.evaluate("get_ipython().kernel.parent.transport") == "tcp"


def test_a_server_that_answers_without_the_token_is_stopped(rig):
    everyone = """
from jupyter_server.auth import IdentityProvider, User
class Everyone(IdentityProvider):
    def get_user(self, handler):
        return User("anyone")
c.ServerApp.identity_provider_class = Everyone
"""
    rig.write("alice", ".jupyter/jupyter_server_config.py", everyone)

    assert "Jupyter answered without its token" in rig.connect("login").failure()
