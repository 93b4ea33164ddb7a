"""Cleaners and other users remove and take what gpunb has in /tmp."""

import signal

import pytest

from tests.cluster.codes import Codes
from tests.cluster.rig import SOFTWARE
from tests.flows.cases import GRETE

SOCKETS = "/tmp/gpunb-ssh-2000"

# Only Linux can reach a socket that has lost its name.
AS_ON_MACOS = f"""#!{SOFTWARE}/gpunb/bin/python
import sys, types
from jupyterlab_gpu.client.cli.main import main
from jupyterlab_gpu.client.ssh.openssh import sockets
sockets.sys = types.SimpleNamespace(platform="darwin")
sys.exit(main())
"""


def test_a_session_goes_on_with_no_new_code_when_the_sockets_go_and_their_name_is_taken(rig):
    codes = Codes(rig, "login", with_password=False)
    logins, terminal = rig.watch_logins(), rig.terminal()
    terminal.sendline("gpunb connect login --no-browser")
    codes.log_in(terminal)
    jupyter = rig.jupyter_at(terminal.url())
    assert jupyter.request("GET", "api/kernels").ok

    rig.on("laptop", f"rm -r {SOCKETS}")
    assert jupyter.request("GET", "api/kernels").ok

    rig.on("laptop", f"rm -r {SOCKETS}; install -d -o 2002 -m 777 {SOCKETS}")
    assert jupyter.request("GET", "api/kernels").ok
    terminal.sendintr()
    terminal.answer(r"\(Enter\)\? ", "stop")

    assert (terminal.exit_status(), logins(), rig.jobs()) == (0, 1, [])
    assert rig.on("laptop", f"ls -A {SOCKETS}") == ""


@pytest.mark.thorough
@pytest.mark.parametrize("route", ["direct", "node-ssh"])
def test_a_master_that_is_out_of_reach_is_replaced(rig, route):
    rig.write("dev", "macos/gpunb", AS_ON_MACOS, 0o755)
    arguments = ("connect", *GRETE, "--route", route, "--json", "--no-browser")
    client = rig.start(*arguments, env=["PATH=/home/dev/macos:/usr/bin:/bin"])
    jupyter, logins = rig.jupyter(client), rig.watch_logins()
    jupyter.run("kept = 7")

    rig.on("laptop", f"rm -r {SOCKETS}")

    assert (jupyter.evaluate("kept"), logins()) == (7, 1)
    client.signal(signal.SIGINT)
    assert client.finish().status == 0
    rig.kill("^ssh ")  # the old master, which would leave by itself after share_login


@pytest.mark.thorough
def test_commands_share_a_login_though_another_user_came_first(rig):
    logins = rig.watch_logins()
    rig.on("laptop", f"install -d -o 2002 -m 700 {SOCKETS}")
    assert [rig.gpunb("list", "login").status for _ in range(2)] == [0, 0]
    assert logins() == 1
    rig.kill("^ssh ")


@pytest.mark.thorough
def test_the_way_through_the_login_nodes_ssh_is_made_again_when_its_socket_goes(rig):
    rig.on("login", "ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519", "alice")
    rig.configure_sshd("besso", "AuthorizedKeysFile .ssh/id_ed25519.pub")
    jupyter = rig.jupyter(rig.connect(*GRETE, "--route", "node-ssh"))
    jupyter.run("kept = 7")

    rig.on("login", "rm -r /tmp/gpunb-hop-*")

    assert jupyter.evaluate("kept") == 7
