"""Several `connect` commands that start at the same moment."""

import pytest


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
