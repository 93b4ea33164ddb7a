"""Waits in every kernel for variables to load or to save. It imports the rest only when needed.

hooks/startup.py calls `install`, and the server calls `answer` in silent requests.
"""

import contextlib
import json
import os
import re
import threading
from typing import TYPE_CHECKING, Any, Dict, List, Optional

from ..record import files, variables
from . import folder
from .process import Baseline

if TYPE_CHECKING:
    from .survey import Survey

_hook: "Optional[Hook]" = None


def install(shell: Any) -> None:
    """Sets the hook up, if this is a kernel in a session."""
    global _hook
    app = getattr(getattr(shell, "kernel", None), "parent", None)
    kernel_id = re.search(r"kernel-([^/]+)\.json$", str(getattr(app, "connection_file", "")))
    record = os.environ.get(variables.SESSION_DIR)
    if kernel_id and record:
        _hook = Hook(shell, os.path.join(record, files.VARIABLES, kernel_id.group(1)))
        # Or IPython draws a tip for each client that connects, from the user's own `random`.
        shell.enable_tip = False
        shell.events.register("pre_execute", _hook.before_code)
        shell.events.register("pre_run_cell", _hook.before_cell)


def answer(request: str, **arguments: Any) -> str:
    """Calls the hook's `load`, `measure` or `save` for the server, and returns JSON."""
    if _hook is None or not os.path.isdir(os.path.dirname(_hook.folder)):
        return json.dumps({"problem": "the kernel cannot see the session's folder"})
    return json.dumps(getattr(_hook, request)(**arguments) or {})


class Hook:
    """One kernel's part in carrying variables.

    `most` is a limit in bytes, and `until` a deadline as `time.time` counts it.
    """

    def __init__(self, shell: Any, kernel_folder: str) -> None:
        self.folder = kernel_folder
        self._shell = shell
        self._baseline: Optional[Baseline] = None
        self._has_run_a_cell = self._has_saved = False
        self._inherited_imports: List[str] = []
        self._survey: "Optional[Survey]" = None

    def before_code(self) -> None:
        """Loads first, should a client's cell get here before the server's request does."""
        if threading.current_thread() is threading.main_thread():  # and not a subshell's
            self.load()
        self._survey = None
        self._mark_changed(b"")

    def before_cell(self, *_: object) -> None:
        self._mark_changed(b".")
        self._has_run_a_cell = True

    def load(self) -> None:
        """Loads the variables that the server has offered, unless a cell has already run."""
        self._baseline = self._baseline or Baseline()
        if self._has_run_a_cell:
            return
        try:
            os.rename(self.folder + folder.OFFERED, self.folder + folder.LOADING)
        except OSError:
            return
        from .loading import load

        self._inherited_imports = load(self._shell, self.folder)

    def measure(self, most: int, until: float) -> Dict[str, Any]:
        """Answers with the bytes that each variable would add, the smallest variable first."""
        from .survey import Survey

        self._survey = Survey(self._shell, self._inherited_imports, most, until)
        return {"sizes": self._survey.added_sizes()}

    def save(self, most: int, until: float) -> Dict[str, Any]:
        from .saving import save

        if self._survey is None:
            self.measure(most, until)
        survey, self._survey = self._survey, None
        assert survey is not None
        self._has_saved = True
        is_new = save(survey, self._baseline or Baseline(), self.folder, most, until)
        return {"is_new": is_new, "was_hurried": bool(survey.out_of_time)}

    def _mark_changed(self, mark: bytes) -> None:
        """Notes that what was saved is out of date, before the code runs that makes it so."""
        if self._has_run_a_cell and not self._has_saved:
            return  # the first cell marked whatever was saved before the kernel last died
        try:
            with folder.open_private(os.path.join(self.folder, folder.CHANGED), "ab") as file:
                file.write(mark)
        except OSError:
            # On a full disk, drop what cannot be marked.
            with contextlib.suppress(OSError):
                os.remove(os.path.join(self.folder, folder.MANIFEST))
