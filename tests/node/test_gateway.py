"""The gateway in this process, in front of a server that echoes."""

import contextlib
import os
import socket
import ssl
import threading

import pytest

from jupyterlab_gpu.client.launch.credentials import new_key
from jupyterlab_gpu.node import gateway
from jupyterlab_gpu.node.environment import Environment
from jupyterlab_gpu.node.shells import Shells
from jupyterlab_gpu.node.targets import Targets
from jupyterlab_gpu.wire import protocol
from jupyterlab_gpu.wire.relay import relay
from tests.waiting import PATIENCE


def echo(server):
    with contextlib.suppress(OSError):
        while True:
            with server.accept()[0] as peer:
                while chunk := peer.recv(65536):
                    peer.sendall(chunk)


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key.pem").write_text(new_key())
    return tmp_path / "key.pem"


@pytest.fixture
def address(key):
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=echo, args=(server,), daemon=True).start()
        targets = Targets(server.getsockname()[1], Shells(Environment([], "bash"), []))
        gateway.Gateway(listener, key, targets.by_name()).start()
        yield listener.getsockname()


def open_stream(address, context, header):
    stream = context.wrap_socket(socket.create_connection(address, PATIENCE))
    stream.sendall(header)
    return stream


def ping(address, context, header=None):
    with open_stream(address, context, header or protocol.header("control")) as control:
        control.sendall(protocol.PING)
        return protocol.read_line(control)


def test_bytes_cross_whole_in_both_directions_at_once(address, key):
    data = os.urandom(20_000_000)
    browser, ours = socket.socketpair()
    stream = open_stream(address, protocol.tls_context(key, False), protocol.header("jupyter"))

    def send():
        browser.sendall(data)
        browser.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    threading.Thread(target=relay, args=(ours, stream), daemon=True).start()

    with browser, browser.makefile("rb") as echoed:
        assert echoed.read() == data


def test_each_end_refuses_another_sessions_certificate(address, key, tmp_path):
    (tmp_path / "other.pem").write_text(new_key())
    stranger = protocol.tls_context(tmp_path / "other.pem", False)

    with pytest.raises(ssl.SSLCertVerificationError):
        ping(address, stranger)
    stranger.verify_mode = ssl.CERT_NONE
    answer = b""
    with contextlib.suppress(ssl.SSLError, ConnectionError):
        answer = ping(address, stranger)
    assert answer == b""
    assert ping(address, protocol.tls_context(key, False)) == protocol.PONG


@pytest.mark.parametrize("header", [b'{"version": 2, "target": "control"}\n', b"[]\n", b"\xff\n"])
def test_a_header_that_cannot_be_read_ends_the_stream(address, key, header):
    with open_stream(address, protocol.tls_context(key, False), header) as stream:
        assert stream.recv(1) == b""


def test_silent_strangers_are_dropped_oldest_first_and_keep_nobody_out(address, key, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_HANDSHAKES", 8)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(20)]

        assert ping(address, protocol.tls_context(key, False)) == protocol.PONG
        assert [stranger.recv(1) for stranger in idle[:12]] == [b""] * 12


def test_a_handshake_has_a_deadline(address, monkeypatch):
    monkeypatch.setattr(gateway, "HANDSHAKE_SECONDS", 0.1)

    with socket.create_connection(address, PATIENCE) as stranger:
        assert stranger.recv(1) == b""
