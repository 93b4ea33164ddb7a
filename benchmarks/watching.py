"""What `connect --sync` costs while nothing is saved, and how soon it notices a save.

python -m benchmarks.watching
"""

import os
import tempfile
import threading
import time
from pathlib import Path

from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sync.saves import Saves

IDLE_SECONDS = 60


def measure(root: Path, count: int) -> str:
    (root / ".gitignore").write_text("*.log\nbuild/\n")
    for number in range(count):
        path = root / f"part{number // 20}/file{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text("x")
    for path in root.rglob("*"):
        os.utime(path, (0, 0))
    os.utime(root / "part0/file0.py", (0, -1))  # the oldest, which only a whole scan looks at
    saves = Saves(Project(root), time.sleep)
    saves.look()
    began, used = time.monotonic(), time.thread_time()
    saves.await_save(IDLE_SECONDS)
    share = (time.thread_time() - used) / (time.monotonic() - began)

    def delay(text: str) -> float:
        """From just after a scan, which is the worst moment."""
        saves.look()
        began = time.monotonic()
        threading.Timer(0.01, (root / "part0/file0.py").write_text, [text]).start()
        saves.await_save(600)
        return time.monotonic() - began

    first, later = delay("first"), delay("a later one")
    return f"{count:>6} files: {share:.1%} of a core; first save {first:.1f} s, later {later:.1f} s"


if __name__ == "__main__":
    for count in (200, 2000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(Path(folder), count), flush=True)
