"""The registry of schedulers, each of which has a folder here.

A scheduler builds commands and parses their output. To run one, it uses the `ask` that it is given.
To add a scheduler, list it in ENTRIES here, and in JOB_TYPES in job/__init__.py.
"""

import functools
import importlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .plain import PlainServer
from .scheduler import Scheduler


class Entry(NamedTuple):
    """What the command line must know of a scheduler without importing it, which is slow."""

    class_name: str  # in the folder that has the scheduler's name
    launchers: tuple[str, ...]
    gres_option: str  # what gets the value of --gres, for the help


#: One is detected if all of its `commands` are there. Of several, the first that answers is taken.
ENTRIES = {
    "slurm": Entry("Slurm", ("sbatch", "srun"), "Slurm's --gres"),
    "gridengine": Entry("GridEngine", ("qrsh", "qsub"), "Grid Engine's -l"),
    "pbs": Entry("Pbs", ("qsub",), "PBS's chunk resources"),
    "lsf": Entry("Lsf", ("bsub",), "LSF's rusage[]"),
}
PLAIN = PlainServer()
#: Each command that --launch can name, with the names of the schedulers that have it.
LAUNCHERS = {
    launcher: [name for name, other in ENTRIES.items() if launcher in other.launchers]
    for entry in ENTRIES.values()
    for launcher in entry.launchers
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


class _Schedulers(Mapping[str, Scheduler]):
    """Every scheduler by its name. Each is imported when it is first looked up."""

    def __getitem__(self, name: str) -> Scheduler:
        return PLAIN if name == PLAIN.name else _load(name)

    def __contains__(self, name: object) -> bool:
        return name in (*ENTRIES, PLAIN.name)

    def __iter__(self) -> Iterator[str]:
        return iter([*ENTRIES, PLAIN.name])

    def __len__(self) -> int:
        return len(ENTRIES) + 1


SCHEDULERS: Mapping[str, Scheduler] = _Schedulers()


def queueing() -> list[Scheduler]:
    """Those that have a queue, which is all but PLAIN."""
    return [SCHEDULERS[name] for name in ENTRIES]


@functools.cache
def _load(name: str) -> Scheduler:
    class_name = ENTRIES[name].class_name
    scheduler: Scheduler = getattr(importlib.import_module(f".{name}", __name__), class_name)()
    return scheduler
