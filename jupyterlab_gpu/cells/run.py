"""One run of one cell, and a bounded list of the messages that make up its output.

Entries are only dropped or merged in ways that leave the result the same from any point on. So a
page that saw the output up to some moment can apply the entries after it, and be up to date.
"""

import itertools
import json
from collections import OrderedDict
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

from .redraws import collapse

Content = Dict[str, Any]

HEAD_BYTES, TAIL_BYTES = 1_000_000, 4_000_000
STREAM, DISPLAY, UPDATE, CLEAR = "stream", "display_data", "update_display_data", "clear_output"
OUTPUTS = (STREAM, DISPLAY, CLEAR, "execute_result", "error")
#: Our own entries: where output was left out, and all that is known of a run besides its output.
GAP, FACTS = "gap", "run"
QUEUED, RUNNING = "queued", "running"
#: How a run ends: by itself, by an earlier cell's error, or with its kernel.
DONE, SKIPPED, LOST = "done", "skipped", "lost"

_PIECE_CHARACTERS = 32_000


class Entry(NamedTuple):
    at: int  # the message's date, in microseconds
    kind: str
    line: bytes  # as the file has it, which is also the smallest form to hold

    @property
    def content(self) -> Content:
        return dict(json.loads(self.line)["content"])


def entry(run: int, kind: str, at: int, content: Content) -> Entry:
    fields = {"run": run, "type": kind, "at": at, "content": content}
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    return Entry(at, kind, text.encode("utf-8", "replace") + b"\n")


def display_id(content: Content) -> Optional[str]:
    name = (content.get("transient") or {}).get("display_id")
    return None if name is None else str(name)


class _Part:
    """Entries in order, by the number that each was given on arrival."""

    def __init__(self) -> None:
        self.entries: "OrderedDict[int, Entry]" = OrderedDict()
        self.size = 0

    def put(self, key: int, added: Entry) -> None:
        self.entries[key] = added
        self.size += len(added.line)

    def take(self, key: Optional[int]) -> Optional[Entry]:
        taken = None if key is None else self.entries.pop(key, None)
        self.size -= len(taken.line) if taken else 0
        return taken

    def lines_after(self, key: int) -> List[bytes]:
        newer = itertools.takewhile(lambda each: each > key, reversed(self.entries))
        return [self.entries[each].line for each in newer][::-1]


class _OpenLine(NamedTuple):
    """The last entry, if it is all of an unfinished line of a stream."""

    key: int
    text: str


class Run:
    def __init__(self, number: int, facts: Content) -> None:
        self.number = number
        self.facts = facts
        #: The date of the last message that changed it.
        self.changed = 0
        self._last_key = self._written_key = 0
        self._empty()
        self.note()

    @property
    def id(self) -> str:
        return str(self.facts["id"])

    @property
    def ended(self) -> bool:
        return self.facts["state"] not in (QUEUED, RUNNING)

    @property
    def size(self) -> int:
        return len(self._facts_line) + self.output_size

    @property
    def output_size(self) -> int:
        return sum(part.size for part in self._parts)

    @property
    def is_cut(self) -> bool:
        return bool(self._gap.entries) or self._was_too_large

    @property
    def has_output(self) -> bool:
        return any(each.kind != CLEAR for each in self.entries())

    def entries(self, after: int = -1) -> Iterator[Entry]:
        return (each for part in self._parts for each in part.entries.values() if each.at > after)

    def shows(self, display: Optional[str]) -> bool:
        return display in self._updates

    def note(self, at: int = 0, **facts: object) -> None:
        self.facts.update(facts)
        self.changed = max(self.changed, at)
        self._facts_line = entry(self.number, FACTS, self.changed, self.facts).line
        self._facts_written = False

    def add(self, kind: str, at: int, content: Content) -> None:
        self.changed = max(self.changed, at)
        if kind == GAP:
            self._leave_out(at)
        elif kind == UPDATE:
            self._update(at, content)
        elif kind == CLEAR:
            self._clear(at, content)
        else:
            if self._waiting_clear:
                self._empty_but_for(self._waiting_clear)
            if kind == STREAM:
                self._print(at, str(content["name"]), collapse(str(content["text"])))
            else:
                self._display(kind, at, content)

    def shed(self) -> int:
        """Gives up the later part of its output, or else all of it. Returns the bytes freed."""
        before = self.output_size
        if not self._tail.entries:
            self._empty()
        self._leave_out(self.changed)
        return before - self.output_size

    def take_unwritten(self, everything: bool) -> List[bytes]:
        """The lines that bring a file up to date, or that make a new one."""
        lines = [self._facts_line] if everything or not self._facts_written else []
        for part in self._parts:
            lines += part.lines_after(0 if everything else self._written_key)
        self._facts_written, self._written_key = True, self._last_key
        return lines

    @property
    def _parts(self) -> List[_Part]:
        return [self._head, self._gap, self._tail]

    def _empty(self) -> None:
        self._head, self._gap, self._tail = _Part(), _Part(), _Part()
        self._updates: Dict[Optional[str], Optional[int]] = {}  # each display's latest
        self._waiting_clear: Optional[int] = None
        self._was_too_large = False
        self._stream: Optional[str] = None  # that of the last output
        self._at_margin = True
        self._open_line: Optional[_OpenLine] = None

    def _empty_but_for(self, key: int) -> None:
        kept = self._take(key)
        self._empty()
        if kept:
            self._head.put(key, kept)

    def _clear(self, at: int, content: Content) -> None:
        self._take(self._waiting_clear)
        key = self._put(entry(self.number, CLEAR, at, content))
        if content.get("wait"):
            self._waiting_clear = key
        else:
            self._empty_but_for(key)

    def _display(self, kind: str, at: int, content: Content) -> None:
        self._stream = None
        self._put(self._unless_too_large(kind, at, content))
        if kind == DISPLAY and display_id(content):
            self._updates.setdefault(display_id(content), None)

    def _update(self, at: int, content: Content) -> None:
        self._take(self._updates.get(display_id(content)))
        self._updates[display_id(content)] = self._put(self._unless_too_large(UPDATE, at, content))

    def _unless_too_large(self, kind: str, at: int, content: Content) -> Entry:
        whole = entry(self.number, kind, at, content)
        if len(whole.line) <= TAIL_BYTES:
            return whole
        self._was_too_large = True
        words = f"[gpunb: an output of {len(whole.line) / 1e6:.0f} MB was too large to record.]"
        transient = {"display_id": display_id(content)}
        stand_in = {"data": {"text/plain": words}, "metadata": {}, "transient": transient}
        return entry(self.number, UPDATE if kind == UPDATE else DISPLAY, at, stand_in)

    def _print(self, at: int, name: str, text: str) -> None:
        if name != self._stream:
            self._stream, self._at_margin, self._open_line = name, True, None
        line = self._open_line
        if line and "\r" in line.text[-1:] + text.partition("\n")[0]:
            self._take(line.key)
            text = collapse("\r" + line.text + text)
        if len(text) > HEAD_BYTES + TAIL_BYTES:  # do not encode what would be dropped at once
            self._put_text(at, name, text[:HEAD_BYTES])
            self._leave_out(at)
            text = text[-TAIL_BYTES:]
        self._put_text(at, name, text)
        whole_line = (self._at_margin or text.startswith("\r")) and "\n" not in text
        fits = 0 < len(text) <= _PIECE_CHARACTERS
        self._open_line = _OpenLine(self._last_key, text) if whole_line and fits else None
        self._at_margin = text.endswith(("\r", "\n"))

    def _put_text(self, at: int, name: str, text: str) -> None:
        """In pieces that end with a line, so that a gap falls between lines."""
        start = 0
        while start < len(text):
            end = start + _PIECE_CHARACTERS
            if end < len(text):
                end = text.rfind("\n", start, end) + 1 or end
            self._put(entry(self.number, STREAM, at, {"name": name, "text": text[start:end]}))
            start = end

    def _put(self, added: Entry) -> int:
        self._last_key += 1
        past_head = self._gap.entries or self._tail.entries
        fits = not past_head and self._head.size + len(added.line) <= HEAD_BYTES
        (self._head if fits else self._tail).put(self._last_key, added)
        while self._tail.size > TAIL_BYTES:
            key, oldest = next(iter(self._tail.entries.items()))
            self._tail.take(key)
            self._mark_gap(key, oldest.at)
        return self._last_key

    def _take(self, key: Optional[int]) -> Optional[Entry]:
        return self._head.take(key) or self._tail.take(key)

    def _leave_out(self, at: int) -> None:
        self._last_key += 1
        self._tail = _Part()
        self._mark_gap(self._last_key, at)

    def _mark_gap(self, key: int, at: int) -> None:
        self._gap = _Part()
        self._gap.put(key, entry(self.number, GAP, at, {}))
