"""Schedulers build commands and parse their output. They run nothing themselves."""

from .gridengine import GridEngine
from .plain import PlainServer
from .scheduler import Scheduler
from .slurm import Slurm

SCHEDULERS: dict[str, Scheduler] = {s.name: s for s in (Slurm(), GridEngine(), PlainServer())}
