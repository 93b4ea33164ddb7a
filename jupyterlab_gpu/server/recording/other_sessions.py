"""Reads the cell output that the user's other sessions recorded, from the folders beside ours."""

import contextlib
import functools
import json
import os
from typing import Dict, List, Optional, Tuple

from ... import proc
from ...cells import journal
from ...cells.run import Run
from ...record.files import HANDLED_CELLS


class OtherSessions:
    """The other sessions' journals. Every method can block on the file system."""

    def __init__(self, own_folder: str) -> None:
        self._parent, self._own = os.path.split(os.path.abspath(own_folder))

    def unseen_or_unsaved(self, path: str) -> List[Tuple[str, Run]]:
        """A notebook's runs whose output the user may have missed, each with its session's id.

        Each run holds only its last output. `load_run` gives the rest.
        """
        sessions: Dict[Run, str] = {}
        handled: Dict[str, int] = {}
        for session in self._sessions():
            with contextlib.suppress(OSError):
                file = self._journal_file(session)
                runs = _load_summary(file, os.path.getsize(file))
                sessions.update(dict.fromkeys(journal.of_notebook(runs, path), session))
                handled.update(self._handled_runs(session))
        in_order = sorted(sessions, key=lambda run: int(run.facts["sent"]))
        return [
            (sessions[run], run)
            for run in journal.unseen_or_unsaved(in_order)
            if run.changed > handled.get(run.id, -1)
        ]

    def load_run(self, session: str, run_id: str) -> Optional[Run]:
        with contextlib.suppress(OSError), open(self._journal_file(session), "rb") as lines:
            return journal.load(lines).runs.get(run_id)
        return None

    def mark_handled(self, session: str, run_ids: List[str], at: int) -> None:
        """Notes that the user restored or dismissed these runs' output, up to the moment `at`."""
        with contextlib.suppress(OSError):
            folder = os.path.dirname(self._journal_file(session))
            with open(os.path.join(folder, HANDLED_CELLS), "a") as file:
                file.write("\n" + json.dumps(dict.fromkeys(run_ids, at)))

    def _handled_runs(self, session: str) -> Dict[str, int]:
        """Up to when each of a session's runs has been handled, by the run's id."""
        marks: Dict[str, int] = {}
        for line in proc.read(os.path.join(self._parent, session, HANDLED_CELLS)).splitlines():
            with contextlib.suppress(ValueError, TypeError):
                marks.update(json.loads(line))
        return marks

    def _sessions(self) -> List[str]:
        try:
            return [name for name in os.listdir(self._parent) if name != self._own]
        except OSError:  # in a container, perhaps
            return []

    def _journal_file(self, session: str) -> str:
        folder = os.path.join(self._parent, session)
        name = os.path.basename(folder) == session and journal.latest_file(os.listdir(folder))
        if not name:
            raise FileNotFoundError(session)
        return os.path.join(folder, name)


@functools.lru_cache(maxsize=256)
def _load_summary(file: str, size: int) -> List[Run]:
    """A file's runs, each with only its last output. `size` is there to expire the cache."""
    with open(file, "rb") as lines:
        return list(journal.load(journal.summary_lines(lines)).runs.values())
