"""Readies the copy of the project in which a batch job runs, and returns its results."""

import contextlib
import os
import threading
import time
from typing import Dict, Optional

from ..code_copy import filling, settling
from ..code_copy.layout import Copy
from ..code_copy.results import Results
from ..job.current import CurrentJob
from ..record import variables
from ..record.folder import Folder
from .exceptions import SessionFailed
from .threads import keep_running, log

_LEAST_PAUSE_SECONDS = 3
_PAUSE_PER_SECOND_OF_WORK = 500


class ProjectCopy:
    def __init__(self, folder: Folder, root: str) -> None:
        # The record is in UTF-8, whatever this Python's locale.
        place = os.path.dirname(os.fsdecode(root.encode("utf-8", "surrogateescape")))
        self._copy = Copy(place)
        self._folder = folder
        self._is_over = threading.Event()
        self._working = threading.Lock()

    def start(self, job: Optional[CurrentJob]) -> None:
        scripts_output = [os.path.realpath(f"/proc/self/fd/{number}") for number in (3, 4)]
        try:
            filling.complete(self._copy, scripts_output)
            results = Results(self._copy, self._folder.description.id)
        except (OSError, ValueError) as error:
            raise SessionFailed(
                f"The job cannot use its copy of the project: {error}.",
                "Check that the nodes can see the project's folder, and your quota there. "
                "Then submit it again.",
            ) from error
        os.environ.update(self._folders_in_copy(job))
        keep_running("returning results", lambda: self._keep_returning(results))

    def close(self) -> None:
        self._is_over.set()
        with self._working:
            # Removing is slow, and a kill must not come before the job has said how it ended.
            failure = settling.settle(self._copy, self._folder.description.id, remove_at_exit=True)
        if failure:
            log(failure)

    def _folders_in_copy(self, job: Optional[CurrentJob]) -> Dict[str, str]:
        """The variables that name a script's folder, pointed at the copy, not the real one."""
        if not self._folder.description.runs_script:
            return {}
        names = (variables.JOB_DIR, *(job.folder_variables if job else ()))
        return {
            name: self._copy.counterpart(os.environ[name]) for name in names if name in os.environ
        }

    def _keep_returning(self, results: Results) -> None:
        took = 0.0
        while not self._is_over.wait(max(_LEAST_PAUSE_SECONDS, took * _PAUSE_PER_SECOND_OF_WORK)):
            began = time.monotonic()
            with self._working, contextlib.suppress(OSError):
                if not self._is_over.is_set():
                    os.utime(self._copy.place)
                    results.show()
            took = min(time.monotonic() - began, 1)
