"""Decides why a session ended, from what the supervisor, the scheduler and the clients know."""

import re
from dataclasses import dataclass

from ...record import files
from ...record.contents import BATCH, Closed, Ended
from ...record.snapshot import Record
from ..units import format_size

_WORDS = {
    "stopped": ("The session was stopped.", ""),
    "shutdown": ("Jupyter was shut down, which ended the session.", ""),
    "idle": (
        "The session was idle for its whole idle timeout, so its GPUs were given back.",
        "Give a longer --idle-timeout if need be.",
    ),
    "shell-closed": ("No shell was open in it for two minutes, so its job ended.", ""),
    "time-limit": (
        "The job reached its time limit.",
        "Ask for longer with --time, in a --partition that allows it.",
    ),
    "preempted": (
        "The job was preempted: the scheduler gave its node to another job.",
        "Try again, or choose a --partition or --qos that is not preempted.",
    ),
    "cancelled": ("The job was cancelled outside gpunb, by you or an administrator.", ""),
    "node-failure": ("The job's node failed.", ""),
}
# A scheduler's endings that are kinds of `time-limit`.
_OTHER_TIME_LIMITS = {
    "deadline": ("The job could not end by its deadline.", "Give a later one, or less --time."),
    "allocation-spent": (
        "The job used up the time that its account or QOS allows.",
        "Choose another --account or --qos, or ask the site for more.",
    ),
    "cpu-time-limit": (
        "The job reached its limit on CPU time, which counts every core that is busy.",
        "Ask for more CPU time with --scheduler-arg, or choose another --partition.",
    ),
}
_TOO_MANY_CORES = (
    "The job was ended for using more cores than it had asked for.",
    "Ask for more with --cpus, or run fewer threads.",
)
_AT_ANOTHER_LIMIT = (
    "The scheduler ended the job at one of its queue's limits: on processes, load or hours.",
    "Its account of the job says which. Another --partition may have other limits.",
)
#: A scheduler's endings for a job that it never ran.
NEVER_RUN = {
    "dependency": (
        "The scheduler dropped the job, as one that it was to follow had failed or gone.",
        "",
    ),
    "not-started": (
        "The scheduler could not start the job on its node.",
        "Try again. If that lasts, give the site the job's id.",
    ),
}
_UNATTENDED = (
    "The job was not taken up within 30 minutes of its start, so its GPUs were given back.",
    "",
)
_REQUEUED = (
    "The scheduler ended the job and queued it again, but gpunb runs a job only once.",
    "Start it again.",
)
_LOST_A_PROCESS = " At some point, one of its processes was killed for lack of memory."
_ENDED_BY_ITSELF = ("completed", "error", "out-of-memory")
_CANNOT_WRITE = re.compile(r"^gpunb: cannot write in the session folder: (.*)", re.M)

# By Linux's numbers, which need not be this computer's.
_SIGNALS = {
    1: "SIGHUP",
    2: "SIGINT",
    3: "SIGQUIT",
    4: "SIGILL (an instruction that the node's CPU lacks)",
    5: "SIGTRAP",
    6: "SIGABRT (an abort)",
    7: "SIGBUS (a bus error, as when shared memory or a disk is full)",
    8: "SIGFPE (an arithmetic error)",
    9: "SIGKILL",
    10: "SIGUSR1",
    11: "SIGSEGV (a segmentation fault)",
    12: "SIGUSR2",
    13: "SIGPIPE (a broken pipe)",
    14: "SIGALRM",
    15: "SIGTERM",
    24: "SIGXCPU (its limit on CPU time)",
    25: "SIGXFSZ (its limit on a file's size)",
    31: "SIGSYS (a forbidden system call)",
}
_KILL, _TERM = 9, 15
# A scheduler looks for jobs that are past their time only now and then.
_LATE_SECONDS = 90


@dataclass(frozen=True)
class Ending:
    reason: str
    message: str
    advice: str = ""
    #: The job has not said why. A file that does may still be on its way.
    guessed: bool = False
    #: Of a batch job's command, unless the job was ended from outside.
    exit_status: int | None = None

    @property
    def wanted(self) -> bool:
        """Whether the user chose it, so that it is no failure."""
        return self.reason in ("stopped", "shutdown", "completed")


STOPPED = Ending("stopped", *_WORDS["stopped"])


def ending_of(record: Record, listed: Closed) -> Ending:
    """Takes the most telling of the reasons that are known. `listed` has the scheduler's word."""
    own = record.ended or Ended()
    if own.reason in ("shutdown", "time-limit", "idle", "shell-closed"):
        return _because(own.reason)
    if own.reason == "unattended":
        return Ending("idle", *_UNATTENDED)
    if own.reason == "renewed":
        return Ending("stopped", "The session moved to its next job.")
    if record.is_withdrawn:
        return _because("stopped")
    if own.reason != "stopped" and (imposed := _imposed(record, listed)):
        return imposed
    if record.problem:
        return Ending("failed", *record.problem)
    # A command that the scheduler cancelled may die of that before the supervisor has heard.
    if own.status == 0 or (own.status is not None and listed.ending != "cancelled"):
        return _of_command(own, listed)
    if record.stop_request:
        return Ending("failed", record.stop_request)
    if record.stop_request is not None or own.reason == "stopped":
        return _because("stopped")
    # gpunb cancels a job that it gives up on, so "cancelled" is the weakest of reasons.
    if listed.ending == "cancelled":
        return _because("cancelled")
    return _unexplained(record, listed)


def _because(reason: str) -> Ending:
    return Ending(reason, *_WORDS[reason])


def _imposed(record: Record, listed: Closed) -> Ending | None:
    """The ending, if a limit or the cluster brought it about."""
    if listed.ending in ("time-limit", "preempted", "node-failure"):
        return _because(listed.ending)
    if listed.ending in _OTHER_TIME_LIMITS:
        return Ending("time-limit", *_OTHER_TIME_LIMITS[listed.ending])
    if listed.ending == "core-limit":
        return Ending("killed", *_TOO_MANY_CORES)
    if listed.ending == "other-limit":
        return Ending("killed", *_AT_ANOTHER_LIMIT)
    if listed.ending is None and _was_told_to_end_at_its_limit(record):
        return _because("time-limit")
    if _died_for_memory(record, listed):
        message = "The job ran out of memory."
        return Ending("out-of-memory", message, _more_memory(record), False, record.exit_status)
    return None


def _was_told_to_end_at_its_limit(record: Record) -> bool:
    own, ends_at = record.ended, record.ready.ends_at if record.ready else None
    if not (own and ends_at and (own.reason == "signal" or own.status == 128 + _TERM)):
        return False
    return ends_at - 2 <= own.at <= ends_at + _LATE_SECONDS


def _died_for_memory(record: Record, listed: Closed) -> bool:
    """Whether the job ended for lack of memory.

    A scheduler says so of any job in which some process was killed for memory, however early.
    """
    own = record.ended
    if listed.ending == "memory-limit" or (own and own.out_of_memory):  # it ended the job for that
        return True
    if listed.ending != "out-of-memory":
        return False
    if own is None:
        return record.stop_request != ""
    killed_jupyter = record.problem is not None and f"status {128 + _KILL}" in record.problem.what
    return own.signal == _KILL or own.status == 128 + _KILL or killed_jupyter


def memory_to_try(record: Record) -> int | None:
    """Twice what the job had, in mebibytes and rounded up to a gibibyte."""
    limit = record.ready.memory if record.ready else None
    return -(-2 * limit // 2**30) * 1024 if limit else None


def _more_memory(record: Record) -> str:
    limit, more = record.ready.memory if record.ready else None, memory_to_try(record)
    if not (limit and more):
        return "Ask for more with --mem."
    return f"It had {format_size(limit // 2**20)}. Ask for more, as with --mem {format_size(more)}."


def _of_command(own: Ended, listed: Closed, guessed: bool = False) -> Ending:
    """The ending of a batch job whose command exited, or was killed."""
    status = own.status
    lost_a_process = _LOST_A_PROCESS if listed.ending == "out-of-memory" else ""
    if not status:
        return Ending("completed", f"The job finished.{lost_a_process}", "", guessed, 0)
    message, advice = f"The job failed with status {status}", "See its log."
    if own.signal:
        message += f": it was killed by {_signal_name(own.signal)}"
    elif status - 128 in _SIGNALS:
        message += f", which is how a shell reports {_signal_name(status - 128)}"
    message += f".{lost_a_process}"
    if lost_a_process:
        advice = "If that was the cause, ask for more with --mem."
    if own.last_error:
        message += f" Its log says: {own.last_error}"
    return Ending("failed", message, advice, guessed, status)


def _unexplained(record: Record, listed: Closed) -> Ending:
    """The ending of a job that did not say why: its disk was full, or it was killed."""
    if files.REQUEUED in record.file_names:  # all that is listed is of that run
        return Ending("killed", *_REQUEUED)
    guessed = record.ended is None
    if record.asked.kind == BATCH and guessed:  # the job's own status is its command's
        if listed.ending == "completed":
            return _of_command(Ended(status=0), listed, guessed)
        if listed.ending == "error" and listed.exit_status and record.ready:
            return _of_command(Ended(status=listed.exit_status), listed, guessed)
    if not record.started:
        return Ending("failed", *_why_it_never_started(record, listed), guessed)
    if listed.signal:
        message = f"The job was killed by {_signal_name(listed.signal)}."
    elif listed.ending in _ENDED_BY_ITSELF and not guessed:
        message = "The job's main process was told to end by a signal, and not by the scheduler."
    elif listed.ending in _ENDED_BY_ITSELF:
        message = "The job's main process was killed, or ended when its disk was full."
    elif not record.description.has_scheduler:
        message = "The job was killed, and nothing says why. Its machine may have restarted."
    else:
        message = (
            "The job was killed, and nothing says why. It may have passed one of its limits, or "
            "someone may have cancelled it outside gpunb."
        )
    return Ending("killed", message, "", guessed)


def _why_it_never_started(record: Record, listed: Closed) -> tuple[str, str]:
    elsewhere = "Set the site's state_dir to a private folder in which the nodes can write."
    if said := _CANNOT_WRITE.search(record.launcher_log):
        return f"The job's node cannot write in the session's folder: {said[1]}.", elsewhere
    if folder := record.description.missing_folder:
        what = f"The job could not open its output file, as there was no folder {folder}."
        return what, "Make that folder first."
    if listed.ending in NEVER_RUN:
        return NEVER_RUN[listed.ending]
    # For a launcher that stays with its job, a scheduler may list the login node as the node.
    if listed.node and listed.ending == "error" and record.launcher_exit == 0:
        what = (
            f"The job failed on {listed.node} before it had written anything. Its files' folder "
            "is probably read-only on that node, or missing there, or full."
        )
        return what, elsewhere
    return "The job ended before it could start.", "Fix what its log shows."


def has_run(record: Record) -> bool:
    """Whether there is any sign that the job reached a node, and so was not rejected."""
    return bool(record.started or _CANNOT_WRITE.search(record.launcher_log))


def _signal_name(number: int) -> str:
    return _SIGNALS.get(number, f"signal {number}")
