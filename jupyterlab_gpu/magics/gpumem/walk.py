"""Finds the blocks of memory that an object keeps alive, and runs none of its code.

It follows the references that the garbage collector follows: items, attributes, slots, closures and
the locals of frames. Objects are taken in batches, so that the work on each is done in C.
"""

import contextlib
import gc
import itertools
import sys
import time
import types
from typing import Any, Dict, Iterable, List, Set

from . import arrays
from .arrays import Block, Link, Reader, Route
from .classes import globals_of, inherits, loaded

Reach = Dict[Block, Route]
ById = Dict[int, Any]

_BATCH = 2000
_FEW_REFERENCES = 32  # in one object


class Walker:
    """Walks from one object after another. It keeps what it has met alive, so drop it soon."""

    def __init__(self, boundary: Iterable[Any], deadline: float) -> None:
        """It enters no object in `boundary`, and gives up at a time on the monotonic clock."""
        self.is_complete = True
        self._deadline = deadline
        namespaces = map(globals_of, list(sys.modules.values()))
        self._dead_ends = {id(each): each for each in (sys.modules, *namespaces, *boundary)}
        # These lead to the whole program. IPython's parts are Configurables.
        self._closed_bases = (
            type,
            types.ModuleType,
            loaded("traitlets.config.configurable", "Configurable"),
            loaded("logging", "Logger"),
            loaded("asyncio.events", "AbstractEventLoop"),
        )
        # All of these are by id, as hashing an object or a class could run the user's code.
        self._kept: List[Any] = []  # so that no id is used again
        self._walked: Dict[int, Reach] = {}
        self._open_classes: Set[int] = set()
        self._known_classes: Set[int] = set()
        self._readers: Dict[int, Reader] = {}

    def reach(self, root: Any) -> Reach:
        """The blocks below an object, each with the most direct route to it."""
        found: Reach = {}
        seen: ById = {}
        pending: Dict[Route, List[Any]] = {route: [] for route in Route}
        pending[Route.DIRECT].append(root)
        for route, stack in pending.items():
            while stack and self.is_complete:
                batch = self._take_new(stack, seen)
                for known in self._walked.keys() & batch.keys():
                    del batch[known]
                    for block, onward in self._walked[known].items():
                        _note(found, block, max(route, onward))
                for part in self._expand(batch, stack, seen):
                    if isinstance(part, Link):
                        pending[max(route, part.route)].append(part.target)
                    elif part.address and part.size:
                        _note(found, part, route)
                self.is_complete = time.monotonic() < self._deadline
        # Variables often share a large data set, which is then walked only once.
        self._walked[id(root)] = found
        self._kept.append(root)
        if not found:
            self._dead_ends.update(seen)
        return found

    def _take_new(self, stack: List[Any], seen: ById) -> ById:
        taken = stack[-_BATCH:]
        del stack[-_BATCH:]
        batch = dict(zip(map(id, taken), taken))
        for known in (seen, self._dead_ends):
            for key in list(filter(known.__contains__, batch)):
                del batch[key]
        return batch

    def _expand(self, batch: ById, stack: List[Any], seen: ById) -> List[Any]:
        """Puts what the objects refer to on the stack. Returns their own blocks and links."""
        objects = list(batch.values())
        classes = list(map(id, map(type, objects)))
        distinct = set(classes)
        for key in distinct - self._known_classes:
            self._classify(type(objects[classes.index(key)]))
        entered = itertools.compress(objects, map(self._open_classes.__contains__, classes))
        referents = gc.get_referents(*entered)
        # Python stops tracking a tuple or a dict that holds only the likes of numbers and strings.
        below = list(filter(gc.is_tracked, referents))
        has_arrays = not distinct.isdisjoint(self._readers)
        leads_nowhere = not has_arrays and all(map(self._dead_ends.__contains__, map(id, below)))
        # Remembering a million small records would cost more than meeting some of them twice.
        if leads_nowhere and len(referents) <= _FEW_REFERENCES * len(objects):
            return []
        seen.update(batch)
        stack.extend(below)
        parts: List[Any] = []
        for each in itertools.compress(objects, map(self._readers.__contains__, classes)):
            # It may have no data, have failed, or be changing in another thread.
            with contextlib.suppress(Exception):
                for part in self._readers[id(type(each))](each):
                    parts.append(part)
        return parts

    def _classify(self, cls: type) -> None:
        """Notes whether the walk enters a class's instances, and what reads their memory."""
        self._known_classes.add(id(cls))
        self._dead_ends[id(cls)] = cls
        if any(inherits(cls, base) for base in self._closed_bases):
            return
        self._open_classes.add(id(cls))
        reader = arrays.reader_for(cls)
        if reader:
            self._readers[id(cls)] = reader


def _note(found: Reach, block: Block, route: Route) -> None:
    found[block] = min(route, found.get(block, route))
