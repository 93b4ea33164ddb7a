"""paramiko's logins, made and kept in the background process so that commands can share them.

background/shared_logins.py is the other end.
"""

import logging
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property

from ...control import background
from ...control.channel import Channel, Message
from ...errors import Failure
from ...prompter import Prompter
from ..connection import SHARED_SECONDS, Access, Connection, Lost
from ..destination import Lookup
from .connection import BackgroundConnection, as_login_failures

log = logging.getLogger(__name__)


class BackgroundAccess(Access):
    def __init__(self, host: str, user: str | None, share_seconds: int) -> None:
        self._lookup = Lookup(host, user)
        self._share_seconds = share_seconds
        self._can_start_it = True
        self._tried: set[str] = set()
        self._latest: str | None = None  # the next login gets the keys that this one has unlocked
        self._offered: str | None = None

    def log_in(self, prompter: Prompter | None) -> Connection:
        hops = self._lookup.hops()
        # A ProxyCommand may prompt on the terminal, which the background process lacks.
        channel = None if hops[0].option("proxycommand") else self._reach()
        if channel is None:
            return self._in_this_process.log_in(prompter)

        def relay(message: Message) -> None:
            assert prompter
            if message["type"] == "show":
                prompter.show(message["text"])
            else:
                channel.send("answer", text=prompter.ask(message["question"], message["secret"]))

        with channel, as_login_failures(hops[-1].name):
            channel.send(
                "log_in",
                hops=[asdict(hop.for_another_process()) for hop in hops],
                may_prompt=prompter is not None,
                share_seconds=self._share_seconds,
                replaces=self._latest,
            )
            self._latest = channel.await_reply(relay)["login"]
            return self._use(self._latest)

    def shared(self) -> Connection | None:
        offered, self._offered = self._offered, None
        for login in dict.fromkeys(filter(None, [offered, self._newest_untried()])):
            with suppress(Lost):
                connection = self._use(login)
                if connection.answers(SHARED_SECONDS):
                    self._latest = login
                    return connection
                connection.close()
        return None

    def take_up(self, address: str) -> None:
        self._offered = address

    def is_reachable(self) -> bool:
        return self._lookup.hops()[0].takes_connections()

    @cached_property
    def _in_this_process(self) -> Access:
        from ..paramiko import ParamikoAccess

        return ParamikoAccess(self._lookup)

    def _reach(self) -> Channel | None:
        """The background process, or None if it cannot start. The command then shares no login."""
        try:
            return background.reach() if self._can_start_it else None
        except (Failure, OSError) as error:
            log.debug("This command keeps its login to itself: %s", error)
            self._can_start_it = False
            return None

    def _newest_untried(self) -> str | None:
        if self._share_seconds and (channel := background.reach_if_running()):
            with channel, suppress(OSError, Failure):
                places: dict[str, str] = channel.ask("logins")["places"]
                ours = [each for each in places if places[each] == self._lookup.destination.key]
                return next((each for each in ours[-1:] if each not in self._tried), None)
        return None

    def _use(self, login: str) -> Connection:
        self._tried.add(login)
        return BackgroundConnection(login, self._lookup.destination)
