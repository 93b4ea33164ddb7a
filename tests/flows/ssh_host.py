"""Handles on `ssh NAME.gpunb`, for the flows that use it."""

import json
import shlex
import signal

from tests.cluster.client import Client
from tests.cluster.rig import SCRIPT, STATE
from tests.waiting import wait_for


def install_stanza(rig):
    assert rig.gpunb("ssh-config", "--install", "--yes").status == 0


def start(rig, *words):
    """A program on the laptop, until the end of the test."""
    client = Client([SCRIPT, "laptop", *map(str, words)])
    rig.undo.callback(client.finish)
    rig.undo.callback(client.signal, signal.SIGTERM)
    return client


def run(rig, *words):
    """The output of a program on the laptop, which must succeed."""
    done = start(rig, *words).finish()
    assert done.status == 0, str(done)
    return done.stdout.strip()


def ssh(rig, name, command, *options):
    return run(rig, "ssh", *options, f"{name}.gpunb", command)


def refusal(rig, name):
    """Checks that ssh is refused, and returns what it printed."""
    done = start(rig, "ssh", f"{name}.gpunb", "true").finish()
    assert (done.status, done.stdout) == (255, ""), str(done)
    return done.stderr


def variables(rig, name):
    program = "import json, os; print(json.dumps(dict(os.environ)))"
    return json.loads(ssh(rig, name, shlex.join(["/usr/bin/python3", "-c", program])))


def laptops_keys(rig):
    return sorted(path.name for path in rig.home("dev").glob(".local/state/gpunb/ssh/*.*"))


def stop_sshd(rig, machine):
    """Nothing listens for ssh there until the end of the test. Open connections go on."""
    rig.on(machine, "kill $(</run/sshd.pid)")
    wait_for(lambda: not rig.on(machine, "ss -Hltn sport = 22"), "sshd to stop")
    rig.undo.callback(rig.on, machine, f"/usr/sbin/sshd -E {STATE}/log/sshd.{machine}")


def cover(rig, machine, path, text, mode=0o644):
    """Puts other text in place of a machine's file, until the end of the test."""
    stand_in = rig.filesystem(machine) / "run" / f"cover{path.replace('/', '-')}"
    stand_in.write_text(text)
    stand_in.chmod(mode)
    rig.on(machine, f"mount --bind /run/{stand_in.name} {path}")
    rig.undo.callback(rig.on, machine, f"umount {path}")


def await_port(rig, port):
    wait_for(lambda: rig.on("laptop", f"ss -Hltn sport = {port}"), f"ssh to listen on {port}")
