"""Reads what is added to files on the cluster, as `tail -f` does."""

import codecs
from collections.abc import Mapping, Sequence

from ...record.snapshot import Record
from .login_node import LoginNode

_MOST_BYTES = 4_000_000


class FileTail:
    def __init__(
        self, node: LoginNode, folder: str, names: Sequence[str], whole: bool = False
    ) -> None:
        """Follows these files of one folder: from their start if `whole`, else their last 16 MB."""
        self.is_behind = False  # whether `next` had more than it could bring
        self._node = node
        self._folder = folder
        self._offsets = dict.fromkeys(names, 0 if whole else -1)
        self._decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in names}
        self._listing = ""

    def lacks(self, sizes: Mapping[str, int]) -> bool:
        """Whether it has yet to bring some of its files up to these sizes."""
        return any(offset < sizes.get(name, 0) for name, offset in self._offsets.items())

    def next(self, seconds: float) -> tuple[Record | None, str]:
        """Waits up to `seconds` for a change. Returns the folder as a record, and the new text."""
        places = [str(word) for pair in self._offsets.items() for word in pair]
        wait = str(self._node.watch_time(seconds))
        arguments = (self._folder, self._listing, wait, str(_MOST_BYTES), *places)
        reply = self._node.call("show_growth", *arguments)
        text, self.is_behind = "", False
        for place, content in reply.each("from"):
            start, name = place.split()
            data = content.encode("utf-8", "surrogateescape")
            self._offsets[name] = int(start) + len(data)
            self.is_behind |= len(data) == _MOST_BYTES
            text += self._decoders[name].decode(data)
        record = next(iter(reply.records()), None)
        self._listing = record.listing if record else ""
        return record, text
