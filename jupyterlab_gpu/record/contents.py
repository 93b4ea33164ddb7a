"""What the files of a session's folder hold, as typed values, and the format's number.

An older and a newer gpunb can meet over one record. So a reader ignores the fields that it does not
know, and a field that is added within a format has a default.
"""

import json
import re
import unicodedata
from typing import Any, Mapping, NamedTuple, Optional, Sequence

from .typed_json import from_fields

FORMAT = 1

#: The scheduler of a session on a plain server, or on this computer.
NO_SCHEDULER = "none"
#: The kinds of session that have no Jupyter server. A notebook's kind is None.
SHELL, BATCH = "shell", "batch"

# The first release looks for a job by gpunb's name for it alone. It would close the record of one
# that has another, and so end it. With this after the cluster's name, it leaves the record alone.
_OWN_NAME_MARK = "+named"


class Asked(NamedTuple):
    """The parts of a session's request that are read back after it has been submitted."""

    kind: Optional[str] = None
    name: Optional[str] = None
    launch: Optional[str] = None
    gpus: Optional[str] = None
    gres: Optional[str] = None
    devices: Optional[str] = None
    time: Optional[int] = None  # seconds
    cpus: Optional[int] = None
    mem: Optional[int] = None  # mebibytes
    scheduler_args: Sequence[str] = ()
    container: Optional[str] = None
    dir: Optional[str] = None
    kernel_ipc: bool = True
    record_cells: bool = True

    @property
    def wants_gpu(self) -> bool:
        return bool(self.gres or self.devices or self.gpus not in (None, "0"))


class Description(NamedTuple):
    """session.json: what was asked for, and where. A damaged file reads as the defaults."""

    format: Optional[int] = None
    id: str = ""
    site: Optional[str] = None
    profile: Optional[str] = None
    scheduler: str = ""
    request: Mapping[str, Any] = {}  # every setting that makes two sessions differ
    fingerprint: str = ""  # of `request`
    summary: str = ""  # `request` in words
    first_port: int = 0
    idle_timeout: Optional[int] = None  # seconds
    cluster: str = ""  # clusters can share a home folder
    payload: str = ""
    created: float = 0  # by the cluster's clock
    devices: Optional[str] = None  # on a plain server, those that were named or picked
    nonce: str = ""  # tells a submission that is sent again from another with the same id
    #: The name that the user gave the job, which others may share. None if it has gpunb's own.
    job_name: Optional[str] = None
    #: What followed the options of `submit`, for the command that starts it again.
    work: Sequence[str] = ()
    #: A folder for a job script's output that was not there when it was submitted.
    missing_folder: Optional[str] = None
    keep_variables: int = 2**30  # the most bytes of notebooks' variables to save
    #: The record of the job that was live when this one was queued, and from which it takes over.
    previous: Optional[str] = None
    at_once: bool = False  # whether it may start before that one has ended
    ssh_host: bool = True
    sshd: Optional[str] = None  # its path, if not the node's own
    project_copy: Optional[str] = None  # the folder in which a project's batch job runs
    typed_in: Optional[str] = None  # the folder of the user's computer from which that was sent
    #: The project's git commit on the user's computer, and whether its files differed from that.
    commit: Optional[str] = None
    uncommitted: bool = False
    is_sampled: bool = False  # whether its supervisor records what it uses
    #: The name of the environment that was built from a project's requirements.
    built_environment: Optional[str] = None

    @property
    def session_id(self) -> str:
        return session_of(self.id)

    @property
    def is_readable(self) -> bool:
        """False for a damaged record, or one in a format that this gpunb does not know."""
        needed = (self.scheduler, self.cluster, self.request, self.fingerprint, self.created)
        return self.format == FORMAT and all(needed)

    @property
    def is_newer(self) -> bool:
        return (self.format or 0) > FORMAT

    @property
    def asked(self) -> Asked:
        return from_fields(Asked, self.request if self.is_readable else {})

    @property
    def cluster_name(self) -> str:
        return self.cluster[: -len(_OWN_NAME_MARK)] if self.job_name else self.cluster

    def is_on(self, cluster: Optional[str]) -> bool:
        return cluster is not None and self.cluster in (cluster, cluster + _OWN_NAME_MARK)

    def with_job_name(self, name: Optional[str]) -> "Description":
        """The same, for a job that has this name in place of gpunb's. None changes nothing."""
        if name is None:
            return self
        return self._replace(job_name=name, cluster=self.cluster + _OWN_NAME_MARK)

    @property
    def runs_script(self) -> bool:
        """Whether it is a user's job script, whose own directives add to the request."""
        return "--script" in self.work[:1]

    @property
    def has_scheduler(self) -> bool:
        return self.scheduler not in ("", NO_SCHEDULER)


class Started(NamedTuple):
    """started.json: the job has begun on its node."""

    job_id: Optional[str] = None
    node: Optional[str] = None
    at: float = 0


class Ready(NamedTuple):
    """ready.json: the gateway is open, and Jupyter answers if the session has one."""

    gateway_hosts: Sequence[str]
    gateway_port: int
    targets: Sequence[str] = ()  # see wire/protocol.py
    jupyter_port: Optional[int] = None
    front_page: Optional[str] = None
    cuda_visible_devices: Optional[str] = None
    time_limit: Optional[int] = None  # seconds
    ends_at: Optional[float] = None
    at: float = 0
    cpus: Optional[int] = None
    memory: Optional[int] = None  # bytes
    hands_over: bool = False  # whether it makes way for a next job that has started
    carries_variables: bool = False  # whether its Jupyter can save them
    rocr_visible_devices: Optional[str] = None
    gpus_unnamed_by: Optional[str] = None  # the scheduler, if it did not say which are the job's

    @property
    def gpu_count(self) -> int:
        """How many GPUs the job's variables name. 0 also if none is set."""
        named = self.cuda_visible_devices or self.rocr_visible_devices
        return len(named.split(",")) if named else 0


class Ended(NamedTuple):
    """ended.json: why the supervisor ended, if it had the chance to say."""

    #: One of those in docs/sessions.md; or `signal`, `renewed` or `unattended`; or `exited`, for a
    #: batch job's command.
    reason: Optional[str] = None
    status: Optional[int] = None  # of that command
    at: float = 0
    signal: Optional[int] = None  # that killed that command, or Jupyter
    last_error: Optional[str] = None  # a line that a failed batch job printed
    out_of_memory: bool = False  # whether the kernel killed the work for memory
    #: In bytes, by file name, so that a reader knows when it has all the output.
    output_sizes: Mapping[str, int] = {}


class Closed(NamedTuple):
    """closed.json: a client has seen that the job has gone, so nobody need ask about it again."""

    job_id: Optional[str] = None
    ending: Optional[str] = None  # the scheduler's reason
    at: Optional[float] = None
    # As the scheduler gave them.
    exit_status: Optional[int] = None
    signal: Optional[int] = None
    node: Optional[str] = None
    node_count: int = 1


class Problem(NamedTuple):
    """The file `problem`: what went wrong on the cluster and, on its last line, what to do next."""

    what: str
    advice: str

    def text(self) -> str:
        return f"{self.what}\n{self.advice}\n"


def read_problem(text: str) -> Optional[Problem]:
    what, _, advice = text.strip().rpartition("\n")
    return Problem(what, advice) if what else None


def to_json(value: NamedTuple) -> str:
    return json.dumps(value._asdict(), indent=2) + "\n"


def session_of(record_id: str) -> str:
    """A session's first record has the session's id, and later ones add `.2`, `.3` and so on."""
    return record_id.partition(".")[0] if number_of(record_id) > 1 else record_id


def number_of(record_id: str) -> int:
    """The place of a record's job among its session's, from 1."""
    number = re.fullmatch(r"[^.]+\.([0-9]{1,9})", record_id)
    return int(number.group(1)) if number else 1


def record_id_of(session_id: str, number: int) -> str:
    return f"{session_id}.{number}" if number > 1 else session_id


def ends_session(stop_request: Optional[str], ended: Optional[Ended]) -> bool:
    """Whether a job's ending is meant for its whole session, so that no next job should run."""
    return stop_request == "" or (ended is not None and ended.reason in ("shutdown", "idle"))


def job_name(record_id: str) -> str:
    """The name of a record's job, unless its description has another."""
    return f"gpunb-{record_id}"


def id_prefix(label: str) -> str:
    """How the id of a session with this name begins: safe as a folder, in a URL and a job name."""
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain))[:24].rstrip("-")
    return f"{slug or 'session'}-"
