"""A session's folder as the client sees it: a copy that the login node made at one moment."""

from enum import Enum
from typing import List, Mapping, Optional, Tuple

from . import files
from .contents import Closed, Description, Ended, Ready, Started, read_json, read_problem


class LauncherState(Enum):
    """Whether the process that runs the submit command is still there."""

    UNKNOWN = ""  # it has yet to start, or the record is closed
    ALIVE = "alive"
    DEAD = "dead"
    ELSEWHERE = "elsewhere"  # on another login node, where we cannot see it


class Record:
    def __init__(
        self,
        id: str,
        read_at: float,
        texts: Mapping[str, str],
        listing: str = "",
        launcher_state: LauncherState = LauncherState.UNKNOWN,
    ) -> None:
        """`texts` are the files that were read, by name. `listing` names all, with spaces between.

        Files never change, so two records with the same listing are the same.
        """
        self.id = id
        self.read_at = read_at  # by the cluster's clock
        self.listing = listing
        self.launcher_state = launcher_state
        self._texts = texts
        self.description = read_json(Description, self._text(files.DESCRIPTION)) or Description()
        self.asked = self.description.asked
        self.started = read_json(Started, self._text(files.STARTED))
        self.ready = read_json(Ready, self._text(files.READY))
        self.ended = read_json(Ended, self._text(files.ENDED))
        self.closed = read_json(Closed, self._text(files.CLOSED))
        self.problem = read_problem(self._text(files.PROBLEM))

    @property
    def is_readable(self) -> bool:
        return self.description.is_readable

    @property
    def created(self) -> float:
        return self.description.created if self.is_readable else self.read_at

    @property
    def file_names(self) -> List[str]:
        return self.listing.split()

    @property
    def secrets(self) -> Tuple[str, str]:
        """The token and the key; empty unless the session is ready and has not ended."""
        return self._text(files.TOKEN), self._text(files.KEY)

    @property
    def warnings(self) -> List[str]:
        return list(dict.fromkeys(self._text(files.WARNINGS).splitlines()))

    @property
    def stop_request(self) -> Optional[str]:
        """Empty if the user asked for a stop; otherwise the failure that made a client give up."""
        return self._texts.get(files.STOP)

    @property
    def is_finishing(self) -> bool:
        """Whether it has ended, or is bound to."""
        last_words = (files.ENDED, files.CLOSED, files.PROBLEM, files.STOP)
        return any(name in self._texts for name in last_words)

    @property
    def is_activated(self) -> bool:
        """Whether its environment has loaded."""
        return files.ACTIVATED in self.file_names

    @property
    def is_on_first_try(self) -> bool:
        """Whether its launcher is asking to start at once. If it cannot, it makes another job."""
        return files.FIRST_TRY in self.file_names and not self.started

    @property
    def launcher_pid(self) -> Optional[str]:
        return next(iter(self._text(files.LAUNCHER).split()[1:]), None)

    @property
    def launcher_log(self) -> str:
        return self._text(files.LAUNCHER_LOG)

    @property
    def launcher_exit(self) -> Optional[int]:
        status = self._text(files.LAUNCHER_EXIT).strip()
        return int(status) if status.isdecimal() else None

    @property
    def job_id(self) -> Optional[str]:
        """The scheduler's id for the job or, with no scheduler, the launcher's process id."""
        if not self.description.has_scheduler:
            return self.launcher_pid
        return (self.started or Started()).job_id or (self.closed or Closed()).job_id

    @property
    def exit_status(self) -> Optional[int]:
        """That of a batch job's command, if it ran to its own end."""
        return self.ended.status if self.ended and not self.problem else None

    @property
    def time_left(self) -> Optional[float]:
        """Seconds, by the limit as it stood at the start. None if the job has outlived that."""
        ready = self.ready
        if not (ready and ready.time_limit):
            return None
        ends_at = ready.ends_at or (self.started or ready).at + ready.time_limit
        left = min(ends_at - self.read_at, ready.time_limit)
        return round(left) if left > 0 else None

    def has_target(self, target: str) -> bool:
        """Whether its gateway serves that target. One that an older gpunb started may not."""
        return self.ready is not None and target in self.ready.targets

    def may_use_payload(self, name: str) -> bool:
        """Whether it names that payload, in any format, or cannot be read to find out."""
        text = self._texts.get(files.DESCRIPTION)
        return files.DESCRIPTION in self.file_names if text is None else name in text

    def _text(self, name: str) -> str:
        return self._texts.get(name, "")
