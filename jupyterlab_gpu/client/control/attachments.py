"""The sessions that gpunb processes on this computer are attached to, as other commands see them.

attach/session_control.py is the other end.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import Failure
from .addresses import Address, published
from .channel import Channel, FailureElsewhere, Message

ROLE = "session"
SERVING, WAITING, RECONNECTING, NEEDS_LOGIN = "serving", "waiting", "reconnecting", "needs-login"


class NotNow(Failure):
    """The job cannot be reached at this moment, as when its session is moving to the next."""


class Attachment(NamedTuple):
    address: Address
    session: str  # its id
    name: str | None
    login: dict[str, Any]  # the fields of LoginSettings
    job_id: str | None
    phase: str
    in_background: bool
    url: str | None  # with the token. None until it is ready, and if it has no Jupyter

    def is_called(self, wanted: str) -> bool:
        return wanted in (self.session, self.name, self.job_id)

    def ask(self, request: str, /, **fields: object) -> Message:
        with self.open(request, **fields) as (_, reply):
            return reply

    @contextlib.contextmanager
    def open(self, request: str, /, **fields: object) -> Iterator[tuple[Channel, Message]]:
        """As `ask`, for a request whose channel is of further use, such as `stream`."""
        with contextlib.ExitStack() as stack:
            try:
                channel = stack.enter_context(self.address.connect())
                reply = channel.ask(request, **fields)
            except OSError as error:
                what = f"The gpunb process that was attached to {self.session} has gone."
                raise Failure(what, advice="Run the same command again.") from error
            except FailureElsewhere as failure:
                raise failure.as_one_of(NotNow) or failure from None
            yield channel, reply


def attachments() -> list[Attachment]:
    """All of them, with the most useful first. A session may have several."""
    found = []
    for address in published(ROLE):
        with contextlib.suppress(OSError), address.connect() as channel:
            status = channel.ask("status")
            found.append(Attachment(address, *map(status.__getitem__, Attachment._fields[1:])))
    return sorted(found, key=lambda each: (each.phase != SERVING, not each.in_background))
