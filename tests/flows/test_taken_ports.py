"""A session's usual port is taken, on the node or on the laptop."""

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for


def start_other_jupyter(rig, machine, user, port):
    jupyter = f"{SOFTWARE}/jupyter/bin/jupyter-lab --no-browser --port={port}"
    rig.on(machine, f"setsid -f {jupyter} --IdentityProvider.token= &>other.log", user)
    rig.undo.callback(rig.kill, "IdentityProvider.token=")
    wait_for(lambda: rig.on(machine, f"ss -Hltn sport = {port}"), "the other Jupyter")


def test_the_node_takes_its_next_free_port(rig):
    start_other_jupyter(rig, "besso", "bob", 7777)
    for port in range(7778, 7784):
        rig.occupy("besso", port, "0.0.0.0" if port % 2 else "127.0.0.1")

    client = rig.connect("grete", "--host", "login")

    ready = client.event("ready")
    assert (ready["jupyter_port"], ready["local_port"]) == (7784, 7777)
    assert rig.jupyter(client).evaluate("os.getcwd()") == "/home/alice"


def test_the_laptop_takes_its_next_free_port(rig):
    start_other_jupyter(rig, "laptop", "dev", 7777)
    for port in range(7778, 7784):
        rig.occupy("laptop", port, "0.0.0.0" if port % 2 else "127.0.0.1")

    client = rig.connect("grete", "--host", "login")

    ready = client.event("ready")
    assert (ready["jupyter_port"], ready["local_port"]) == (7777, 7784)
    assert rig.jupyter(client).where() == ("besso", "0")


@pytest.mark.thorough
def test_a_port_taken_while_jupyter_imports_is_given_up_and_sent_no_token(rig):
    gate = "touch ~/reached; until [ -e ~/go ]; do sleep 0.05; done"
    client = rig.connect("solo", "--pre", gate)
    rig.wait_for_file(rig.home() / "reached")
    squatter = rig.occupy("solo", 7777)
    rig.write("alice", "go", "")

    assert client.event("ready")["jupyter_port"] == 7778
    squatter.settimeout(10)
    knock, _ = squatter.accept()
    with knock:
        assert knock.recv(4096) == b""
