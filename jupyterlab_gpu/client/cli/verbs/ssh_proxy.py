"""`gpunb ssh-proxy`: what ssh runs for `NAME.gpunb`. Only the stream may reach its stdout.

Users' ssh configs name this verb and its option, so later releases must keep them.
"""

import sys
import time

import click

from ...control.attachments import NEEDS_LOGIN, WAITING, Attachment, NotNow
from ...errors import FAILED, Failure
from ...ssh_host.gateway import open_ssh
from ...ssh_host.names import attached_as, name_in
from ...state import ssh_hosts
from ...state.ssh_hosts import SshHost
from ..ssh_stream import give_to_ssh

# Enough for a session to move to its next job, or for a new background process to reach it.
_WAIT_SECONDS = 30
_QUIET_SECONDS = 3
_RETRY_SECONDS = 0.25


@click.command("ssh-proxy")
@click.option("--prepare", is_flag=True, help="Only write the files that ssh needs.")
@click.argument("host")
def command(host: str, prepare: bool) -> int:
    """Carry ssh's connection to a session's job. 'gpunb ssh-config' has ssh run this."""
    if not (prepare or host.endswith(".")):  # so --prepare has failed, and has said why
        advice = "If no reason is given above, run: gpunb ssh-config --install"
        raise Failure(f"ssh cannot reach {host}.", advice=advice)
    name, deadline = name_in(host), time.monotonic() + _WAIT_SECONDS
    earlier = ssh_hosts.load(name)
    while True:
        try:
            return _enter(name, earlier, prepare)
        except NotNow:
            time.sleep(_RETRY_SECONDS)
            if time.monotonic() > deadline or not attached_as(name):
                raise


def _enter(name: str, earlier: SshHost | None, prepare: bool) -> int:
    """Connects ssh, and returns the exit status. `earlier` is what ssh read as it started."""
    if not (attachment := _reach(name)):
        if earlier:
            ssh_hosts.forget(earlier.session)
        return FAILED
    keys = _keys_for(name, attachment)
    if prepare:
        return 0
    if earlier and earlier.user != keys.user:
        what = f"{name} is now a session of another account than the one that ssh has chosen."
        raise Failure(what, advice="Run the same command again.")
    with open_ssh(attachment, keys.host_key, keys.user_key, connect=True) as opened:
        give_to_ssh(opened.stream)
    return 0


def _reach(name: str) -> Attachment | None:
    """The session's attachment, made if need be. None if that failed, as the user was told."""
    found = _await_job(name, _QUIET_SECONDS)
    if found and found.phase == WAITING:
        print(f"gpunb: {name} is waiting for its job to start.", file=sys.stderr)
        found = _await_job(name, _WAIT_SECONDS)
    if found and found.phase != NEEDS_LOGIN:
        return found
    import subprocess

    # In a process of its own, so that nothing which it starts can read or keep ssh's stream.
    attach = [sys.argv[0], "ssh-attach", name]
    if subprocess.run(attach, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        return None
    if not (found := attached_as(name)):
        raise Failure(f"{name} was detached just now.", advice="Run the same command again.")
    return found


def _await_job(name: str, seconds: float) -> Attachment | None:
    deadline = time.monotonic() + seconds
    while (found := attached_as(name)) and found.phase == WAITING and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def _keys_for(name: str, attachment: Attachment) -> SshHost:
    if (keys := ssh_hosts.load(name)) and keys.session == attachment.session:
        return keys
    from ...ssh_host.set_up import set_up  # slow to import

    return set_up(name, attachment)
