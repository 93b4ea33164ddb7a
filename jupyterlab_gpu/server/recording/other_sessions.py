"""Reads the cell output that the user's other sessions recorded, from the folders beside ours."""

import contextlib
import json
import os
from typing import Collection, Dict, List, Mapping, Optional, Tuple

from ... import proc
from ...cells import journal
from ...cells.run import Run
from ...record.contents import session_of
from ...record.files import HANDLED_CELLS
from .moved_notebooks import runs_under_old_names


class OtherSessions:
    """The journals of other sessions, and of this session's earlier jobs, by their records' names.

    Every method but `is_earlier_job` can block on the file system.
    """

    def __init__(self, own_folder: str) -> None:
        self._parent, self._own = os.path.split(os.path.abspath(own_folder))
        # By session: the name and size of its file, and what was read from that.
        self._summaries: Dict[str, Tuple[Tuple[str, int], List[Run]]] = {}

    def is_earlier_job(self, session: str) -> bool:
        return session_of(session) == session_of(self._own)

    def unseen_or_unsaved(
        self, path: str, cells: Optional[Mapping[str, str]] = None
    ) -> List[Tuple[str, Run]]:
        """A notebook's runs whose output the user may have missed, each with its record's name.

        `cells` has the code of its cells by their ids, by which it is known under another name.
        Each run holds only its last output. `load_run` gives the rest.
        """
        sessions: Dict[Run, str] = {}
        for session in self._sessions():
            with contextlib.suppress(OSError):
                sessions.update(dict.fromkeys(self._summary(session), session))
        runs = journal.of_notebook(
            sessions, path, runs_under_old_names(sessions, path, cells or {})
        )
        handled = {name: self._handled_runs(name) for name in {sessions[run] for run in runs}}
        in_order = sorted(runs, key=lambda run: int(run.facts["sent"]))
        return [
            (sessions[run], run)
            for run in journal.unseen_or_unsaved(in_order)
            if run.changed > handled[sessions[run]].get(run.id, -1)
        ]

    def in_earlier_jobs(self, run_ids: Collection[str]) -> List[Tuple[str, Run]]:
        """Finds these runs in this session's earlier jobs, each with its record's name."""
        found: List[Tuple[str, Run]] = []
        for session in filter(self.is_earlier_job, self._sessions()):
            with contextlib.suppress(OSError):
                found += [(session, run) for run in self._summary(session) if run.id in run_ids]
        return found

    def load_run(self, session: str, run_id: str) -> Optional[Run]:
        with contextlib.suppress(OSError), open(self._journal_file(session), "rb") as lines:
            return journal.load(journal.lines_of_run(lines, run_id)).runs.get(run_id)
        return None

    def mark_handled(self, session: str, run_ids: List[str], at: int) -> None:
        """Notes that the user restored or dismissed these runs' output, up to the moment `at`."""
        with contextlib.suppress(OSError):
            folder = os.path.dirname(self._journal_file(session))
            handled = self._handled_runs(session)
            if all(handled.get(run_id, -1) >= at for run_id in run_ids):
                return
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
                for run_id, at in dict(json.loads(line)).items():
                    marks[run_id] = max(at, marks.get(run_id, -1))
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
