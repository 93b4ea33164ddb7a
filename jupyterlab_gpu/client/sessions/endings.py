"""Decides why a session ended, from what the supervisor, the scheduler and the clients know."""

from dataclasses import dataclass

from ...record.snapshot import Record

_AGAIN = "Run the same command for a new session."
_WORDS = {
    "stopped": ("The session was stopped.", _AGAIN),
    "shutdown": ("Jupyter was shut down, which ended the session.", _AGAIN),
    "idle": (
        "The session was idle for its whole idle timeout, so its GPUs were given back.",
        "Run the same command for a new session, with a longer --idle-timeout if need be.",
    ),
    "shell-closed": ("No shell was open in it for two minutes, so its job ended.", _AGAIN),
    "time-limit": ("The job reached its time limit.", "Ask for longer with --time."),
    "preempted": (
        "The job was preempted: the scheduler gave its node to another job.",
        "Try again, or choose a --partition or --qos that is not preempted.",
    ),
    "cancelled": ("The job was cancelled outside gpunb, by you or an administrator.", _AGAIN),
    "node-failure": ("The job's node failed.", _AGAIN),
    "out-of-memory": ("The job ran out of memory.", "Ask for more with --mem."),
    "killed": (
        "The job was killed: someone cancelled it outside gpunb, or it passed one of its limits.",
        _AGAIN,
    ),
    "failed": ("The job ended before it could start.", "Fix what its log shows."),
}


@dataclass(frozen=True)
class Ending:
    reason: str
    message: str
    advice: str
    #: Nobody has said why. A file that does may still be on its way.
    guessed: bool = False

    @property
    def wanted(self) -> bool:
        """Whether the user chose it, so that it is no failure."""
        return self.reason in ("stopped", "shutdown", "completed")


def ending_of(record: Record, schedulers_reason: str | None) -> Ending:
    """Takes the most telling of the reasons that are known."""
    own_reason = record.ended.reason if record.ended else None
    if own_reason in ("shutdown", "time-limit", "idle", "shell-closed"):
        return _because(own_reason)
    # gpunb cancels a job that it gives up on, so "cancelled" is the weakest of reasons.
    if schedulers_reason in _WORDS and schedulers_reason != "cancelled":
        return _because(schedulers_reason)
    if record.problem:
        return Ending("failed", *record.problem)
    # A command that the scheduler cancelled may die of that before the supervisor has heard.
    status = record.exit_status
    if status == 0 or (status is not None and schedulers_reason != "cancelled"):
        outcome = f"failed with status {status}" if status else "finished"
        return Ending("failed" if status else "completed", f"The job {outcome}.", "See its log.")
    if record.stop_request:
        return Ending("failed", record.stop_request, _AGAIN)
    if record.stop_request is not None:
        return _because("stopped")
    if schedulers_reason == "cancelled":
        return _because("cancelled")
    return _because("killed" if record.started else "failed", guessed=own_reason is None)


def _because(reason: str, guessed: bool = False) -> Ending:
    return Ending(reason, *_WORDS[reason], guessed=guessed)
