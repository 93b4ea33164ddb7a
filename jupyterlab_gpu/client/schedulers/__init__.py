"""The registry of schedulers, each of which has a folder here.

A scheduler builds commands and parses their output. To run one, it uses the `ask` that it is given.
To add a scheduler, list it in SCHEDULERS here, and in JOB_TYPES in job/__init__.py.
"""

from .gridengine import GridEngine
from .lsf import Lsf
from .pbs import Pbs
from .plain import PlainServer
from .scheduler import Scheduler
from .slurm import Slurm

PLAIN = PlainServer()
#: One is detected if all of its `commands` are there. Of several, the first that answers is taken.
SCHEDULERS: dict[str, Scheduler] = {
    each.name: each for each in (Slurm(), GridEngine(), Pbs(), Lsf(), PLAIN)
}
#: Those that have a queue, which is all but PLAIN.
QUEUEING = [each for each in SCHEDULERS.values() if each.has_queue]
#: Each command that --launch can name, with the schedulers that have it. Several may.
LAUNCHERS = {
    launcher: [each for each in QUEUEING if launcher in each.launchers]
    for scheduler in QUEUEING
    for launcher in scheduler.launchers
}
#: Commands that give away a scheduler that gpunb does not know, with its name. A machine that has
#: one, and no known scheduler that answers, must not be taken for a plain server. Some are a known
#: one's too, and count where the rest of its commands are missing.
SIGNS_OF_OTHER_SCHEDULERS = {
    "pbsnodes": "a relative of PBS",
    "bsub": "a relative of LSF",
    "condor_submit": "HTCondor",
    "oarsub": "OAR",
    "pjsub": "Fujitsu TCS",
    "llsubmit": "LoadLeveler",
    "msub": "Moab",
    "flux": "Flux",
    "qsub": "a relative of PBS or Grid Engine",  # last, because the others may imitate it
}
