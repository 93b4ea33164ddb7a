"""A session's runs within one bound, and the lines of the file that holds them."""

import json
import re
from typing import Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Union

from .run import FACTS, Content, Run

MOST_BYTES = 20_000_000
_NOT_WORTH_SHEDDING_BYTES = 10_000

_FILE_NAME = re.compile(r"cells\.([0-9]+)\.jsonl")
_LINE_START = re.compile(rb'\{"run":([0-9]+),"type":"(run")?')


class Event(NamedTuple):
    """One line of a file."""

    run: Run
    kind: str
    at: int
    content: Content


class Journal:
    def __init__(self) -> None:
        self.runs: Dict[str, Run] = {}  # by the id of each one's request, oldest first
        self._numbered: Dict[int, Run] = {}
        self._last_number = 0

    @property
    def size(self) -> int:
        return sum(run.size for run in self.runs.values())

    def begin(self, facts: Content) -> Run:
        return self._keep(Run(self._last_number + 1, facts))

    def trim(self) -> None:
        """Runs that a page has shown go first, then the largest outputs, then the oldest runs."""
        excess = self.size - MOST_BYTES
        if excess > 0:
            excess = self._forget(excess, lambda run: run.facts["seen"] >= run.changed)
            while excess > 0:
                largest = max(self.runs.values(), key=lambda run: run.output_size)
                if largest.output_size < _NOT_WORTH_SHEDDING_BYTES:
                    break
                excess -= largest.shed()
            self._forget(excess, lambda _: True)

    def take_unwritten(self, everything: bool) -> List[bytes]:
        return [line for run in self.runs.values() for line in run.take_unwritten(everything)]

    def read(self, line: Union[bytes, str]) -> Optional[Event]:
        """Applies a line of a file. None if it is damaged, as a full disk leaves the last."""
        try:
            fields = json.loads(line)
            number, kind = int(fields["run"]), fields["type"]
            at, content = int(fields["at"]), dict(fields["content"])
            if kind == FACTS:
                run = self._numbered.get(number) or self._keep(Run(number, content))
                run.note(at, **content)
            else:
                run = self._numbered[number]
                run.add(kind, at, content)
        except (ValueError, KeyError, TypeError):
            return None
        return Event(run, kind, at, content)

    def _forget(self, excess: int, may_go: Callable[[Run], bool]) -> int:
        for run in list(self.runs.values()):
            if excess > 0 and run.ended and may_go(run):
                excess -= run.size
                del self.runs[run.id], self._numbered[run.number]
        return excess

    def _keep(self, run: Run) -> Run:
        self.runs[run.id] = self._numbered[run.number] = run
        self._last_number = max(self._last_number, run.number)
        return run


def of_notebook(runs: Iterable[Run], path: str) -> List[Run]:
    """Not those of a console or another client, whose path is only that of their kernel."""
    return [run for run in runs if run.facts["path"] == path and run.facts["claimed"]]


def latest_of_each_cell(runs: Iterable[Run]) -> List[Run]:
    return list({run.facts["cell"]: run for run in runs}.values())


def outstanding(runs: List[Run]) -> List[Run]:
    """Of one notebook's runs, those with something that no page has shown, or that none saved."""
    latest = set(latest_of_each_cell(runs))
    return [run for run in runs if run.facts["saved" if run in latest else "seen"] < run.changed]


def load(lines: Iterable[bytes]) -> Journal:
    journal = Journal()
    for line in lines:
        journal.read(line)
    return journal


def skim(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Enough of a file to list its runs: the last facts of each, and its last output."""
    facts: Dict[bytes, bytes] = {}
    outputs: Dict[bytes, bytes] = {}
    for line in lines:
        start = _LINE_START.match(line)
        if start and line.endswith(b"\n"):
            (facts if start.group(2) else outputs)[start.group(1)] = line
    yield from facts.values()
    yield from outputs.values()


def file_name(generation: int) -> str:
    return f"cells.{generation}.jsonl"


def latest_file(names: Iterable[str]) -> Optional[str]:
    """A file only grows. Once most of it is outdated, the next one replaces it."""
    generations = [int(name.group(1)) for name in map(_FILE_NAME.fullmatch, names) if name]
    return file_name(max(generations)) if generations else None
