"""paramiko's login to a server that is as strict as those written in Go, such as Teleport."""

import socket
import threading
import time
from unittest import mock

import paramiko
import pytest
from paramiko.common import MSG_GLOBAL_REQUEST, MSG_SERVICE_REQUEST

from jupyterlab_gpu.client.ssh.connection import HungUp, Refused
from jupyterlab_gpu.client.ssh.destination import Destination
from jupyterlab_gpu.client.ssh.paramiko import login
from jupyterlab_gpu.client.ssh.paramiko.authentication import Keys
from jupyterlab_gpu.client.ssh.paramiko.transport import Transport

HOST_KEY, WRONG_KEY, KEY = (paramiko.ECDSAKey.generate() for _ in range(3))


class KeyThenPassword(paramiko.ServerInterface):
    has_key = False

    def get_allowed_auths(self, username):
        return "password" if self.has_key else "publickey"

    def check_auth_publickey(self, username, key):
        self.has_key = key == KEY
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL if self.has_key else paramiko.AUTH_FAILED

    def check_auth_password(self, username, password):
        right = self.has_key and password == "sesame"
        return paramiko.AUTH_SUCCESSFUL if right else paramiko.AUTH_FAILED


class StrictServer(paramiko.Transport):
    """Hangs up on too many service requests, and on any other request before the login."""

    def __init__(self, wire, service_requests):
        super().__init__(wire)
        self.add_server_key(HOST_KEY)
        read = self.packetizer.read_message

        def read_strictly():
            nonlocal service_requests
            kind, message = read()
            service_requests -= kind == MSG_SERVICE_REQUEST
            if service_requests < 0 or (kind == MSG_GLOBAL_REQUEST and not self.is_authenticated()):
                raise EOFError
            return kind, message

        self.packetizer.read_message = read_strictly
        self.start_server(threading.Event(), KeyThenPassword())


@pytest.fixture
def log_in(tmp_path, monkeypatch):
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(login, "_wire_to", lambda _: ours)
    for name, key in (("wrong", WRONG_KEY), ("right", KEY)):
        key.write_private_key_file(tmp_path / name)

    def run(answer=lambda *_: "sesame", keys=("wrong", "right"), service_requests=1):
        given = {"hostname": "a", "port": "22", "user": "me", "identityagent": "none"}
        options = {name: [value] for name, value in given.items()}
        options["stricthostkeychecking"] = ["no"]
        options["identityfile"] = [str(tmp_path / name) for name in keys]
        with StrictServer(theirs, service_requests):
            (transport,) = login.log_in([Destination("a", options)], Keys(), mock.Mock(ask=answer))
            with transport:
                return transport.is_authenticated()

    with ours, theirs:
        yield run


def test_several_attempts_follow_one_service_request(log_in):
    assert log_in()


def test_no_keepalive_is_sent_while_a_person_thinks(log_in, monkeypatch):
    monkeypatch.setattr(login, "_KEEPALIVE_SECONDS", 0.01)

    assert log_in(answer=lambda *_: time.sleep(0.5) or "sesame")


def test_an_answer_that_comes_before_the_request_has_returned_is_not_missed(log_in, monkeypatch):
    send = Transport.send
    monkeypatch.setattr(Transport, "send", lambda *given: send(*given) or time.sleep(0.1))
    monkeypatch.setattr(login, "_PERSONS_SECONDS", 10)

    assert log_in()


def test_a_server_that_hangs_up_on_the_service_request_is_not_waited_for(log_in):
    with pytest.raises(HungUp):
        log_in(service_requests=0)


def test_a_security_keys_file_is_named_when_the_login_is_refused(log_in, tmp_path):
    (tmp_path / "id_ed25519_sk.pub").write_text("sk-ssh-ed25519@openssh.com AAAA me\n")

    with pytest.raises(Refused) as refusal:
        log_in(keys=["id_ed25519_sk"])

    assert "id_ed25519_sk, a security key's file. OpenSSH can." in refusal.value.evidence


class DeadChannel(paramiko.Channel):
    """One through a jump host whose own connection has just been lost."""

    def send(self, data):
        return len(data)

    def recv(self, _):
        return b""

    def close(self):
        raise EOFError

    def __del__(self):
        pass


def test_a_jump_host_that_has_gone_ends_the_transport_behind_it_quietly(monkeypatch):
    unexpected = []
    monkeypatch.setattr(threading, "excepthook", unexpected.append)
    transport = login.transport_on(DeadChannel(1))

    with pytest.raises(paramiko.SSHException):
        transport.start_client(timeout=5)
    transport.join()

    assert unexpected == []
