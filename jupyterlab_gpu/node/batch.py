"""Runs a batch job's work, which is the session's run.sh."""

import os
import shutil
import signal
import time
from typing import Optional

from ..job.current import CurrentJob
from ..record import files, variables
from ..record.folder import Folder
from .environment import Environment
from .exceptions import SessionOver
from .script_output import DESCRIPTORS, ScriptOutput
from .signals import GroupWitness, Signals
from .work import PATIENT, Work

# For a signal that a scheduler sends to many processes to have reached them all.
_SPREAD_SECONDS = 0.25


class Batch:
    """Stands in for the job's script: a signal does to the work what it would do by hand."""

    def __init__(
        self,
        folder: Folder,
        runtime: str,
        environment: Environment,
        signals: Signals,
        job: Optional[CurrentJob],
    ) -> None:
        output = DESCRIPTORS if folder.has(files.USERS_SCRIPT) else {}
        self._output = ScriptOutput(folder, job.spool_pattern if job else None, output)
        self._folder = folder
        self._runtime = runtime
        self._signals = signals
        self._job = job
        self._is_being_ended = False
        self._is_in_our_session = job is not None and job.goes_by_session
        self._witness = GroupWitness()
        self._work = Work(
            [*environment.wrapper, environment.shell, folder.path(files.RUN_SCRIPT)],
            [runtime, *folder.secret_paths()],
            PATIENT,
            # Or `logs -f` would show nothing until a buffer had filled.
            env={"PYTHONUNBUFFERED": "1", **os.environ, variables.RUNTIME: runtime},
            stdout=output.get(files.STDOUT),
            stderr=output.get(files.STDERR),
            start_new_session=not self._is_in_our_session,
        )

    def raise_if_over(self) -> None:
        code = self._work.poll("the job's command")
        self._output.catch_up()
        if self._signals.caught:
            self._pass_signals_on()
        if code is not None:
            raise SessionOver("signal") if self._is_being_ended else SessionOver("exited", code)

    def stop(self) -> None:
        """Ends the work. It may take until the scheduler kills us all, so our files go first."""
        self._folder.remove_secrets()
        shutil.rmtree(self._runtime, ignore_errors=True)
        self._witness.close()
        self._work.stop()
        self._output.catch_up()

    def _pass_signals_on(self) -> None:
        time.sleep(_SPREAD_SECONDS)
        caught, to_all = self._signals.take(), self._work.take_signals_to_all()
        to_group = self._witness.take()
        if self._is_in_our_session:  # the scheduler has signalled the work itself
            to_all |= to_group
        for number in sorted(caught - to_all):
            self._work.send_signal(number, to_group=number in to_group)
        job = self._job
        may_be_the_end = job is not None and not caught.isdisjoint(job.ending_signals)
        if may_be_the_end and self._is_being_ended:
            self._folder.remove_secrets()  # it has outlasted one signal, so KILL is next
        elif signal.SIGTERM in caught & to_all or (job and may_be_the_end and job.is_being_ended()):
            self._is_being_ended = True
            shutil.rmtree(self._runtime, ignore_errors=True)  # the KILL to come leaves no time
