"""Notices when a project's files are saved, by looking at their stamps.

A scan, unlike the system's own notices, works on network drives and in virtual machines, has no
limit on folders, and spends nothing on those that are ignored.
"""

import os
import re
import time
from collections.abc import Callable
from itertools import islice

from ...files import stamps
from ...files.tree import ERRORS, Tree, stamp_at
from ..sites.project import Project
from .ignore import Ignore
from .scan import scan

LOOK_SECONDS = 0.5
#: So that whole scans take at most a hundredth of a core.
PAUSE_PER_SECOND_OF_SCAN = 100
QUIET_SECONDS = 0.2
LONGEST_BURST_SECONDS = 3
_MOST_RECENT = 50
# Those of vim, Emacs, JetBrains, gedit and Kate. They are no reason for a push.
_EDITORS_OWN = re.compile(
    r"(^|/)(4913|\.#[^/]*|#[^/]*#|\.goutputstream-\w+)$|(~|___jb_(tmp|old)___|\.kate-swp)$"
)

Stamps = dict[str, str]


class Saves:
    def __init__(self, project: Project, sleep: Callable[[float], None]) -> None:
        self._project = project
        self._sleep = sleep
        #: For each folder, the fingerprint of its rules and what they have said, as that is slow.
        self._verdicts: dict[str, tuple[str, dict[tuple[str, bool], bool]]] = {}
        #: The files that changed last, newest first. They are looked at between whole scans.
        self._recent: list[str] = []
        self._seen: Stamps = {}
        self._next_scan_at = 0.0

    def look(self) -> bool:
        """Scans the project. Returns whether it differs from the last scan."""
        began = time.thread_time()
        before, self._seen = self._seen, self._scan()
        took = time.thread_time() - began if before else 0  # the first has all the rules to apply
        self._next_scan_at = time.monotonic() + took * PAUSE_PER_SECOND_OF_SCAN
        if self._seen == before:
            return False
        saved = [path for path, stamp in self._seen.items() if before.get(path) != stamp]
        recent = dict.fromkeys([*sorted(saved, key=self._changed_at, reverse=True), *self._recent])
        files = (path for path in recent if stamps.has_content(self._seen.get(path, "")))
        self._recent = list(islice(files, _MOST_RECENT))
        return True

    def await_save(self, seconds: float) -> None:
        """Returns after a change, once a burst of them is over, or else when the time is up."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._sleep(LOOK_SECONDS)
            is_due = time.monotonic() >= self._next_scan_at or self._has_recent_changed()
            if is_due and self.look():
                self._await_quiet()
                return

    def _await_quiet(self) -> None:
        deadline = time.monotonic() + LONGEST_BURST_SECONDS
        self._sleep(QUIET_SECONDS)
        while self.look() and time.monotonic() < deadline:
            self._sleep(QUIET_SECONDS)

    def _has_recent_changed(self) -> bool:
        def stamp_now(path: str) -> str | None:
            try:
                return stamp_at(os.fsencode(self._project.root / path))
            except ERRORS:
                return None

        return any(stamp_now(path) != self._seen[path] for path in self._recent)

    def _changed_at(self, path: str) -> float:
        try:
            return os.lstat(self._project.root / path).st_mtime
        except ERRORS:
            return 0

    def _scan(self) -> Stamps:
        ignore, earlier, self._verdicts = Ignore(self._project), self._verdicts, {}

        def not_ignored(folder: str, entries: Stamps) -> Stamps:
            rules = ignore.fingerprint(folder)
            old_rules, known = earlier.get(folder, ("", {}))
            known = known if old_rules == rules else {}
            verdicts, kept = {}, {}
            for path, stamp in entries.items():
                key = (path, stamp == stamps.FOLDER)
                if (is_out := known.get(key)) is None:
                    is_out = bool(_EDITORS_OWN.search(path)) or ignore.ignores(*key)
                verdicts[key] = is_out
                if not is_out:
                    kept[path] = stamp
            self._verdicts[folder] = rules, verdicts
            return kept

        tree = Tree(os.fsencode(self._project.root))
        return scan(lambda folders: map(tree.listing, folders), not_ignored).entries
