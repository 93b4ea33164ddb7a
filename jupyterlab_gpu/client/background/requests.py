"""What commands ask of the background process."""

import contextlib
import os
from dataclasses import asdict

from ..control import background
from ..control.channel import Channel, Message
from ..events import View, event_from_json
from ..state import held
from ..state.held import Hold

# These may have changed since it started. Its logins and its notifications need them.
_VARIABLES = (
    "SSH_AUTH_SOCK",
    "KRB5CCNAME",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
)


def revive() -> None:
    """Replaces a background process that has died or is out of date, if it held any session."""
    background.end_if_outdated()
    if held.remembered():
        with background.reach() as channel, contextlib.suppress(OSError):
            channel.ask("restore")


def kept_running() -> Channel:
    """Starts the background process if need be, and keeps it until the end of the block."""
    return background.reach()


def hold(hold: Hold, view: View, until_ready: bool) -> None:
    """Has it hold a session. Returns once that is served or, unless `until_ready`, is found."""

    def show(message: Message) -> None:
        view.show(event_from_json(message["event"]))

    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    with background.reach() as channel:
        try:
            channel.send(
                "hold", hold=asdict(hold), until_ready=until_ready, environment=environment
            )
            channel.await_reply(show)
        except OSError as error:
            raise background.has_gone() from error


def release_ended(session_id: str) -> None:
    """Returns once it has let go of a session that has ended, if it held that."""
    if held.is_remembered(session_id):
        with background.reach() as channel, contextlib.suppress(OSError):
            channel.ask("ended", session=session_id)
