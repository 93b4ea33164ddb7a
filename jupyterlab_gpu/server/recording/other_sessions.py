"""Reads the cell output that the user's other sessions recorded, from the folders beside ours."""

import contextlib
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
        # By session: the name and size of its file, and what was read from that.
        self._summaries: Dict[str, Tuple[Tuple[str, int], List[Run]]] = {}

    def unseen_or_unsaved(self, path: str) -> List[Tuple[str, Run]]:
        """A notebook's runs whose output the user may have missed, each with its session's id.

        Each run holds only its last output. `load_run` gives the rest.
        """
        sessions: Dict[Run, str] = {}
        handled: Dict[str, int] = {}
        for session in self._sessions():
            with contextlib.suppress(OSError):
                runs = self._summary(session)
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

    def _summary(self, session: str) -> List[Run]:
        file = self._journal_file(session)
        version = (file, os.path.getsize(file))
        if session not in self._summaries or self._summaries[session][0] != version:
            self._summaries[session] = (version, _load_summary(file))
        return self._summaries[session][1]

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


def _load_summary(file: str) -> List[Run]:
    """A file's runs that are unseen or the latest of their cells, each with its last output."""
    with open(file, "rb") as lines:
        runs = journal.load(journal.summary_lines(lines)).runs.values()
    claimed = [run for run in runs if run.facts["claimed"]]
    latest = set({(run.facts["path"], run.facts["cell"]): run for run in claimed}.values())
    wanted = [run for run in claimed if run in latest or run.facts["seen"] < run.changed]
    for run in wanted:
        run.leave_journal()
    return wanted
