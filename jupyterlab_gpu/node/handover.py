"""How a session passes from one job to the next, through their two folders alone.

The next job starts its Jupyter, and then stands by. The current one saves its work and ends, and
only then does the next say that it is ready. Each appends to a heartbeat file meanwhile, so that
neither waits for, or makes way for, a job that has been killed.
"""

import contextlib
import os
import time
from typing import Iterator, List, Optional

from ..job.current import CurrentJob
from ..record import files
from ..record.contents import ends_session, job_name, number_of, record_id_of
from ..record.folder import Folder
from .exceptions import SessionOver
from .threads import log

BEAT_SECONDS = 0.1
# Both are counted in looks, so that a file server which hangs for both jobs uses none of them up.
_PREVIOUS_LOOKS, _NEXT_LOOKS = round(30 / BEAT_SECONDS), round(10 / BEAT_SECONDS)


def beat(folder: Folder) -> None:
    with contextlib.suppress(OSError):
        folder.add_to(files.HEARTBEAT, b".")


class PreviousJob:
    """The job that this one takes over from."""

    def __init__(self, own: Folder, job: Optional[CurrentJob]) -> None:
        self._own, self._job = own, job
        previous = own.description.previous
        self._folder = own.beside(previous) if previous else None
        if self._folder:
            with contextlib.suppress(OSError):  # the client has made it, unless it was cut off
                self._folder.add_to(files.NEXT + own.description.id)

    def raise_if_session_ended(self) -> None:
        if self._folder and ends_session(self._folder.read_stop(), self._folder.read_ended()):
            self._own.withdraw()
            raise SessionOver("stopped")

    def take_over(self, ticks: Iterator[None]) -> None:
        """Stands by until that job has ended, and then takes the variables that were saved last."""
        beats = silence = 0
        while self._folder and not self._has_ended(self._folder):
            next(ticks)
            beat(self._own)
            before, beats = beats, self._folder.count_heartbeats()
            silence = 0 if beats != before else silence + 1
            if silence > _PREVIOUS_LOOKS:
                log("the previous job is silent, so this one takes over.")
                self.raise_if_session_ended()
                end_job(self._folder, self._job)  # it may only be suspended
                return self._take_variables()
        self.raise_if_session_ended()
        return self._take_variables()

    def _has_ended(self, folder: Folder) -> bool:
        return folder.is_gone() or not {files.ENDED, files.CLOSED}.isdisjoint(folder.names())

    def _take_variables(self) -> None:
        description = self._own.description
        for number in reversed(range(1, number_of(description.id))):
            earlier = self._own.beside(record_id_of(description.session_id, number))
            if earlier.has(files.VARIABLES):
                with contextlib.suppress(OSError):
                    os.rename(earlier.path(files.VARIABLES), self._own.path(files.VARIABLES))
                return


class NextJobs:
    """The jobs that were queued to follow this one. At most one of them is still wanted."""

    def __init__(self, own: Folder, job: Optional[CurrentJob]) -> None:
        self._own, self._job = own, job
        self._over: List[str] = []
        self._live: List[Folder] = []
        self._standing_by: Optional[Folder] = None
        self._dead_at_beat = 0
        #: Differs whenever one is queued, starts or ends, so that clients can be told to look.
        self.progress: List[List[str]] = []

    def look(self) -> bool:
        """Brings it up to date, and returns whether one has started."""
        marks = (name for name in self._own.names() if name.startswith(files.NEXT))
        ids = sorted({name[len(files.NEXT) :] for name in marks}.difference(self._over))
        live, progress, standing_by = [], [list(self._over)], None
        for record_id, folder in zip(ids, map(self._own.beside, ids)):
            names = sorted(name for name in folder.names() if not name.startswith("."))
            progress.append([record_id, *names])
            if not {files.STOP, files.ENDED, files.CLOSED, files.PROBLEM}.isdisjoint(names):
                self._over.append(record_id)
            elif names:
                live.append(folder)
                standing_by = folder if files.HEARTBEAT in names else standing_by
        self._live, self._standing_by = live, standing_by
        self.progress = progress if ids or self._over else []
        return any(folder.has(files.STARTED) for folder in live)

    def may_be_standing_by(self) -> bool:
        folder = self._standing_by
        return folder is not None and folder.count_heartbeats() != self._dead_at_beat

    def is_standing_by(self) -> bool:
        """Whether one is there to take over at this very moment. It waits for its next beat."""
        folder = self._standing_by
        if folder is None:
            return False
        beats = folder.count_heartbeats()
        for _ in range(_NEXT_LOOKS):
            time.sleep(BEAT_SECONDS / 2)
            if folder.has(files.STOP):
                return False
            if folder.count_heartbeats() != beats:
                return True
            time.sleep(BEAT_SECONDS / 2)
        self._dead_at_beat = beats
        return False

    def withdraw(self) -> None:
        self.look()
        for folder in self._live:
            end_job(folder, self._job)


def end_job(folder: Folder, job: Optional[CurrentJob]) -> None:
    """Ends another job of the session. Where this node may not, the next gpunb command does."""
    with contextlib.suppress(OSError):
        folder.withdraw()
    folder.remove_secrets()
    if job and folder.description.job_name is None and folder.description.id:
        job.cancel_another(job_name(folder.description.id))
