"""The registry of schedulers, each of which has a folder here.

A scheduler builds commands and parses their output, and runs nothing itself.
"""

from .gridengine import GridEngine
from .plain import PlainServer
from .scheduler import Scheduler
from .slurm import Slurm

PLAIN = PlainServer()
#: Where a login node has several, the first is taken.
SCHEDULERS: dict[str, Scheduler] = {each.name: each for each in (Slurm(), GridEngine(), PLAIN)}
#: Those that have a queue, which is all but PLAIN.
QUEUEING = [each for each in SCHEDULERS.values() if each.has_queue]
#: Each command that can launch a job, and whose it is.
LAUNCHERS = {launcher: each for each in QUEUEING for launcher in each.launchers}
#: A machine with one of these and none of the above is no plain server, so it is refused.
SIGNS_OF_OTHER_SCHEDULERS = ("qsub", "bsub")
