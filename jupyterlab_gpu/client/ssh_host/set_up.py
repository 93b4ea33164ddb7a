"""Makes a session's keys, and the files that have ssh use them.

The job gets its keys with each connection, through the gateway. So they hold for a next job too.
"""

import filelock
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ..control.attachments import Attachment, attachments
from ..errors import Failure
from ..state import ssh_hosts
from ..state.ssh_hosts import CONFIG, IDENTITY, KNOWN_HOSTS, SshHost
from . import stanza
from .gateway import open_ssh


def set_up(name: str, attachment: Attachment) -> SshHost:
    """Makes and saves the keys, unless that session has some: another ssh may be using those."""
    (host_key, known_key), (identity, user_key) = _new_pair(), _new_pair()
    with open_ssh(attachment, host_key, user_key, connect=False) as opened:
        host = SshHost(attachment.session, opened.user, host_key, user_key)
    texts = {
        IDENTITY: identity,
        KNOWN_HOSTS: f"{stanza.KEY_ALIAS} {known_key}\n",
        CONFIG: stanza.for_session(name, host.user),
    }
    try:
        ssh_hosts.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(ssh_hosts.folder() / "lock"):
            if (earlier := ssh_hosts.load(name)) and earlier.session == host.session:
                return earlier
            ssh_hosts.save(name, host, texts)
            _forget_unattached()
    except OSError as error:
        raise Failure(
            "gpunb could not save the session's ssh keys.",
            evidence=str(error),
            advice=f"Check that you can write in {ssh_hosts.folder()}.",
        ) from error
    return host


def _forget_unattached() -> None:
    """Removes the keys of sessions that nothing is attached to, as a killed process leaves them."""
    attached = {each.session for each in attachments()}
    ssh_hosts.forget_where(lambda session_id: session_id not in attached)


def _new_pair() -> tuple[str, str]:
    """A private key and its public one. A node in FIPS mode would refuse Ed25519.

    In this form, ssh reads nothing of the private key until it logs in. So its ProxyCommand is in
    time to replace one that an earlier session of the same name has left.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    return private.decode(), public.decode()
