"""Keeps the prompt of an input() that a kernel is waiting at.

A kernel sends a prompt once, and only to the client that ran the cell, on that client's own socket.
"""

import contextlib
from typing import Any, Callable, Dict, List, Optional

from .client_socket import Message, parse_parts


class Prompts:
    """One kernel's unanswered prompt, and the stdin sockets of pages that have gone."""

    def __init__(self, session: Any, on_prompt: Callable[[Message], None]) -> None:
        self.waiting: Optional[Message] = None
        self._session = session
        self._on_prompt = on_prompt
        self._kept: Dict[str, List[Any]] = {}  # by client

    def note(self, message: Message) -> None:
        self.waiting = dict(message, channel="stdin")
        self._on_prompt(self.waiting)

    def keep(self, client: str, stream: Any) -> None:
        """Goes on listening in the place of a page that has disconnected."""
        self._kept.setdefault(client, []).append(stream)
        stream.on_recv(self._on_frames)

    def release(self, client: str) -> None:
        for stream in self._kept.pop(client, ()):
            if not stream.closed():
                stream.flush()
                stream.close()

    def release_all_but(self, is_needed: Callable[[str], bool]) -> None:
        for client in [client for client in self._kept if not is_needed(client)]:
            self.release(client)

    def _on_frames(self, frames: List[bytes]) -> None:
        with contextlib.suppress(ValueError, LookupError, TypeError):  # a kernel may send anything
            message = parse_parts(self._session.feed_identities(frames)[1][1:])
            if message["header"]["msg_type"] == "input_request":
                self.note(message)
