"""The journal: all of a session's cell runs, kept within a size limit, and its file's lines."""

import json
import re
from typing import (
    Callable,
    Container,
    Dict,
    Iterable,
    Iterator,
    List,
    NamedTuple,
    Optional,
    Set,
    Union,
)

from .run import FACTS, Content, Run

MAX_BYTES = 20_000_000
# Trimming looks at every run, so it makes enough room not to be needed again at once.
_TRIMMED_BYTES = 19_000_000
_NOT_WORTH_DROPPING_BYTES = 10_000

_FILE_NAME = re.compile(r"cells\.([0-9]+)\.jsonl")
_LINE_START = re.compile(rb'\{"run":([0-9]+),"type":"(run")?')


class Event(NamedTuple):
    """One line of a journal's file, parsed, with the run that it belongs to."""

    run: Run
    kind: str
    at: int
    content: Content


class Journal:
    """A session's runs in memory. The server adds to it; a reader rebuilds it with `read`.

    The server trims and writes it twice a second, so that costs only as much as has changed.
    """

    def __init__(self) -> None:
        self.runs: Dict[str, Run] = {}  # by the id of each one's request, oldest first
        self._by_number: Dict[int, Run] = {}
        self._last_number = 0
        self._sizes: Dict[Run, int] = {}  # as last measured
        self._size = self._size_after_trim = 0
        self._unmeasured: Set[Run] = set()
        self._unwritten: Set[Run] = set()

    @property
    def size(self) -> int:
        for run in self._unmeasured:
            self._size += run.size - self._sizes.get(run, 0)
            self._sizes[run] = run.size
        self._unmeasured = set()
        return self._size

    def add_run(self, facts: Content) -> Run:
        return self._register(self._last_number + 1, facts)

    def trim(self) -> None:
        """Brings the journal within MAX_BYTES, as far as its unfinished runs allow.

        Runs that a page has shown go first, then the largest outputs, then the oldest runs.
        """
        if self.size > MAX_BYTES and self.size != self._size_after_trim:
            excess = self.size - _TRIMMED_BYTES
            excess = self._drop_runs(excess, lambda run: run.facts["seen"] >= run.changed)
            self._drop_runs(self._cut_largest(excess), lambda _: True)
            self._size_after_trim = self.size

    def take_unwritten(self, everything: bool) -> List[bytes]:
        """The lines to append to the file since the last call, or `everything` for a new file."""
        changed, self._unwritten = sorted(self._unwritten, key=lambda run: run.number), set()
        runs = self.runs.values() if everything else changed
        return [line for run in runs for line in run.take_unwritten(everything)]

    def read(self, line: Union[bytes, str]) -> Optional[Event]:
        """Applies one line of a file. Returns None if it is damaged, as by a full disk."""
        try:
            fields = json.loads(line)
            number, kind = int(fields["run"]), fields["type"]
            at, content = int(fields["at"]), dict(fields["content"])
            if kind == FACTS:
                run = self._by_number.get(number) or self._register(number, content)
                run.update_facts(at, **content)
            else:
                run = self._by_number[number]
                run.add(kind, at, content)
        except (ValueError, KeyError, TypeError):
            return None
        return Event(run, kind, at, content)

    def _drop_runs(self, excess: int, may_drop: Callable[[Run], bool]) -> int:
        """Drops ended runs, oldest first, to free `excess` bytes. Returns the excess left."""
        for run in list(self.runs.values()):
            if excess > 0 and run.ended and may_drop(run):
                excess -= run.size
                del self.runs[run.id], self._by_number[run.number]
                self._size -= self._sizes.pop(run, 0)
                self._unmeasured.discard(run)
                self._unwritten.discard(run)
        return excess

    def _cut_largest(self, excess: int) -> int:
        """Drops output, the largest first, to free `excess` bytes. Returns the excess left."""
        large = [run for run in self.runs.values() if run.output_size >= _NOT_WORTH_DROPPING_BYTES]
        while excess > 0 and large:
            largest = max(large, key=lambda run: run.output_size)
            excess -= largest.drop_output()
            if largest.output_size < _NOT_WORTH_DROPPING_BYTES:
                large.remove(largest)
        return excess

    def _register(self, number: int, facts: Content) -> Run:
        run = Run(number, facts, self._note_change)
        self.runs[run.id] = self._by_number[number] = run
        self._last_number = max(self._last_number, number)
        self._note_change(run)
        return run

    def _note_change(self, run: Run) -> None:
        if self._by_number.get(run.number) is run:
            self._unmeasured.add(run)
            self._unwritten.add(run)


def of_notebook(runs: Iterable[Run], path: str, also: Container[Run] = ()) -> List[Run]:
    """The runs that a page said belong to this notebook, and those in `also`.

    That leaves out those of a console or another client, whose path is only that of their kernel.
    """
    return [
        run for run in runs if (run.facts["path"] == path and run.facts["claimed"]) or run in also
    ]


def latest_of_each_cell(runs: Iterable[Run]) -> List[Run]:
    return list({run.facts["cell"]: run for run in runs}.values())


def unseen_or_unsaved(runs: List[Run]) -> List[Run]:
    """Those of one notebook's runs whose output the user may have missed.

    A cell's latest run counts until a page has saved all of it, and an older one until a page has
    shown all of it.
    """
    latest = set(latest_of_each_cell(runs))
    return [run for run in runs if run.facts["saved" if run in latest else "seen"] < run.changed]


def load(lines: Iterable[bytes]) -> Journal:
    journal = Journal()
    for line in lines:
        journal.read(line)
    return journal


def summary_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Only the lines needed to list a file's runs: the last facts and last output of each."""
    facts: Dict[bytes, bytes] = {}
    outputs: Dict[bytes, bytes] = {}
    for line in lines:
        start = _LINE_START.match(line)
        if start and line.endswith(b"\n"):
            (facts if start.group(2) else outputs)[start.group(1)] = line
    yield from facts.values()
    yield from outputs.values()


def lines_of_run(lines: Iterable[bytes], run_id: str) -> Iterator[bytes]:
    """Only one run's lines, found without parsing the others."""
    mention, prefix = b'"id":%s' % json.dumps(run_id, ensure_ascii=False).encode(), None
    for line in lines:
        start = None if prefix else _LINE_START.match(line)
        if start and start.group(2) and mention in line:
            prefix = b'{"run":%s,' % start.group(1)
        if prefix and line.startswith(prefix):
            yield line


def file_name(generation: int) -> str:
    return f"cells.{generation}.jsonl"


def latest_file(names: Iterable[str]) -> Optional[str]:
    """The current journal file among a folder's names, if there is one.

    A file only grows. Once most of it is outdated, one with the next number replaces it.
    """
    generations = [int(name.group(1)) for name in map(_FILE_NAME.fullmatch, names) if name]
    return file_name(max(generations)) if generations else None
