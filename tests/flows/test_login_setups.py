"""Logins that take a person's time or a touch, or that an old ssh makes."""

import base64
import struct
import time

import pytest

from tests.cluster.codes import CODE_PROMPT, Codes
from tests.cluster.rig import SOFTWARE, STATE
from tests.waiting import wait_for

pytestmark = pytest.mark.thorough

# What 7.4 lacks of that which a later ssh accepts, refused in its words.
OPENSSH_7_4 = """#!/bin/bash
for word; do
    case ${word,,} in
    remotecommand=*) echo 'command-line: line 0: Bad configuration option: remotecommand' ;;
    *=accept-new) echo 'command-line line 0: unsupported option "accept-new".' ;;
    ssh://*) echo "ssh: Could not resolve hostname $word: Name or service not known" ;;
    *) continue ;;
    esac >&2
    exit 255
done
exec /usr/bin/ssh "$@"
"""
# It stands for the device: it waits for the file `touched`, and then fails to sign.
SECURITY_KEY = "#!/bin/sh\nuntil [ -e ~/touched ]; do sleep 0.1; done\n"


def fields(*texts):
    return b"".join(struct.pack(">I", len(text)) + text for text in texts)


def add_security_key(rig):
    """Writes a FIDO key's file by OpenSSH's PROTOCOL.u2f, as ssh-keygen would need a device."""
    kind = b"sk-ssh-ed25519@openssh.com"
    public = fields(kind, bytes(range(32)), b"ssh:")
    needs_touch = b"\x01"
    private = bytes(8) + public + needs_touch + fields(b"handle", b"", b"")
    private += bytes(range(1, 1 + -len(private) % 8))
    file = (
        b"openssh-key-v1\0" + fields(b"none", b"none", b"") + b"\0\0\0\1" + fields(public, private)
    )
    armour = "-----{} OPENSSH PRIVATE KEY-----\n".format
    text = armour("BEGIN") + base64.encodebytes(file).decode() + armour("END")
    rig.write("dev", ".ssh/fido", text, 0o600)
    line = f"{kind.decode()} {base64.b64encode(public).decode()}\n"
    rig.write("dev", ".ssh/fido.pub", line)
    rig.write("alice", ".ssh/authorized_keys", line, 0o600)
    rig.write("dev", "device", SECURITY_KEY, 0o755)
    rig.write("dev", ".ssh/config", "Host *\nIdentityFile ~/.ssh/fido\n")
    rig.write("dev", ".ssh/config", "IdentityFile ~/.ssh/id_ed25519\n")


@pytest.mark.long
def test_a_jump_hosts_prompt_waits_for_a_person(rig):
    codes = Codes(rig, "login", with_password=False)
    by_command = "Host kaiju1\nUser alice\nProxyCommand ssh -W %h:%p login\n"
    rig.write("dev", ".ssh/config", by_command)
    terminals = []
    for ssh in ("openssh", "paramiko"):
        for destination in ("solo", "kaiju1"):
            terminals.append(rig.terminal())
            terminals[-1].sendline(f"gpunb list {destination} --ssh {ssh}")
            terminals[-1].expect(CODE_PROMPT)

    time.sleep(35)  # the person looks for their phone

    for terminal in terminals:
        terminal.sendline(codes.next())
        terminal.expect_exact("No sessions.")
        assert terminal.exit_status() == 0


def test_a_proxys_question_is_shown_though_it_ends_no_line(rig):
    proxy = "printf 'Your PIN: ' >&2; read -r pin </dev/tty; exec ssh -W kaiju1:$pin login\n"
    rig.write("dev", "proxy", proxy)
    rig.write("dev", ".ssh/config", "Host kaiju1\nUser alice\nProxyCommand sh ~/proxy\n")
    terminal = rig.terminal()

    terminal.sendline("gpunb list kaiju1")
    terminal.answer("Your PIN: ", "22")

    terminal.expect_exact("No sessions.")


@pytest.mark.parametrize("destination", ["login", "solo"])
def test_a_security_key_asks_to_be_touched_also_for_a_new_login(rig, destination):
    add_security_key(rig)
    touched, terminal = rig.home("dev") / "touched", rig.terminal()

    def touch():
        terminal.expect_exact("Confirm user presence for key ED25519-SK")
        touched.touch()

    terminal.sendline(f"SSH_SK_HELPER=~/device gpunb connect {destination} --no-browser")
    touch()
    jupyter = rig.jupyter_at(terminal.url())

    touched.unlink()
    assert rig.kill_ssh()
    terminal.expect_exact("Logging in")
    touch()

    assert jupyter.request("GET", "api/kernels").ok
    terminal.sendintr()
    terminal.answer(r"\(Enter\)\? ", "stop")
    assert terminal.exit_status() == 0
    wait_for(lambda: not rig.jobs(), rig.jobs)


def test_paramiko_passes_over_a_security_keys_file(rig):
    add_security_key(rig)

    assert rig.gpunb("list", "login", "--ssh", "paramiko").status == 0


def test_openssh_7_4_logs_in_and_enters_an_unknown_node_but_not_a_changed_one(rig):
    rig.write("dev", "old/ssh", OPENSSH_7_4, 0o755)
    rig.write("dev", ".ssh/config", "Host *\nGlobalKnownHostsFile /dev/null\n")
    for host in ("login", "solo"):
        rig.write("dev", ".ssh/known_hosts", f"{host} {(STATE / 'host_key.pub').read_text()}")
    path = [f"PATH=/home/dev/old:{rig.on('laptop', 'echo $PATH', 'dev')}:{SOFTWARE}/gpunb/bin"]
    shell = ("shell", "grete", "--host", "ssh://login:22", "--new", "--route", "node-ssh")

    def gpunb(*arguments):
        return rig.start(*arguments, env=path).finish()

    assert gpunb(*shell, "--", "hostname").stdout == "besso\n"
    assert gpunb("list", "solo", "--ssh", "paramiko").status == 0  # which looks up a jump host

    rig.write("dev", ".ssh/known_hosts", f"besso {(STATE / 'user_key.pub').read_text()}")
    assert "from this computer: Host key verification failed" in gpunb(*shell).stderr


def test_a_remote_command_in_the_users_config_is_not_run(rig):
    rig.write("dev", ".ssh/config", "Host login\nRemoteCommand touch ran\nRequestTTY yes\n")

    assert rig.gpunb("list", "login").status == 0
    assert not (rig.home() / "ran").exists()
