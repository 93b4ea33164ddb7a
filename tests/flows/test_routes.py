"""Nodes behind firewalls, other ports of a node, and strangers at the gateway."""

import os
import re
import resource
import signal
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import requests

from jupyterlab_gpu.client.launch.credentials import new_key
from tests.cluster.rig import STATE
from tests.flows.cases import GRETE, each_ssh
from tests.waiting import PATIENCE, wait_for

HIGH_PORTS = "7700-7900"


def get(rig, port):
    return rig.get(f"http://127.0.0.1:{port}/page").text


def serve(rig, user, port, address):
    rig.write(user, "site/page", f"{user}'s {port}")
    server = f"python3 -m http.server {port} --bind {address} --directory site"
    rig.on("besso", f"setsid -f {server} &>/dev/null", user)
    rig.undo.callback(rig.kill, "http.server")
    wait_for(lambda: rig.on("besso", f"ss -Hltn sport = {port}"), "the server")


@pytest.mark.parametrize(
    ("ssh", "verdict"), [("openssh", "drop"), ("paramiko", "reject with tcp reset")]
)
def test_a_firewalled_node_is_reached_by_ssh_and_that_is_remembered(rig, ssh, verdict):
    open_the_ports = rig.firewall("besso", HIGH_PORTS, verdict)
    client = rig.connect(*GRETE, "--ssh", ssh)
    jupyter = rig.jupyter(client)

    assert client.event("ready")["route"] == "node-ssh"
    assert rig.on("login", "ss -Hltnp | grep -v 'sshd\\|slurm\\|sge' || true") == ""
    assert rig.kill_ssh()
    assert jupyter.where() == ("besso", "0")

    open_the_ports()
    attach = ("attach", *GRETE, "--json", "--no-browser")
    assert rig.start(*attach).event("ready")["route"] == "node-ssh"
    assert rig.start(*attach, "--route", "direct").event("ready")["route"] == "direct"


@pytest.mark.thorough
def test_a_node_that_lets_only_the_login_node_in_is_reached_from_there(rig):
    rig.firewall("besso", HIGH_PORTS)
    rig.on("login", "ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519", "alice")
    rig.configure_sshd("besso", "AuthorizedKeysFile .ssh/id_ed25519.pub")
    logins = rig.watch_logins("besso")
    client = rig.connect(*GRETE)
    jupyter = rig.jupyter(client)

    assert client.event("ready")["route"] == "node-ssh"
    assert rig.kill("^ssh -T .*gpunb-hop")
    assert jupyter.where() == ("besso", "0")
    assert logins("by authenticating user") == 1


@each_ssh
def test_with_both_routes_closed_it_says_which_and_leaves_no_job(rig, ssh):
    rig.firewall("besso", HIGH_PORTS)
    rig.firewall("besso", "22")

    said = rig.gpunb("shell", *GRETE, "--new", "--ssh", ssh).stderr

    assert "direct: the connection to besso:7777 was refused" in said
    assert "node-ssh: no ssh server answers at besso:22" in said
    assert rig.jobs() == []


def test_a_node_whose_host_key_has_changed_is_not_entered(rig):
    rig.write("dev", ".ssh/known_hosts", f"besso {(STATE / 'user_key.pub').read_text()}")
    rig.write("dev", ".ssh/known_hosts", f"login {(STATE / 'host_key.pub').read_text()}")
    rig.write("dev", ".ssh/config", "Host *\nGlobalKnownHostsFile /dev/null\n")

    said = rig.gpunb("shell", *GRETE, "--new", "--route", "node-ssh").stderr

    assert "node-ssh: from this computer: Host key verification failed" in said


def test_a_forward_takes_a_free_port_reconnects_and_refuses_another_users_server(rig):
    rig.occupy("laptop", 6006)
    client = rig.connect(*GRETE, "--forward", 6006, "--forward", "18787:8787", "--forward", 9000)
    forwards = {each["port"]: each["local_port"] for each in client.event("ready")["forwards"]}
    assert forwards == {6006: 6007, 8787: 18787, 9000: 9000}
    with pytest.raises(requests.ConnectionError):
        get(rig, 6007)

    serve(rig, "alice", 6006, "127.0.0.1")
    assert get(rig, 6007) == "alice's 6006"
    serve(rig, "alice", 8787, "0.0.0.0")
    serve(rig, "bob", 9000, "127.0.0.1")
    assert rig.kill_ssh()

    assert get(rig, 18787).startswith("alice's")
    with pytest.raises(requests.ConnectionError):
        get(rig, 9000)
    wait_for(lambda: "Port 9000 on besso was not opened: another user" in client.stderr, client)
    assert "Port 6006 on besso was not opened: nothing is listening" in client.stderr


def test_the_gateway_serves_its_owner_in_bounded_memory_among_1000_strangers(rig):
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    jupyter = rig.jupyter(rig.connect(*GRETE))
    (pid,) = [pid for pid, line in rig.processes() if re.search(r"-I \S+/payload/\w+ $", line)]

    def megabytes(field):
        return (
            int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
        )

    # Nothing, rubbish, and the start of a TLS record that never ends.
    greetings = [b"", os.urandom(4096), b"\x16\x03\x01\x3f\xff" + bytes(8192)]
    before = megabytes("VmRSS")
    with ExitStack() as strangers:
        for number in range(1000):
            with rig.network("login"):
                stranger = socket.create_connection(("10.78.0.11", 7778), PATIENCE)
            with suppress(OSError):
                strangers.enter_context(stranger).sendall(greetings[number % 3])
            if number % 100 == 0:
                assert jupyter.request("GET", "api/kernels").ok
        assert jupyter.where() == ("besso", "0")

    assert megabytes("VmHWM") - before < 20


def test_an_impostor_on_the_gateways_port_is_sent_no_token(rig, tmp_path):
    client = rig.connect(*GRETE, "--route", "direct")
    jupyter = rig.jupyter(client)
    (tmp_path / "key.pem").write_text(new_key())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "key.pem")
    impostor, heard = rig.occupy("besso", 9999, "0.0.0.0"), []

    def listen():
        while True:
            try:
                peer = impostor.accept()[0]
            except OSError:
                return
            try:
                heard.append(context.wrap_socket(peer, server_side=True).recv(4096))
            except OSError:
                heard.append(b"")

    threading.Thread(target=listen, daemon=True).start()
    chain = "add chain ip theft in { type nat hook prerouting priority -100; }"
    rule = "add rule ip theft in tcp dport 7778 redirect to :9999"
    rig.on("besso", f"nft 'add table ip theft; {chain}; {rule}'")
    rig.undo.callback(rig.on, "besso", "nft delete table ip theft")

    with pytest.raises(requests.ConnectionError):
        jupyter.request("GET", f"api/kernels?token={jupyter.token}")

    assert heard
    assert not any(heard)
    client.signal(signal.SIGINT)
    assert client.finish().status == 0
