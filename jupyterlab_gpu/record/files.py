"""The names of the files in a session's folder, `<state_dir>/sessions/<id>/`.

Each later job of the session has a folder like it, `<id>.2/` and so on. Apart from the logs, the
warnings, the heartbeat and the cells, which only grow, each file appears whole and never changes.
So a network file system cannot serve a stale version of one.

Shell scripts and hooks cannot import this, and spell some of the names out. A test compares them.
"""

# Written by the client, before the job is submitted.
DESCRIPTION = "session.json"
TOKEN = "token"
KEY = "key.pem"
JOB_SCRIPT = "job.sh"
ENVIRONMENT_SCRIPT = "environment.sh"  # runs a command in the session's environment
RUN_SCRIPT = "run.sh"  # a batch job's work
USERS_SCRIPT = "script"  # the copy of a job script that the user wrote
UNATTENDED = "unattended"  # the seconds after its start at which it ends, if nobody has come

# Written by the launcher, which runs the submit command on the login node.
LAUNCHER = "launcher"  # its host, process id and start time
LAUNCHER_LOG = "launcher.log"
LAUNCHER_EXIT = "launcher.exit"
FIRST_TRY = "immediate"  # there while it asks to start at once, before it joins the queue

# Written inside the job.
STARTED = "started.json"
ACTIVATED = "activated"  # the environment has loaded
READY = "ready.json"
ENDED = "ended.json"
PROBLEM = "problem"
REQUEUED = "requeued"  # the scheduler started the job again, and it did nothing
WARNINGS = "warnings"  # one a line
LOG = "log"
STDOUT = "stdout"  # these two are links to a job script's output files, or copies of them
STDERR = "stderr"
HEARTBEAT = "heartbeat"  # grows while the job waits to take over from another, or to hand over
USAGE = "usage.json"  # what the job used, once it has ended
SAMPLES = "samples"  # until then, a folder with the last two of 1, 2, 3...: what it has used so far
VARIABLES = "variables"  # a folder, which each job takes over from the one before
# The record of cells, which cells/journal.py names, is its own session's to write. So a later
# session notes here the runs whose output the user has restored or dismissed.
HANDLED_CELLS = "cells.dealt-with"

# Written by whoever ends the session, or first sees that it has ended.
STOP = "stop"  # empty; or WITHDRAWN; or the failure that made a client give up
CLOSED = "closed.json"

#: In a stop file: this one job is not wanted, which says nothing of its session.
WITHDRAWN = "The job was no longer needed."
#: With a record's id after it, an empty file by which a job knows that that one is to follow it.
NEXT = "next-"

SECRETS = (TOKEN, KEY)
#: What the job has printed.
OUTPUT = (LOG, STDOUT, STDERR)
#: What the submit command and then the job have printed.
LOGS = (LAUNCHER_LOG, *OUTPUT)
#: The files whose text comes back with every reading of a record from the login node.
ALWAYS_READ = (
    *(DESCRIPTION, LAUNCHER, LAUNCHER_LOG, LAUNCHER_EXIT),
    *(STARTED, READY, ENDED, PROBLEM, WARNINGS, STOP, CLOSED),
)


def copy_mark(name: str) -> str:
    """Names the empty file by which a copy of a project finds the record of its job."""
    return f"copy-{name}"


def request_mark(fingerprint: str) -> str:
    """Names the empty file by which two commands with the same request notice each other."""
    return f"request-{fingerprint}"
