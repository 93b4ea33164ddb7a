"""Finds a way from the login node to a session's gateway: direct, or by the node's sshd."""

import re
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...wire.ports import LOOPBACK
from ..errors import Failure, tail
from ..ssh.connection import Connection, HungUp, LoginNodeHop, Lost, Refused, Unreachable
from .link import Link, Route, tls_context

DIRECT, NODE_SSH = "direct", "node-ssh"

# A firewall that drops packets says nothing, so the direct route gets a short try, and then a long
# one if there is no other.
_FIRST_SECONDS, _LAST_SECONDS = 3, 10
# A node that has refused a login is left alone for this long. An agent may be unlocked meanwhile.
_REFUSAL_SECONDS = 120

#: Has the login node's own ssh forward a port of a node.
HopFromLogin = Callable[[str, int], LoginNodeHop]


class _Closed(Exception):
    """Why one route did not work."""

    def __init__(self, words: str, silent: bool = False) -> None:
        super().__init__(words)
        self.silent = silent


@dataclass(frozen=True)
class Gateway:
    """Where a session's gateway listens, and the key that it admits."""

    hosts: Sequence[str]
    port: int
    key: str


class Routes:
    def __init__(self, gateway: Gateway, hop_from_login: HopFromLogin) -> None:
        self._gateway = gateway
        self._context = tls_context(gateway.key)
        self._hop_from_login = hop_from_login
        self._refusals: dict[str, str] = {}  # a node's, by whose ssh it was that tried
        self._asked_at = 0.0

    def find(self, connection: Connection, names: Sequence[str]) -> Link:
        """A link by the first of these routes that works."""
        if list(self._gateway.hosts) == [LOOPBACK]:  # a plain server is its own login node
            names = [DIRECT]
        tries = [(name, _FIRST_SECONDS if len(names) > 1 else _LAST_SECONDS) for name in names]
        closed: dict[str, _Closed] = {}
        for name, seconds in tries:
            try:
                if name == DIRECT:
                    return self._direct(connection, seconds)
                return self._by_ssh(connection)
            except _Closed as why:
                closed[name] = why
                if not connection.answers(_LAST_SECONDS if not why.silent else seconds):
                    raise Lost(connection.host) from None
                if why.silent and seconds < _LAST_SECONDS:
                    tries.append((name, _LAST_SECONDS))
        raise self._no_route(closed)

    def relink(self, route: Route) -> Link | None:
        """A new link by a route that has worked before, or None."""
        try:
            return Link(route, self._context, _FIRST_SECONDS)
        except OSError:
            return None

    def _link(self, route: Route, connection: Connection, seconds: float) -> Link:
        route = replace(route, retries_promptly=connection.retries_promptly())
        return Link(route, self._context, seconds)

    def _direct(self, connection: Connection, seconds: float) -> Link:
        hosts, port = self._gateway.hosts, self._gateway.port
        errors = []
        for host in hosts:
            try:
                dial = partial(connection.dial, host, port)
                route = Route(DIRECT, dial, is_gone=connection.is_cut_off)
                return self._link(route, connection, seconds)
            except OSError as error:
                errors.append(error)
        silent = any(isinstance(error, TimeoutError) for error in errors)
        raise _Closed(_in_words(errors[0], f"{hosts[0]}:{port}"), silent)

    def _by_ssh(self, connection: Connection) -> Link:
        """Goes through the node's sshd: with this computer's keys, or else the login node's."""
        node, port = self._gateway.hosts[0], self._gateway.port
        if time.monotonic() - self._asked_at > _REFUSAL_SECONDS:
            self._refusals, self._asked_at = {}, time.monotonic()
        route = self._ssh_from_here(connection, node, port) or self._ssh_from_login_node(
            connection, node, port
        )
        if route is None:
            raise _Closed("; ".join(f"from {who}: {said}" for who, said in self._refusals.items()))
        try:
            return self._link(route, connection, _LAST_SECONDS)
        except OSError as error:
            route.close()
            raise _Closed(_in_words(error, f"port {port} from the node's own sshd")) from error

    def _ssh_from_here(self, connection: Connection, node: str, port: int) -> Route | None:
        if "this computer" in self._refusals:
            return None
        try:
            hop = connection.hop(node)
        except (Refused, HungUp) as refusal:
            self._refusals["this computer"] = refusal.evidence
            return None
        except Unreachable as error:
            raise _Closed(f"no ssh server answers at {node}:22") from error
        return Route(NODE_SSH, partial(hop.dial, LOOPBACK, port), hop.close, hop.is_cut_off)

    def _ssh_from_login_node(self, connection: Connection, node: str, port: int) -> Route | None:
        if "the login node" in self._refusals or not connection.reaches_sockets:
            return None
        hop = self._hop_from_login(node, port)
        if hop.socket:
            is_gone = partial(connection.has_lost_socket, hop.socket)
            return Route(NODE_SSH, partial(connection.dial_socket, hop.socket), is_gone=is_gone)
        if not re.search("denied|verification|authentication|closed by", hop.said, re.I):
            raise _Closed(tail(hop.said, 1))
        self._refusals["the login node"] = tail(hop.said, 1)
        return None

    def _no_route(self, closed: dict[str, _Closed]) -> Failure:
        others = "" if len(closed) > 1 else ", or leave --route out"
        return Failure(
            f"No route from the login node to the session on {self._gateway.hosts[0]} is open.",
            evidence="\n".join(f"{name}: {why}" for name, why in closed.items()),
            advice="Ask the site which ports on its nodes are open to the login node, and give the "
            f"first with --port; or whether you may ssh to your job's node{others}.",
        )


def _in_words(error: OSError, place: str) -> str:
    if isinstance(error, socket.timeout):
        return f"{place} does not answer, as when a firewall drops packets"
    if "CERTIFICATE" in str(error) or "VERSION" in str(error):
        return f"what answers at {place} is not this session"
    return f"the connection to {place} was refused"
