"""Opens an authenticated transport to each hop in turn."""

import contextlib
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import paramiko

from ....wire.relay import send_promptly
from ...prompter import Prompter
from .. import prompt_retries
from ..connection import LOGIN_SECONDS, HungUp, Refused, Unreachable, failed_login
from ..destination import Destination
from .authentication import Authentication, Keys
from .host_keys import HostKeys
from .refusals import Denied, Dismissed
from .transport import Transport

# paramiko's own sizes, and its first choice of cipher, halve the speed of a download. So does a
# window of 16 MB, on a distant link.
WINDOW, _PACKET = 4 * 2**20, 128 * 2**10
_KEEPALIVE_SECONDS = 60
# An idle transport wakes this often, to see if a keepalive is due. paramiko's own choice is 0.1.
_WAKE_SECONDS = 10
# A prompt waits for its answer, and some of them for a tap on a phone.
_PERSONS_SECONDS = 3600

ERRORS = (OSError, EOFError, paramiko.SSHException)


def log_in(
    hops: Sequence[Destination],
    keys: Keys,
    prompter: Prompter | None,
    abandoned: Future[None] | None = None,
) -> list[Transport]:
    transports: list[Transport] = []
    with contextlib.ExitStack() as on_failure:
        for hop in hops:
            try:
                wire = open_stream(transports[-1], *hop.address) if transports else _wire_to(hop)
                transports.append(transport_on(wire))
                on_failure.callback(transports[-1].close)
                patience = _PERSONS_SECONDS if prompter else LOGIN_SECONDS
                # A ProxyCommand may have prompts of its own, before the server says anything.
                is_proxied = isinstance(wire, socket.socket) and hop.option("proxycommand")
                seconds = patience if is_proxied else LOGIN_SECONDS
                if key := exchange_keys(transports[-1], hop, seconds):
                    HostKeys(hop).accept_new(key, prompter)
                if abandoned:  # once the login is made, there is nothing here for it to close
                    abandoned.add_done_callback(lambda _: on_failure.close())
                transports[-1].auth_timeout = patience
                Authentication(transports[-1], hop, prompter).complete(keys)
                keep_alive(transports[-1])
            except (Denied, *ERRORS) as error:
                raise as_failure(hops[-1].name, hop, error) from error
        on_failure.pop_all()
    return transports


def as_failure(name: str, hop: Destination, error: Exception) -> Unreachable:
    if isinstance(error, Denied):
        return failed_login(
            name, None, str(error), HungUp if isinstance(error, Dismissed) else Refused
        )
    return failed_login(name, None, f"{hop.address[0]}: {error or 'it hung up'}", Unreachable)


def open_stream(
    transport: paramiko.Transport, host: str, port: int, seconds: float = LOGIN_SECONDS
) -> paramiko.Channel:
    return transport.open_channel("direct-tcpip", (host, port), ("127.0.0.1", 0), timeout=seconds)


def transport_on(wire: Any) -> Transport:
    if isinstance(wire, paramiko.Channel):
        # The transport's thread closes it before it wakes those who wait, and a dead jump host
        # makes that raise.
        wire.close = partial(_close_quietly, wire.close)  # type: ignore[method-assign]
    transport = Transport(wire, WINDOW, _PACKET)
    options = transport.get_security_options()
    options.ciphers = sorted(options.ciphers, key=lambda cipher: "gcm" not in cipher)
    return transport


def _close_quietly(close: Callable[[], None]) -> None:
    with contextlib.suppress(*ERRORS):
        close()


def keep_alive(transport: paramiko.Transport) -> None:
    """Turns keepalives on. A Go server hangs up on one that comes before the login is over."""
    transport.set_keepalive(_KEEPALIVE_SECONDS)
    transport.sock.settimeout(_WAKE_SECONDS)


def exchange_keys(
    transport: paramiko.Transport, server: Destination, seconds: float = LOGIN_SECONDS
) -> paramiko.PKey | None:
    """Returns the server's key if it is new to us, and refuses one that has changed."""
    known = HostKeys(server)
    options = transport.get_security_options()
    options.key_types = known.prefer_known(list(options.key_types))
    transport.banner_timeout = seconds
    transport.start_client(timeout=seconds)
    key = transport.get_remote_server_key()
    return None if known.is_known(key) else key


def _wire_to(hop: Destination) -> socket.socket:
    command = hop.option("proxycommand")
    if not command:
        wire = socket.create_connection(hop.address, LOGIN_SECONDS)
        send_promptly(wire)
        prompt_retries.turn_on(wire)
        return wire
    if sys.platform == "win32":
        raise Denied("ProxyCommand is not supported on Windows. Use ProxyJump, or WSL.")
    wire, its_end = socket.socketpair()
    with its_end:  # deaf to Ctrl-C, after which we still need it, to cancel the job
        deaf = f'trap "" INT HUP; exec {hop.expand(command)}'
        subprocess.Popen(deaf, shell=True, stdin=its_end.fileno(), stdout=its_end.fileno())
    return wire
