"""Which listening ports the sidebar is told of, with no scheduler and no cgroup."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

from jupyterlab_gpu.server.listeners import _program
from jupyterlab_gpu.server.listening_sockets import listening_sockets
from tests.server.lab import Lab, Session
from tests.server.routes import next_message, open_stream
from tests.waiting import wait_for

LISTEN = """
import multiprocessing, socket, subprocess, sys, time
def listen(host='127.0.0.1'):
    held.append(socket.create_server((host, 0)))
    return held[-1].getsockname()[1]
held = []
"""
FORK = """
told = multiprocessing.SimpleQueue()
fork = multiprocessing.get_context('fork').Process(
    target=lambda: (told.put(listen()), time.sleep(600)), daemon=True)
fork.start()
"""
SCRIPT = f"{LISTEN}\nprint(listen('0.0.0.0'), flush=True)\ntime.sleep(600)"


def ports_of(jupyter):
    """The list that a new page gets."""
    with open_stream(jupyter) as stream:
        return {each["port"]: each for each in next_message(stream, "status")["ports"]}


def await_ports(jupyter, *numbers):
    """Waits until exactly those are listed."""
    wait_for(lambda: set(ports_of(jupyter)) == set(numbers), lambda: (numbers, ports_of(jupyter)))
    return ports_of(jupyter)


class TcpLab(Lab):
    def _command(self):
        return [word for word in super()._command() if "transport" not in str(word)]


@pytest.mark.parametrize("how", [Session, TcpLab])
@pytest.mark.thorough(after=1)
def test_the_users_ports_are_listed_and_those_of_jupyter_and_of_strangers_are_not(start_lab, how):
    lab = start_lab(how)
    (lab.home / "app.py").write_text(SCRIPT)
    lab.notebook("train.ipynb")
    child = "child = subprocess.Popen([sys.executable, '-u', 'app.py', '--key=secret'], stdout=-1)"
    with socket.create_server(("127.0.0.1", 0)):  # the same user's, but not of this job
        own = lab.evaluate("listen()", after=LISTEN)
        forks = lab.evaluate("told.get()", after=FORK)
        childs = lab.evaluate("int(child.stdout.readline())", after=child)

        ports = await_ports(lab, own, forks, childs)

    pids = lab.evaluate("[os.getpid(), fork.pid, child.pid]")
    assert [ports[number]["pid"] for number in (own, forks, childs)] == pids
    assert ports[own]["addresses"] == ["127.0.0.1"]
    assert ports[childs] == {
        "port": childs,
        "addresses": ["0.0.0.0"],
        "program": "app.py",
        "pid": pids[2],
        "notebook": "train.ipynb",
    }
    lab.run("fork.kill(); child.kill()")
    await_ports(lab, own)
    lab.run("held.pop().close()")
    await_ports(lab)


@pytest.mark.thorough
def test_an_orphan_with_no_environment_is_listed_and_a_look_alike_is_not(start_lab):
    lab = start_lab(Session)
    (lab.home / "app.py").write_text(SCRIPT)
    orphan = ["setsid", "-f", "env", "-i", sys.executable, "app.py"]
    inherited = lab.evaluate("dict(os.environ)")  # as a job that was submitted from this one has
    with subprocess.Popen([sys.executable, "-c", SCRIPT], env=inherited, stdout=-1) as other:
        try:
            assert other.stdout.readline()
            start = f"import subprocess; out = subprocess.Popen({orphan}, stdout=-1).stdout"
            await_ports(lab, lab.evaluate("int(out.readline())", after=start))
        finally:
            other.kill()


@pytest.mark.parametrize(
    ("host", "address"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("::ffff:127.0.0.1", "127.0.0.1")],
)
def test_linux_gives_a_sockets_address_among_hundreds(host, address):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with contextlib.ExitStack() as stack:
        expected = set()
        for _ in range(500):
            server = socket.create_server((host, 0), family=family, dualstack_ipv6=":" in host)
            stack.enter_context(server)
            expected.add((address, server.getsockname()[1], os.fstat(server.fileno()).st_ino))

        assert expected <= listening_sockets(os.getuid())
        assert expected.isdisjoint(listening_sockets(os.getuid() + 1))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["/env/bin/python3.11", "/env/bin/tensorboard", "--logdir", "x"], "tensorboard"),
        (["python", "-u", "-m", "http.server", "8000"], "http.server"),
        (["python", "-c", "password = 1"], "python"),
        (["python", "-m", "ipykernel_launcher", "-f", "a.json"], "python"),
        (["/usr/bin/redis-server *:6379"], "redis-server"),
        (["ollama", "secret"], "ollama"),
    ],
)
def test_a_program_is_named_without_its_arguments(command, name):
    assert _program([*command, ""]) == name
