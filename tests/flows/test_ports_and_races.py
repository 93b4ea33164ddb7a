"""Sessions that compete for ports, and for each other."""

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

    assert (client.event("ready")["jupyter_port"], client.event("ready")["local_port"]) == (
        7784,
        7777,
    )
    assert rig.jupyter(client).evaluate("os.getcwd()") == "/home/alice"


def test_the_laptop_takes_its_next_free_port(rig):
    start_other_jupyter(rig, "laptop", "dev", 7777)
    for port in range(7778, 7784):
        rig.occupy("laptop", port, "0.0.0.0" if port % 2 else "127.0.0.1")

    client = rig.connect("grete", "--host", "login")

    assert (client.event("ready")["jupyter_port"], client.event("ready")["local_port"]) == (
        7777,
        7784,
    )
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


@pytest.mark.thorough
def test_five_new_sessions_at_once_each_get_their_own_server(rig):
    clients = [rig.connect("grete", "--host", "login", "-G", "0", "--new") for _ in range(5)]
    ready = [client.event("ready") for client in clients]

    for field in ("session", "job_id", "jupyter_port"):
        assert len({event[field] for event in ready}) == 5
    assert sorted(event["local_port"] for event in ready) == list(range(7777, 7782))
    for client, event in zip(clients, ready, strict=True):
        assert rig.jupyter(client).evaluate("os.environ['SLURM_JOB_ID']") == event["job_id"]
    unsure = rig.gpunb("stop", "grete", "--host", "login")
    assert unsure.status == 2
    assert all(event["session"] in unsure.stderr for event in ready)


def test_two_equal_connects_at_once_share_one_session(rig):
    # Neither may unpack its record until both have looked, and found no session.
    barrier = """#!/bin/bash
        if [[ $* == */sessions/* ]]; then
            touch ~/arrived.$$
            until arrived=(~/arrived.*); ((${#arrived[@]} > 1)); do sleep 0.01; done
        fi
        exec /usr/bin/tar "$@"
    """
    rig.write("alice", ".local/bin/tar", barrier, 0o755)

    clients = [rig.connect("grete", "--host", "login") for _ in range(2)]

    first, second = (client.event("ready") for client in clients)
    assert first["session"] == second["session"]
    assert rig.jobs() == [f"gpunb-{first['session']}"]
    assert len(list(rig.home().glob("arrived.*"))) == 2
