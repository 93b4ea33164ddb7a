"""What a batch job's copy of a project of 20,000 files costs, at each step.

python -m benchmarks.job_copy
"""

import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import spread
from jupyterlab_gpu.code_copy import filling, layout, settling
from jupyterlab_gpu.code_copy.results import Results

FILES, ROUNDS = 20_000, 7


def write_project(root):
    chance = random.Random(0)
    paths = [f"package{number // 40}/module{number}.py" for number in range(FILES)]
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(chance.randbytes(chance.randint(200, 8000)))
    return paths


def run_job(root, paths, name):
    """Yields the name of each step as it ends."""
    copy = layout.Copy(f"{root}/{layout.JOBS}/{name}")
    filling.make(copy, "sessions", paths, [])
    yield "at submission"
    filling.complete(copy, ())
    results = Results(copy, name)
    yield "as the job starts"
    Path(copy.inside(f"{copy.top}/{name}.log")).write_text("loss")
    results.show()
    yield "each look for results"
    settling.settle(copy, name)
    yield "as the job ends"
    assert (root / f"{name}.log").exists()
    assert not Path(copy.place).exists()


if __name__ == "__main__":
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        files = write_project(project)
        for number in range(ROUNDS):
            began = time.perf_counter()
            for step in run_job(project, files, f"job{number}"):
                times[step].append(time.perf_counter() - began)
                began = time.perf_counter()
    for step, seconds in times.items():
        print(f"{step:22} {spread(seconds)}")
