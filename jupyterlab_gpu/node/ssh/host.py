"""Serves the gateway's `ssh` target. See wire/protocol.py."""

import json
import os
import pwd
import socket
import threading
from typing import Callable, List, Optional, Tuple

from ... import proc
from ...record.contents import Description
from ...wire.protocol import Header
from ...wire.relay import Notice, relay
from ..environment import Environment
from ..exceptions import Refusal
from ..shells import Shells
from . import startup_files
from .job_environment import JobEnvironment, load_job_environment
from .sshd import Sshd, find_sshd
from .use import Traffic

#: A site's administrator forbids ssh into jobs with this file. Its text is shown to the user.
SITES_BAN = "/etc/gpunb/no-ssh"

_USE_SHELL = "Use 'gpunb shell' for a terminal in the job."


class SshHost:
    def __init__(
        self, description: Description, environment: Environment, shells: Shells, runtime: str
    ) -> None:
        self._description = description
        self._environment = environment
        self._shells = shells
        self._folder = os.path.join(runtime, "ssh")
        self._lock = threading.Lock()
        self._prepared: Optional[Tuple[JobEnvironment, Sshd]] = None

    def serve(
        self,
        stream: socket.socket,
        header: Header,
        note_input: Notice,
        note_use: Callable[[], None],
    ) -> None:
        try:
            user = self._admitted_user()
            folder, command = self._prepare(
                str(header.get("host_key")), str(header.get("user_key"))
            )
            sshd = self._shells.open_program(command) if header.get("connect") else None
        except Refusal as refusal:
            self._answer(stream, **vars(refusal))
            return
        except OSError as error:
            advice = "Check the node's /tmp and your limit on processes, then try again."
            what = "The job could not start sshd."
            self._answer(stream, **vars(Refusal(what, advice, str(error))))
            return
        if not sshd:
            self._answer(stream, user=user, folder=folder)
            return
        traffic = Traffic(note_use)

        def notice(chunk: bytes) -> None:
            note_input(chunk)
            traffic.note_input(chunk)

        with sshd:
            self._answer(stream, user=user, folder=folder)
            relay(stream, sshd, notice, traffic.note_output)

    def _admitted_user(self) -> str:
        """The user's name. sshd would refuse some accounts too, but could not say why."""
        if os.path.exists(SITES_BAN):
            what = "This site does not allow ssh into a job."
            raise Refusal(what, _USE_SHELL, evidence=proc.read(SITES_BAN))
        if not self._description.ssh_host:
            advice = f"{_USE_SHELL} Or set it to true, and start or renew a session."
            raise Refusal("This job was started with ssh_host = false.", advice)
        try:
            account = pwd.getpwuid(os.getuid())
        except KeyError:
            raise Refusal("The node has no name for your account.", _USE_SHELL) from None
        if account.pw_passwd.startswith("!"):
            raise Refusal("sshd takes your account on the node to be locked.", _USE_SHELL)
        if not os.access(account.pw_shell or "/bin/sh", os.X_OK):
            raise Refusal(f"The node lacks your login shell, {account.pw_shell}.", _USE_SHELL)
        return account.pw_name

    def _prepare(self, host_key: str, user_key: str) -> Tuple[str, List[str]]:
        """The session's folder, and the command that serves one connection with those keys."""
        with self._lock:
            # Modules and conda take seconds, and an editor connects often. So they load once.
            if not (self._prepared and startup_files.are_in(self._folder)):
                os.makedirs(self._folder, 0o700, exist_ok=True)
                job = load_job_environment(self._environment, self._shells, self._folder)
                sshd = find_sshd(self._description.sshd, job.variables)
                has_container = bool(self._description.asked.container)
                startup_files.write(self._folder, job, sshd.sftp_server, has_container)
                self._prepared = job, sshd
            job, sshd = self._prepared
            # Python 3.6 may have read it in the C locale.
            folder = os.fsencode(job.folder).decode(errors="replace")
            return folder, sshd.command(self._folder, host_key, user_key)

    def _answer(self, stream: socket.socket, **fields: object) -> None:
        if not self._shells.is_closed:
            stream.sendall(json.dumps(fields).encode() + b"\n")
