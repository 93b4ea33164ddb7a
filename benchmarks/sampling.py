"""What sampling for `gpunb report` costs a job: python -m benchmarks.sampling [MINUTES]

Batch jobs on this machine hold memory on simulated GPUs. The cost is the CPU time, from /proc, of
every thread of the supervisor but its main one, and of the sampler with the children it has had.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import private_mib, resident_mib
from jupyterlab_gpu import proc
from jupyterlab_gpu.job.usage import ProcessTree
from jupyterlab_gpu.record.usage import latest_usage
from tests.driver.simulator import Simulator, card
from tests.server.lab import BIN, WORKLOAD
from tests.waiting import wait_for

#: Each job's GPUs and processes.
CASES = [(0, 1), (1, 1), (8, 64)]
START_SECONDS, YOUNG_SECONDS = 10, 70


class Job:
    def __init__(self, libraries: Path, home: Path, gpus: int, processes: int) -> None:
        self.title = f"{gpus} GPUs, {processes} processes"
        self._home = home
        machine = Simulator(libraries, home)
        machine.set(*[card(utilization=60)] * gpus)
        self._environ = machine.environ()
        work = f"{WORKLOAD}; import time; [workload.hold(100, n) for n in range({gpus})]"
        script = f'for _ in $(seq 2 {processes}); do sleep 1d & done; exec "$0" -c "$1"'
        words = ["sh", "-c", script, sys.executable, f"{work}; time.sleep(86400)"]
        self._gpunb("submit", "local", "--gpus", str(gpus), "--", *words)
        self._supervisor = wait_for(self._find_supervisor, "the supervisor")
        self.began = time.monotonic()

    def close(self) -> None:
        self._gpunb("stop", "local")

    def cpu_seconds(self) -> float:
        threads = [*Path(f"/proc/{self._supervisor}/task").iterdir()]
        threads = [each for each in threads if each.name != str(self._supervisor)]
        children = 0
        for pid in self._samplers():
            threads += Path(f"/proc/{pid}/task").iterdir()
            children += sum(map(int, proc.read(f"/proc/{pid}/stat").split(")")[-1].split()[13:15]))
        own = sum(int((each / "schedstat").read_text().split()[0]) for each in threads)
        return own / 1e9 + children / os.sysconf("SC_CLK_TCK")

    def sizes(self) -> str:
        texts = [path.read_text() for path in self._home.glob(".gpunb/sessions/*/samples/[0-9]*")]
        usage, samplers = latest_usage(texts), self._samplers()
        assert usage
        counts = [usage.cores.samples, *(gpu.memory.samples for gpu in (usage.gpus or ())[:1])]
        pauses = " and ".join(f"{usage.seconds / count:.1f}" for count in counts)
        return (
            f"a sample each {pauses} s; the sampler has "
            f"{private_mib(samplers):.0f} MiB, or {resident_mib(samplers):.0f} with libraries; "
            f"a file has {max(map(len, texts))} bytes"
        )

    def _samplers(self) -> list[int]:
        family = ProcessTree(self._supervisor).processes()
        return [pid for pid in family if "gpu.sampler" in proc.read(f"/proc/{pid}/cmdline")]

    def _find_supervisor(self) -> int | None:
        for pid in proc.pids():
            words = proc.read(f"/proc/{pid}/cmdline").split("\0")
            if words[1:2] == ["-I"] and words[2].startswith(str(self._home)) and len(words) == 4:
                return pid
        return None

    def _gpunb(self, *words: str) -> None:
        command = [BIN / "gpunb", *words]
        subprocess.run(command, env=self._environ, cwd=self._home, capture_output=True, check=True)


def main(minutes: float) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        libraries, jobs = Simulator.build(Path(tempfile.mkdtemp(dir=folder))), []
        for case in CASES:
            job = Job(libraries, Path(tempfile.mkdtemp(dir=folder)), *case)
            jobs.append(running.enter_context(contextlib.closing(job)))
        last = dict.fromkeys(jobs, (0.0, 0.0))
        for age in (START_SECONDS, YOUNG_SECONDS, minutes * 60):
            for job in jobs:
                time.sleep(max(0, job.began + age - time.monotonic()))
                since, before = last[job]
                now, spent = last[job] = time.monotonic() - job.began, job.cpu_seconds()
                share, so_far = (
                    (spent - before) / (now - since),
                    f"{spent:.2f} s, {spent / now:.3%}",
                )
                print(f"{job.title}: {since:.0f} to {now:.0f} s: {share:.3%}; in all {so_far}")
        for job in jobs:
            print(f"{job.title}: {job.sizes()}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 10)
