"""Makes the text that has ssh reach `NAME.gpunb` through gpunb.

ssh settles its user and its files before it starts a ProxyCommand, and only the job knows the user.
So `Match exec` first has gpunb write a file for that name. The file puts a dot after the host's
name, by which later connections skip that step.

A keyword that an ssh does not know stops it for every host. OpenSSH 7.3 knows all of these but one.
"""

import re
import subprocess
import sys
from pathlib import PurePath

from ..errors import Failure
from ..state import ssh_hosts
from .names import SUFFIX

KEY_ALIAS = "gpunb-session"
VERB = "ssh-proxy"
_KEY_TYPE = "ecdsa-sha2-nistp256"

_STANZA = """\
# ssh NAME.gpunb leads into that session's job. From 'gpunb ssh-config'.
Include "{sessions}"
Match host "{hosts}" exec "{before} --prepare {host}"
    Include "{sessions}"
Host *.gpunb {excepted}
    ProxyCommand {proxy} {host}
    ProxyUseFdpass {passes_socket}
    HostKeyAlias {alias}
    StrictHostKeyChecking yes
    HostKeyAlgorithms {key_type}
    PubkeyAcceptedKeyTypes {key_type}
    UpdateHostKeys no
    IdentitiesOnly yes
    PubkeyAuthentication yes
    PreferredAuthentications publickey
    AddKeysToAgent no
    CanonicalizeHostname no
    ControlPath none
    ForwardX11 no
"""
_SESSION = """\
Match originalhost {name}.gpunb
    HostName {name}.gpunb.
    User "{user}"
    IdentityFile "{identity}"
    UserKnownHostsFile "{known_hosts}"
"""


def for_all_sessions(program: str, windows: bool = sys.platform == "win32") -> str:
    """The stanza. `program` is the path of the gpunb command."""
    _check(program, '"%' if windows else "\"'\\!")
    if windows:  # cmd.exe runs `exec`, where there is no way to quote. No shell runs the other.
        before, proxy = re.sub(r"[ &()^,;=]", r"^\g<0>", program), f'"{program}"'
        host, unsafe = "%h", "&|<>"
    else:
        before = proxy = f"'{program}'".replace("%", "%%")
        host, unsafe = "'%h'", "'"
    # An ssh before 9.6 gives any host name to the shell, even one from a repository's submodules.
    excepted = [f"!*{character}*" for character in unsafe]
    # ssh's releases differ over these characters in an Include, and agree on the wildcard.
    sessions = re.sub(r'[%$"\\[*]', "?", ssh_hosts.folder().as_posix())
    text = _STANZA.format(
        sessions=f"{sessions}/*.{ssh_hosts.CONFIG}",
        hosts=",".join([f"*{SUFFIX}", *excepted]),
        excepted=" ".join(f'"{pattern}"' for pattern in excepted),
        before=f"{before} {VERB}",
        proxy=f"{proxy} {VERB}",
        host=host,
        passes_socket="no" if windows else "yes",
        alias=KEY_ALIAS,
        key_type=_KEY_TYPE,
    )
    # What follows it in the same file must still be for every host.
    return text + "    RemoteCommand none\n" * _knows_remote_command() + "Host *\n"


def for_session(name: str, user: str) -> str:
    def quoted(path: PurePath) -> str:
        _check(path.as_posix(), '"')
        return path.as_posix().replace("%", "%%")

    # It comes from the cluster, which must not be able to add a line to this computer's ssh config.
    if not re.fullmatch(r"\w[\w.@+\\ -]*\$?", user):
        what = f"gpunb cannot give ssh the user name {user!r}."
        raise Failure(what, advice="Use 'gpunb shell' for a terminal in the job.")
    return _SESSION.format(
        name=name,
        user=user,
        identity=quoted(ssh_hosts.path_of(name, ssh_hosts.IDENTITY)),
        known_hosts=quoted(ssh_hosts.path_of(name, ssh_hosts.KNOWN_HOSTS)),
    )


def _check(path: str, unusable: str) -> None:
    if found := re.search(f"[{re.escape(unusable)}\r\n]", path):
        raise Failure(
            f"ssh's config cannot hold the {found[0]!r} in {path}.",
            advice="Move that to a folder with a plainer name.",
        )


def _knows_remote_command() -> bool:
    """Whether this ssh has RemoteCommand, which came with OpenSSH 7.6."""
    try:
        probe = subprocess.run(["ssh", "-o", "RemoteCommand=none", "-V"], capture_output=True)
    except OSError:
        return False
    return probe.returncode == 0
