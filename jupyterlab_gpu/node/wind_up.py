"""Saves a notebook session's work before its job ends: by a move, the time limit or anything else.

The server's extension does the saving. A Jupyter without it is only ended.
"""

import threading
import time

from ..record.folder import Folder
from .busy import is_cell_running
from .handover import NextJobs, beat
from .jupyter import Jupyter
from .threads import keep_running, log
from .time_limit import TimeLimit

_ROUTES = "jupyterlab-gpu/v1/"
_LOOK_SECONDS = 0.25
_LONGEST_SAVE_SECONDS = 600
# How long pages have to save, by the reason for the end. After a signal, a kill may be near.
_PAGE_SECONDS = {"renewed": 10, "idle": 10, "stopped": 5, "time-limit": 3, "signal": 3}


class WindUp:
    def __init__(
        self, folder: Folder, jupyter: Jupyter, runtime: str, limit: TimeLimit, next_jobs: NextJobs
    ) -> None:
        #: Set once the work is saved, and the next job stands by.
        self.may_move = threading.Event()
        self._folder = folder
        self._jupyter = jupyter
        self._runtime = runtime
        self._limit = limit
        self._next_jobs = next_jobs
        self._interrupts = 0  # in this approach to the time limit

    def start(self) -> None:
        keep_running("The watch on the next job", self._watch_next_job)
        keep_running("The saving of variables", self._save_when_due)

    def can_save(self) -> bool:
        return self._jupyter.ask(_ROUTES + "variables")[0] == 200

    def say_farewell(self, reason: str) -> None:
        """Has pages save their documents, and tells them why the job ends."""
        if reason not in _PAGE_SECONDS:
            return
        keeps_variables = reason in ("idle", "renewed")
        if reason == "idle":
            self._save_variables(interrupt=True)
        seconds = _PAGE_SECONDS[reason]
        self._post("farewell", seconds, reason=reason)
        if keeps_variables:  # a cell may have been started meanwhile
            self._save_variables(interrupt=True)

    def _watch_next_job(self) -> None:
        while True:
            has_started = self._next_jobs.look()
            if has_started:
                beat(self._folder)
            time.sleep(_LOOK_SECONDS if has_started else 4 * _LOOK_SECONDS)

    def _save_when_due(self) -> None:
        while not self.may_move.is_set():
            if self._next_jobs.may_be_standing_by() and self._is_quiet():
                self._prepare_to_move()
            elif self._limit.is_near():
                self._keep_variables_saved()
                time.sleep(1)
            elif self._interrupts:
                self._call_off("the time limit has been extended")
            else:
                time.sleep(_LOOK_SECONDS)

    def _is_quiet(self) -> bool:
        return not is_cell_running(self._jupyter, self._runtime)

    def _prepare_to_move(self) -> None:
        if not (self._next_jobs.is_standing_by() and self._is_quiet()):
            return
        self._save_variables(interrupt=True)
        if self._next_jobs.is_standing_by():
            log("the session moves to its next job.")
            self.may_move.set()
        elif not self._limit.is_near():
            self._call_off("the next job has gone")

    def _keep_variables_saved(self) -> None:
        """Interrupts cells as the time nears, and once more any that were started after that."""
        due = 2 if self._limit.seconds_left < self._limit.wind_up_seconds / 3 else 1
        if not self._interrupts:
            log("the time limit is near, so running cells are interrupted.")
        interrupt, self._interrupts = self._interrupts < due, due
        self._save_variables(interrupt, insist=due == 2)

    def _call_off(self, why: str) -> None:
        log(f"{why}, so this job goes on.")
        self._interrupts = 0
        self._post("variables/discard", 5)

    def _save_variables(self, interrupt: bool, insist: bool = False) -> None:
        seconds = min(_LONGEST_SAVE_SECONDS, self._limit.seconds_left - 1)
        if seconds > 0:
            self._post("variables/save", seconds, interrupt=interrupt, insist=insist)

    def _post(self, route: str, seconds: float, **fields: object) -> None:
        self._jupyter.ask(_ROUTES + route, dict(fields, seconds=seconds), seconds + 2)
