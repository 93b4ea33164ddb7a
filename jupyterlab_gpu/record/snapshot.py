"""A session's folder as the client sees it: a copy that the login node made at one moment."""

import re
from enum import Enum
from typing import List, Mapping, Optional, Tuple, Type

from . import files
from .contents import (
    NO_SCHEDULER,
    Closed,
    Description,
    Ended,
    Ready,
    Started,
    ends_session,
    number_of,
    read_problem,
    session_of,
)
from .typed_json import T, read_json
from .usage import Usage, latest_usage

_HOST = re.compile(r"[\w:%-]{1,63}(\.[\w%-]{1,63})*\.?", re.A)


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
        self.session_id, self.number = session_of(id), number_of(id)
        self.read_at = read_at  # by the cluster's clock
        self.listing = listing
        self.launcher_state = launcher_state
        self._texts = texts
        self.description = read_json(Description, self._text(files.DESCRIPTION)) or Description()
        self.asked = self.description.asked
        self.started = self._event(Started, files.STARTED)
        ready = read_json(Ready, self._text(files.READY))
        self.ready = ready if ready and _has_address(ready) else None
        self.ended = self._event(Ended, files.ENDED)
        # Closing removes the secrets first, so a closed.json beside them is not to be believed.
        has_secrets = files.TOKEN in self.file_names
        self.closed = None if has_secrets else self._event(Closed, files.CLOSED)
        self.problem = read_problem(self._text(files.PROBLEM))

    @property
    def is_readable(self) -> bool:
        return self.description.is_readable

    @property
    def is_damaged(self) -> bool:
        """Whether no gpunb could tell what it describes."""
        return not (self.is_readable or self.description.is_newer)

    @property
    def has_damaged_ready(self) -> bool:
        return files.READY in self._texts and self.ready is None

    def secret(self, name: str) -> Optional[str]:
        """The text of one of the secrets. See `secrets` for when there is one."""
        return self._texts.get(name)

    @property
    def created(self) -> float:
        return self.description.created if self.is_readable else self.read_at

    @property
    def file_names(self) -> List[str]:
        return self.listing.split()

    @property
    def secrets(self) -> Tuple[str, str]:
        """The token and the key; empty once its job has ended, and until a first job is ready."""
        return self._text(files.TOKEN), self._text(files.KEY)

    @property
    def warnings(self) -> List[str]:
        return list(dict.fromkeys(self._text(files.WARNINGS).splitlines()))

    @property
    def stop_request(self) -> Optional[str]:
        """Empty if the user asked for a stop. files.py has its other texts."""
        return self._texts.get(files.STOP)

    @property
    def is_withdrawn(self) -> bool:
        return self.stop_request == files.WITHDRAWN

    @property
    def ends_session(self) -> bool:
        return ends_session(self.stop_request, self.ended)

    @property
    def is_one_of_several(self) -> bool:
        """Whether its session has, or has had, other jobs."""
        return self.number > 1 or any(name.startswith(files.NEXT) for name in self.file_names)

    @property
    def is_on_standby(self) -> bool:
        """Whether its Jupyter is up, and waits for the previous job to hand over."""
        return files.HEARTBEAT in self.file_names and not self.ready

    @property
    def is_finishing(self) -> bool:
        """Whether it has ended, or is bound to."""
        last_words = (files.ENDED, files.PROBLEM, files.STOP)
        return bool(self.closed) or any(name in self._texts for name in last_words)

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
        return int(status) if re.fullmatch("[0-9]{1,3}", status) else None

    @property
    def job_id(self) -> Optional[str]:
        """The scheduler's id for the job or, with no scheduler, the launcher's process id."""
        if self.description.scheduler == NO_SCHEDULER:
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

    @property
    def usage(self) -> Optional[Usage]:
        """What its job has used. Only a reading that asks for it has this."""
        names = (files.USAGE, files.SAMPLES)
        return latest_usage(text for name, text in self._texts.items() if name.startswith(names))

    def has_target(self, target: str) -> bool:
        """Whether its gateway serves that target. One that an older gpunb started may not."""
        return self.ready is not None and target in self.ready.targets

    def may_use_payload(self, name: str) -> bool:
        """Whether it names that payload, in any format, or cannot be read to find out."""
        text = self._texts.get(files.DESCRIPTION)
        return files.DESCRIPTION in self.file_names if text is None else name in text

    def _text(self, name: str) -> str:
        return self._texts.get(name, "")

    def _event(self, kind: Type[T], name: str) -> Optional[T]:
        """Reads a file whose being there is the main news, so that a damaged one still tells it."""
        if name not in self._texts:
            return None
        return read_json(kind, self._texts[name]) or read_json(kind, "{}")


def _has_address(ready: Ready) -> bool:
    hosts = ready.gateway_hosts
    are_names = all(_HOST.fullmatch(host) for host in hosts)
    return bool(hosts) and are_names and 0 < ready.gateway_port < 65536
