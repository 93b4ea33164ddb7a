"""A forward's port on this computer, and the host names under which a browser may use it."""

import contextlib
import socket
import threading
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.attach.forwarded_port import ForwardedPort
from jupyterlab_gpu.client.attach.host_names import (
    CheckedSocket,
    keep_jupyter_off_pages_host,
    keep_page_off_jupyters_host,
)
from jupyterlab_gpu.wire.relay import relay
from tests.waiting import PATIENCE

BROWSER, VISIT = "User-Agent: Mozilla/5.0", "Accept: text/html"


def request(host, *headers, path="/a?b"):
    return "\r\n".join([f"GET {path} HTTP/1.1", f"Host: {host}:6006", *headers, "", ""]).encode()


@pytest.fixture
def ends():
    """The two ends of a relay that has a checked socket: the browser's, and the program's."""
    (browser, near), (far, program) = socket.socketpair(), socket.socketpair()
    with browser, CheckedSocket(near, keep_page_off_jupyters_host) as checked, far:
        browser.settimeout(PATIENCE)
        program.settimeout(PATIENCE)
        thread = threading.Thread(target=relay, args=(far, checked))
        thread.start()
        with program, browser:
            yield browser, program
        thread.join()


@pytest.mark.parametrize(
    ("head", "is_moved"),
    [
        (request("127.0.0.1", BROWSER), True),
        (request("127.0.0.1", "Sec-Fetch-Site: cross-site", "User-Agent: x"), True),
        (request("127.0.0.1", BROWSER, "Upgrade: websocket", "Cookie: a=b; gpunb-x=1"), True),
        (request("127.0.0.1", BROWSER, "Upgrade: websocket"), False),
        (request("127.0.0.1", "User-Agent: curl/8"), False),
        (request("localhost", BROWSER), False),
    ],
)
def test_only_a_browser_is_kept_from_a_page_under_jupyters_name(head, is_moved):
    reply = keep_page_off_jupyters_host(head)

    assert bool(reply) == is_moved
    assert not reply or b"\r\nLocation: http://localhost:6006/a?b\r\n" in reply


def test_only_a_visit_is_kept_from_jupyter_under_the_pages_name():
    moved = keep_jupyter_off_pages_host(request("localhost", VISIT))

    assert b"\r\nLocation: http://127.0.0.1:6006/a?b\r\n" in moved
    assert not keep_jupyter_off_pages_host(request("127.0.0.1", VISIT))
    assert not keep_jupyter_off_pages_host(request("localhost", BROWSER, "Accept: */*"))
    assert not keep_jupyter_off_pages_host(request("localhost", VISIT, "X-Forwarded-Host: a.org"))


@pytest.mark.parametrize(("length", "status"), [(100_000, b"307"), (300_000, b"431")])
def test_a_late_and_long_request_reaches_no_program_even_one_that_spoke_first(ends, length, status):
    browser, program = ends
    program.sendall(b"hello")
    assert browser.recv(5) == b"hello"
    head = request("127.0.0.1", BROWSER, path="/" + "a" * length)

    browser.sendall(head[:-2])
    if status == b"307":
        browser.sendall(head[-2:])

    assert browser.makefile("rb").read().startswith(b"HTTP/1.1 " + status)
    assert program.recv(1) == b""


@pytest.mark.parametrize(
    "sent", [b"SSH-2.0-x\r\n", b"\x16\x03\x01", b"GET /key\r\n", request("localhost", BROWSER)]
)
def test_anything_else_passes_unchanged(ends, sent):
    browser, program = ends
    with program.makefile("rb") as received:
        for data in (sent, request("127.0.0.1", BROWSER)):
            browser.sendall(data)
            assert received.read(len(data)) == data


def test_a_port_that_someone_has_on_the_ipv6_loopback_is_passed_over():
    tunnel = SimpleNamespace(to_port=lambda port, local: local.sendall(b"ours"))
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as other:
        taken = other.getsockname()[1]
        with contextlib.closing(ForwardedPort(taken)) as port:
            port.serve(tunnel, 6006, print)

            assert port.number > taken
            for host in ("127.0.0.1", "::1"):
                with socket.create_connection((host, port.number), PATIENCE) as connection:
                    assert connection.recv(4) == b"ours"
