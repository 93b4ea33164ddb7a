"""One run of one cell, and the messages that make up its output, within a size limit.

Entries are only dropped or merged in ways that leave the result the same from any point on. So a
page that saw the output up to some moment can apply the entries after it, and be up to date.
"""

import itertools
import json
from collections import OrderedDict
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional

from .redraws import collapse

Content = Dict[str, Any]

HEAD_BYTES, TAIL_BYTES = 1_000_000, 4_000_000
STREAM, DISPLAY, UPDATE, CLEAR = "stream", "display_data", "update_display_data", "clear_output"
RESULT = "execute_result"
OUTPUTS = (STREAM, DISPLAY, CLEAR, RESULT, "error")
#: Our own entries: where output was left out, and all that is known of a run besides its output.
GAP, FACTS = "gap", "run"
QUEUED, RUNNING = "queued", "running"
#: How a run ends: by itself, by an earlier cell's error, or with its kernel.
DONE, SKIPPED, LOST = "done", "skipped", "lost"

_PIECE_CHARACTERS = 32_000


class Entry(NamedTuple):
    """One output message, or a gap, as a line of the journal's file."""

    at: int  # the message's date, in microseconds
    kind: str
    line: bytes  # as the file has it, which is also the smallest form to hold

    @property
    def content(self) -> Content:
        return dict(json.loads(self.line)["content"])


def make_entry(run: int, kind: str, at: int, content: Content) -> Entry:
    fields = {"run": run, "type": kind, "at": at, "content": content}
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    return Entry(at, kind, text.encode("utf-8", "replace") + b"\n")


def display_id(content: Content) -> Optional[str]:
    """The id by which a display can be updated later, if the message has one."""
    name = (content.get("transient") or {}).get("display_id")
    return None if name is None else str(name)


def state_without_kernel(state: str) -> str:
    """What becomes of a run in that state when its kernel stops."""
    return {RUNNING: LOST, QUEUED: SKIPPED}.get(state, state)


class _Section:
    """A stretch of a run's output: entries in order, by the key that each got on arrival."""

    __slots__ = ("entries", "size")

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


class _UnfinishedLine(NamedTuple):
    """The last entry, if it is all of a stream's unfinished line, which may yet be drawn over."""

    key: int
    text: str


class Run:
    """One execution of a cell: its `facts`, which docs/output.md lists, and its output.

    The output is kept as a head of up to HEAD_BYTES and a tail of up to TAIL_BYTES. A gap entry
    between them marks where any was dropped.
    """

    def __init__(self, number: int, facts: Content, on_change: Callable[["Run"], None]) -> None:
        """`on_change` is called whenever its size or its lines may be about to differ."""
        self.number = number
        self.facts = facts
        self._on_change = on_change
        #: The date of the last message that changed it, in microseconds.
        self.changed = 0
        self._last_key = self._written_key = 0
        self._reset_output()
        self.update_facts()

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
        return sum(section.size for section in self._sections)

    @property
    def is_cut(self) -> bool:
        """Whether any of its output was left out."""
        return bool(self._gap.entries) or self._was_too_large

    @property
    def has_output(self) -> bool:
        return any(each.kind != CLEAR for each in self.entries())

    def entries(self, after: int = -1) -> Iterator[Entry]:
        """Its output in order, or only what is dated `after` that moment."""
        return (
            each
            for section in self._sections
            for each in section.entries.values()
            if each.at > after
        )

    def leave_journal(self) -> None:
        """Drops its reference to its journal, which would keep every other run in memory."""
        self._on_change = lambda _: None

    def has_display(self, display: Optional[str]) -> bool:
        return display in self._latest_updates

    def update_facts(self, at: int = 0, **facts: object) -> None:
        self._on_change(self)
        self.facts.update(facts)
        self.changed = max(self.changed, at)
        self._facts_line = make_entry(self.number, FACTS, self.changed, self.facts).line
        self._facts_written = False

    def add(self, kind: str, at: int, content: Content) -> None:
        """Adds an output message, and drops what that clears, updates or draws over."""
        self._on_change(self)
        self.changed = max(self.changed, at)
        if kind == GAP:
            self._replace_tail_with_gap(at)
        elif kind == UPDATE:
            self._add_update(at, content)
        elif kind == CLEAR:
            self._add_clear(at, content)
        else:
            if self._pending_clear:
                self._reset_output_except(self._pending_clear)
            if kind == STREAM:
                self._add_stream(at, str(content["name"]), collapse(str(content["text"])))
            else:
                self._add_display(kind, at, content)

    def drop_output(self) -> int:
        """Drops its output's tail, or all of it if it has no tail. Returns the bytes freed."""
        self._on_change(self)
        before = self.output_size
        if not self._tail.entries:
            self._reset_output()
        self._replace_tail_with_gap(self.changed)
        return before - self.output_size

    def take_unwritten(self, everything: bool) -> List[bytes]:
        """The lines to append to the file since the last call, or `everything` for a new file."""
        lines = [self._facts_line] if everything or not self._facts_written else []
        for section in self._sections:
            lines += section.lines_after(0 if everything else self._written_key)
        self._facts_written, self._written_key = True, self._last_key
        return lines

    @property
    def _sections(self) -> List[_Section]:
        return [self._head, self._gap, self._tail]

    def _reset_output(self) -> None:
        self._head, self._gap, self._tail = _Section(), _Section(), _Section()
        self._latest_updates: Dict[Optional[str], Optional[int]] = {}  # keys, by display id
        self._pending_clear: Optional[int] = None  # the key of a clear_output(wait=True)
        self._was_too_large = False
        self._last_stream: Optional[str] = None  # stdout or stderr, if that was the last output
        self._at_line_start = True
        self._unfinished_line: Optional[_UnfinishedLine] = None

    def _reset_output_except(self, key: int) -> None:
        kept = self._take(key)
        self._reset_output()
        if kept:
            self._head.put(key, kept)

    def _add_clear(self, at: int, content: Content) -> None:
        self._take(self._pending_clear)
        key = self._put(make_entry(self.number, CLEAR, at, content))
        if content.get("wait"):
            self._pending_clear = key
        else:
            self._reset_output_except(key)

    def _add_display(self, kind: str, at: int, content: Content) -> None:
        self._last_stream = None
        self._put(self._entry_or_placeholder(kind, at, content))
        if display_id(content):
            self._latest_updates.setdefault(display_id(content), None)

    def _add_update(self, at: int, content: Content) -> None:
        self._take(self._latest_updates.get(display_id(content)))
        self._latest_updates[display_id(content)] = self._put(
            self._entry_or_placeholder(UPDATE, at, content)
        )

    def _entry_or_placeholder(self, kind: str, at: int, content: Content) -> Entry:
        whole = make_entry(self.number, kind, at, content)
        if len(whole.line) <= TAIL_BYTES:
            return whole
        self._was_too_large = True
        notice = f"[gpunb: an output of {len(whole.line) / 1e6:.0f} MB was too large to record.]"
        transient = {"display_id": display_id(content)}
        placeholder = {"data": {"text/plain": notice}, "metadata": {}, "transient": transient}
        return make_entry(self.number, UPDATE if kind == UPDATE else DISPLAY, at, placeholder)

    def _add_stream(self, at: int, name: str, text: str) -> None:
        if name != self._last_stream:
            self._last_stream, self._at_line_start, self._unfinished_line = name, True, None
        line = self._unfinished_line
        if line and "\r" in line.text[-1:] + text.partition("\n")[0]:
            self._take(line.key)
            text = collapse("\r" + line.text + text)
        if len(text) > HEAD_BYTES + TAIL_BYTES:  # do not encode what would be dropped at once
            self._put_text(at, name, text[:HEAD_BYTES])
            self._replace_tail_with_gap(at)
            text = text[-TAIL_BYTES:]
        self._put_text(at, name, text)
        whole_line = (self._at_line_start or text.startswith("\r")) and "\n" not in text
        fits = 0 < len(text) <= _PIECE_CHARACTERS
        self._unfinished_line = (
            _UnfinishedLine(self._last_key, text) if whole_line and fits else None
        )
        self._at_line_start = text.endswith(("\r", "\n"))

    def _put_text(self, at: int, name: str, text: str) -> None:
        """Stores text in pieces that end with a line, so that a gap falls between lines."""
        start = 0
        while start < len(text):
            end = start + _PIECE_CHARACTERS
            if end < len(text):
                end = text.rfind("\n", start, end) + 1 or end
            self._put(make_entry(self.number, STREAM, at, {"name": name, "text": text[start:end]}))
            start = end

    def _put(self, added: Entry) -> int:
        """Appends an entry and returns its key. A full tail loses its oldest entries."""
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

    def _replace_tail_with_gap(self, at: int) -> None:
        self._last_key += 1
        self._tail = _Section()
        self._mark_gap(self._last_key, at)

    def _mark_gap(self, key: int, at: int) -> None:
        self._gap = _Section()
        self._gap.put(key, make_entry(self.number, GAP, at, {}))
