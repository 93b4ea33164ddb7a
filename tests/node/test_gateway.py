"""The gateway in this process, in front of a server that echoes."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jupyterlab_gpu.client.launch.credentials import new_key
from jupyterlab_gpu.client.tunnel.link import Link, Route
from jupyterlab_gpu.node import gateway, loopback, targets
from jupyterlab_gpu.node.environment import Environment
from jupyterlab_gpu.node.shells import Shells
from jupyterlab_gpu.node.ssh.host import SshHost
from jupyterlab_gpu.node.targets import Targets
from jupyterlab_gpu.record.contents import Description
from jupyterlab_gpu.wire import protocol
from jupyterlab_gpu.wire.relay import relay
from tests.waiting import PATIENCE, wait_for


def targets_for(jupyter_port):
    environment = Environment([], "bash")
    shells = Shells(environment, [])
    return Targets(jupyter_port, shells, SshHost(Description(), environment, shells, "unused"))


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
        served = targets_for(server.getsockname()[1]).by_name()
        gateway.Gateway(listener, protocol.tls_context(key, True), served).start()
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


@pytest.mark.parametrize(
    "header", [b'{"version": 2, "target": "control"}\n', b"[]\n", b"\xff\n", b"[" * 1023 + b"\n"]
)
def test_a_header_that_cannot_be_read_ends_the_stream(address, key, header):
    with open_stream(address, protocol.tls_context(key, False), header) as stream:
        assert stream.recv(1) == b""


def test_silent_strangers_are_dropped_oldest_first_and_keep_nobody_out(address, key, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_HANDSHAKES", 8)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(20)]

        assert ping(address, protocol.tls_context(key, False)) == protocol.PONG
        assert [stranger.recv(1) for stranger in idle[:12]] == [b""] * 12


def test_a_burst_of_the_owners_streams_is_not_taken_for_strangers(address, key):
    count = gateway.MAX_HANDSHAKES + 20
    slow_route = threading.Barrier(1)

    def dial():
        plain = socket.create_connection(address, PATIENCE)
        with contextlib.suppress(threading.BrokenBarrierError):
            slow_route.wait()
        return plain

    def use(_):
        with link.open(protocol.CONTROL) as stream:
            stream.sendall(protocol.PING)
            return protocol.read_line(stream)

    link = Link(Route("direct", dial), protocol.tls_context(key, False), PATIENCE)
    slow_route = threading.Barrier(count, timeout=1)
    with contextlib.closing(link), ThreadPoolExecutor(count) as pool:
        assert set(pool.map(use, range(count))) == {protocol.PONG}


def test_a_handshake_has_a_deadline(address, monkeypatch):
    monkeypatch.setattr(gateway, "HANDSHAKE_SECONDS", 0.1)

    with socket.create_connection(address, PATIENCE) as stranger:
        assert stranger.recv(1) == b""


def test_a_stream_that_gets_no_thread_fails_alone(address, key, monkeypatch):
    context = protocol.tls_context(key, False)

    def at_the_limit(_):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", at_the_limit)
        with context.wrap_socket(socket.create_connection(address, PATIENCE)) as stream:
            assert stream.recv(1) == b""

    assert ping(address, context) == protocol.PONG


def test_a_fault_in_the_accepting_thread_is_logged_and_it_goes_on(address, key, monkeypatch, capfd):
    faults = [MemoryError("once")]
    drop_oldest = gateway.Gateway._drop_oldest

    def fail_once(self):
        if faults:
            raise faults.pop()
        drop_oldest(self)

    monkeypatch.setattr(gateway.Gateway, "_drop_oldest", fail_once)

    assert ping(address, protocol.tls_context(key, False)) == protocol.PONG
    assert "The gateway failed, and starts again" in capfd.readouterr().out


@pytest.mark.parametrize("port", [None, "80", "x", -1, 0, 65536, 1e400, True, [1]])
def test_a_malformed_port_is_declined_in_words(address, key, port):
    header = protocol.header("port", port=port)

    with open_stream(address, protocol.tls_context(key, False), header) as stream:
        assert protocol.read_line(stream) == b"that is not the number of a port\n"


def run_command(address, key, start, *frames):
    """What the command printed, and its status."""
    with open_stream(address, protocol.tls_context(key, False), protocol.header("exec")) as stream:
        stream.sendall(b"".join(protocol.frame(*each) for each in [(b"s", start), *frames]))
        printed = b""
        for kind, data in protocol.read_frames(stream.makefile("rb")):
            if kind == protocol.EXIT:
                return printed.decode(), int(data)
            printed += data
    return printed.decode(), None


def test_a_malformed_resize_is_passed_over(address, key):
    start = {"command": ["sh", "-c", "read x; stty size"], "term": "dumb", "size": [24, 80]}
    sizes = [b"[30, 90]", b"", b"\xff", b"null", b"[1]", b"[-1, 70000]", b'"ab"', b"[" * 99999]
    frames = [*((protocol.RESIZE, size) for size in sizes), (protocol.INPUT, b"\n")]

    printed, status = run_command(address, key, json.dumps(start).encode(), *frames)

    assert (printed.strip(), status) == ("30 90", 0)


@pytest.mark.parametrize("start", [b"", b"[]", b"{}", b'{"command": [1], "size": null}'])
def test_a_malformed_command_is_declined_in_words(address, key, start):
    printed, status = run_command(address, key, start)

    assert ("could not start the command" in printed, status) == (True, 126)


LISTENER = """
import os, socket, sys
host, port, uid, then = sys.argv[1:]
os.setuid(int(uid))
server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
server.bind((host, int(port)))
server.listen()
print(server.getsockname()[1], flush=True)
peer = server.accept()[0]
if then == "closes":
    server.close()
print(peer.recv(100), flush=True)
"""


@pytest.fixture
def listen():
    """Starts a program that takes one connection, and prints its port and then what it is sent."""
    if sys.platform != "linux" or os.getuid():
        pytest.skip("needs root on Linux, to be another user")
    with contextlib.ExitStack() as stack:

        def start(uid, then="listens", host="127.0.0.1", port=0):
            command = [sys.executable, "-c", LISTENER, host, str(port), str(uid), then]
            program = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(program.kill)
            return int(program.stdout.readline()), program.stdout

        yield start


@pytest.fixture
def slow_check(monkeypatch):
    """The owner is looked for only when the listener has closed."""
    owners = loopback.ports.owners

    def once_closed(port):
        wait_for(lambda: not owners(port), "the listener to close")

    monkeypatch.setattr(loopback.ports, "owner_at_loopback", once_closed)


@pytest.mark.parametrize("then", ["listens", "closes"])
@pytest.mark.parametrize("target", ["jupyter", "port"])
def test_another_user_on_the_port_is_sent_nothing(listen, request, target, then):
    if then == "closes":
        request.getfixturevalue("slow_check")
    port, received = listen(2002, then)
    browser, stream = socket.socketpair()
    browser.sendall(b"the token")
    serve = targets_for(port).by_name()[target]

    with browser, stream, contextlib.suppress(loopback.NotOurs):
        browser.shutdown(socket.SHUT_WR)
        serve(stream, {"port": port})

    assert received.readline() == b"b''\n"


def test_our_own_program_is_reached_though_it_has_stopped_listening(listen, slow_check):
    port, received = listen(0, "closes")

    with loopback.connect(port) as stream:
        stream.sendall(b"hello")

    assert received.readline() == b"b'hello'\n"


def test_a_quiet_gateway_beats_unasked_only_during_an_upload(address, key, monkeypatch):
    monkeypatch.setattr(protocol, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(targets, "_UNASKED_BEATS", 10**9)
    context = protocol.tls_context(key, False)
    with (
        open_stream(address, context, protocol.header("control", quiet=True)) as quiet,
        open_stream(address, context, protocol.header("control")) as usual,
        open_stream(address, context, protocol.header("jupyter")) as upload,
    ):
        assert [protocol.read_line(usual) for _ in range(10)] == [protocol.PONG] * 10
        quiet.settimeout(0)
        with pytest.raises(ssl.SSLWantReadError):
            quiet.recv(1)

        upload.sendall(b"part of a file")

        quiet.settimeout(PATIENCE)
        assert protocol.read_line(quiet) == protocol.PONG
