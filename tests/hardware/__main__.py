"""Runs the checks, each file in a process of its own, and prints a table for docs/tested.md.

A check that was skipped, or never reached, has compared nothing, and so fails the run.
"""

import contextlib
import datetime
import importlib.metadata
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from jupyterlab_gpu.gpu.reader import GpuReader

#: The seconds that each file may take. Together they are under ten minutes.
LIMITS = {
    "readings": 50,
    "why": 60,
    "timing": 160,
    "frameworks": 90,
    "memory": 80,
    "variables": 30,
    "session": 110,
}
PACKAGES = ("torch", "triton", "jax", "cupy-cuda12x", "cupy-cuda13x", "ipython")
PASSED = "Passed"


def rows_of(name):
    """Runs one file's checks in a child, which notes the whole table after each."""
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder, "rows.json")
        command = [sys.executable, "-m", __package__, "--child", name, str(notes)]
        child = subprocess.Popen(command, stdout=sys.stderr, start_new_session=True)
        try:
            child.wait(LIMITS[name])
        except subprocess.TimeoutExpired:
            print(f"\nThe checks of {name} took over {LIMITS[name]} s.", file=sys.stderr)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        rows = json.loads(notes.read_text()) if notes.exists() else []
    return rows or [[f"The checks of {name}", "Not run", ""]]


def run_in_this_process(name, notes):
    suite = unittest.defaultTestLoader.loadTestsFromName(f"{__package__}.check_{name}")
    checks = [
        check for group in suite for check in (group if hasattr(group, "_tests") else [group])
    ]
    rows = {c.id(): [c.shortDescription() or c.id(), "Did not finish", ""] for c in checks}

    def note():
        Path(notes).write_text(json.dumps(list(rows.values())))

    class Result(unittest.TextTestResult):
        def startTest(self, test):
            self._before = [len(each) for each in (self.errors, self.failures, self.skipped)]
            super().startTest(test)

        def stopTest(self, test):
            super().stopTest(test)
            lists = (self.errors, self.failures, self.skipped)
            errors, failures, skips = (
                each[n:] for each, n in zip(lists, self._before, strict=True)
            )
            if errors or failures:
                said = re.findall(
                    r"^[\w.]+(?:Error|Exception)\b.*", (errors + failures)[0][1], re.M
                )
                verdict = f"Failed: {said[-1][:120]}" if said else "Failed"
            else:
                verdict = f"Not run: {skips[0][1]}" if skips else PASSED
            rows[test.id()][1:] = [verdict, getattr(test, "measured", "")]
            note()

    note()
    unittest.TextTestRunner(verbosity=2, resultclass=Result).run(suite)


def describe_machine():
    with contextlib.closing(GpuReader()) as reader:
        report = reader.read(30)
    parts = [*dict.fromkeys(str(gpu["name"]) for gpu in report["gpus"])] or ["No GPU"]
    parts.append(f"driver {report['driver']}")
    for package in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            parts.append(f"{package} {importlib.metadata.version(package)}")
    return f"{', '.join(parts)}; {datetime.date.today()}."


def main(names):
    if not set(names) <= LIMITS.keys():
        sys.exit(f"Usage: scripts/check-gpu [--wheels FOLDER] [{' | '.join(LIMITS)}]...")
    rows = [row for name in names or LIMITS for row in rows_of(name)]
    print(f"\n{describe_machine()}\n\n| Check | Result | Measured |\n|---|---|---|")
    for row in rows:
        print("|", " | ".join(" ".join(cell.replace("|", "/").split()) for cell in row), "|")
    sys.exit(any(result != PASSED for _, result, _ in rows))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        run_in_this_process(*sys.argv[2:])
    else:
        main(sys.argv[1:])
