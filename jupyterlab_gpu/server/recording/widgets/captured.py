"""What an Output widget holds. The kernel leaves that to the page, which may be away."""

import json
from collections import deque
from typing import Deque, Iterable, List, Tuple

from ....cells import run as runs
from ....cells.redraws import collapse
from ....cells.run import Content

MAX_BYTES = 4_000_000
_PIECE_CHARACTERS = 32_000


class CapturedOutput:
    """Applies output messages as a page would, and keeps the last MAX_BYTES."""

    def __init__(self, outputs: Iterable[Content]) -> None:
        self._pieces: Deque[Tuple[Content, int]] = deque()  # each with its size
        self._clears_next = False
        self.size = 0
        for output in outputs:
            self._append(output)

    @property
    def outputs(self) -> List[Content]:
        """As a notebook has them. A long stream is in several pieces, which a page joins."""
        return [output for output, _ in self._pieces]

    def add(self, kind: str, content: Content) -> None:
        waits = kind == runs.CLEAR and bool(content.get("wait"))
        if not waits and (kind == runs.CLEAR or self._clears_next):
            self._pieces.clear()
            self.size = 0
        self._clears_next = waits
        if kind == runs.STREAM:
            self._add_text(content["name"], str(content["text"])[-MAX_BYTES:])
        elif kind != runs.CLEAR:
            output = {key: value for key, value in content.items() if key != "transient"}
            self._append(dict(output, output_type=kind))

    def _add_text(self, name: str, text: str) -> None:
        last, size = self._pieces[-1] if self._pieces else ({}, 0)
        if last.get("name") == name and size < _PIECE_CHARACTERS:
            self._pieces.pop()
            self.size -= size
            text = "".join(last["text"]) + text
        self._append({"output_type": runs.STREAM, "name": name, "text": collapse(text)})

    def _append(self, output: Content) -> None:
        size = len(output["text"] if "text" in output else json.dumps(output))
        self._pieces.append((output, size))
        self.size += size
        while self.size > MAX_BYTES and len(self._pieces) > 1:
            self.size -= self._pieces.popleft()[1]
