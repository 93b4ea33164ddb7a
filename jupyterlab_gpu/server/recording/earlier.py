"""The records of the user's other sessions, which lie beside this one's. All of this can block."""

import contextlib
import functools
import json
import os
from typing import Dict, List, Optional, Tuple

from ... import proc
from ...cells import journal
from ...cells.run import Run

# The record is its own session's to write, so what a later one has dealt with is noted beside it.
_DEALT_WITH = "cells.dealt-with"


class Earlier:
    def __init__(self, own_folder: str) -> None:
        self._parent, self._own = os.path.split(os.path.abspath(own_folder))

    def outstanding(self, path: str) -> List[Tuple[str, Run]]:
        """A notebook's runs, each with its session, and with only its last output."""
        sessions: Dict[Run, str] = {}
        dealt_with: Dict[str, int] = {}
        for session in self._sessions():
            with contextlib.suppress(OSError):
                file = self._file(session)
                runs = _skim(file, os.path.getsize(file))
                sessions.update(dict.fromkeys(journal.of_notebook(runs, path), session))
                dealt_with.update(self._dealt_with(session))
        in_order = sorted(sessions, key=lambda run: int(run.facts["sent"]))
        return [
            (sessions[run], run)
            for run in journal.outstanding(in_order)
            if run.changed > dealt_with.get(run.id, -1)
        ]

    def run(self, session: str, run_id: str) -> Optional[Run]:
        with contextlib.suppress(OSError), open(self._file(session), "rb") as lines:
            return journal.load(lines).runs.get(run_id)
        return None

    def deal_with(self, session: str, run_ids: List[str], at: int) -> None:
        with contextlib.suppress(OSError):
            folder = os.path.dirname(self._file(session))
            with open(os.path.join(folder, _DEALT_WITH), "a") as file:
                file.write("\n" + json.dumps(dict.fromkeys(run_ids, at)))

    def _dealt_with(self, session: str) -> Dict[str, int]:
        marks: Dict[str, int] = {}
        for line in proc.read(os.path.join(self._parent, session, _DEALT_WITH)).splitlines():
            with contextlib.suppress(ValueError, TypeError):
                marks.update(json.loads(line))
        return marks

    def _sessions(self) -> List[str]:
        try:
            return [name for name in os.listdir(self._parent) if name != self._own]
        except OSError:  # in a container, perhaps
            return []

    def _file(self, session: str) -> str:
        folder = os.path.join(self._parent, session)
        name = os.path.basename(folder) == session and journal.latest_file(os.listdir(folder))
        if not name:
            raise FileNotFoundError(session)
        return os.path.join(folder, name)


@functools.lru_cache(maxsize=256)
def _skim(file: str, size: int) -> List[Run]:
    with open(file, "rb") as lines:
        return list(journal.load(journal.skim(lines)).runs.values())
