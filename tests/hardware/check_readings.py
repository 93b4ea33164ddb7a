"""Does a real driver behave as the simulated one does? Run by scripts/check-gpu.

These need only the standard library and nvidia-ml-py, and use about 1.5 GB on cuda:0. A container
or a sandbox often gives no process list, or the host's pids. The figures then say which.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

from jupyterlab_gpu.gpu.model import bare_uuid
from jupyterlab_gpu.gpu.nvidia import cuda_probe, visibility
from jupyterlab_gpu.gpu.nvidia.nvml import Nvml
from jupyterlab_gpu.gpu.reader import GpuReader
from tests.waiting import PATIENCE, wait_for

MIB = 2**20
HAS_HOST_PIDS = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
TOUCH_MANAGED_MEMORY = (
    "import ctypes as c; workload.use(0); cuda = c.CDLL('libcuda.so.1'); "
    "at, size = c.c_uint64(), c.c_size_t(1 << 30); "
    "allocate = getattr(cuda, 'cuMemAllocManaged', lambda *_: 1); "
    "allocate(c.byref(at), size, 1) and exit(); "
    "cuda.cuMemsetD8Async(at, 1, size, None); cuda.cuCtxSynchronize(); print(flush=True)"
)


@contextlib.contextmanager
def running(program):
    command = [sys.executable, "-c", f"import workload; {program}"]
    folder = Path(__file__).parents[1] / "driver"
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def used(gpu):
    return gpu["system_memory"]["used"] if gpu["system_memory"] else gpu["memory_used"]


def accounted(gpu):
    """The bytes that its holders have, and those that none has."""
    return sum(h["memory"] or 0 for h in gpu["holders"]), gpu["memory_unattributed"] or 0


def nvidia_smi(*fields):
    query = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(query, text=True).splitlines()


class Readings(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.reader = GpuReader()
        cls.addClassCleanup(cls.reader.close)
        cls.report = cls.reader.read(PATIENCE)

    def setUp(self):
        self.assertTrue(self.report["gpus"], self.report["problem"])

    def first(self):
        return self.reader.read(PATIENCE)["gpus"][0]

    def settled(self):
        """The first GPU once its memory is steady, as an earlier check's is freed a little late."""
        amounts = []

        def is_steady(gpu):
            amounts.append(used(gpu))
            return len(amounts) > 5 and amounts[-6] - amounts[-1] < 32 * MIB

        return self.first_when(is_steady)

    def first_when(self, condition):
        return wait_for(lambda: condition(gpu := self.first()) and gpu, self.first, 20)

    def test_cuda_answers_and_each_of_its_uuids_is_one_of_nvmls(self):
        """CUDA's UUIDs join to NVML's, and no card has a fault"""
        self.measured = f"{self.report['gpus'][0]['name']}, driver {self.report['driver']}"
        self.assertEqual((self.report["inferred"], self.report["problem"]), (False, None))
        self.assertNotIn(None, [gpu["smi_index"] for gpu in self.report["gpus"]])

    @unittest.skipUnless(shutil.which("nvidia-smi"), "needs nvidia-smi")
    def test_nvidia_smi_agrees_on_whole_cards(self):
        """nvidia-smi agrees on numbers, names, sizes, highest clocks and temperatures"""
        fields = ("index", "uuid", "name", "memory.total", "clocks.max.sm", "temperature.gpu")
        theirs = {row.split(", ")[0]: row.split(", ")[1:] for row in nvidia_smi(*fields)}
        cards = [gpu for gpu in self.reader.read(PATIENCE)["gpus"] if not gpu["mig_profile"]]
        self.measured = f"{len(cards)} compared" if cards else "does not apply: only MIG slices"
        for gpu in cards:
            uuid, name, *figures = theirs[str(gpu["smi_index"])]
            self.assertEqual((gpu["uuid"], gpu["name"]), (uuid, name))
            mebibytes = gpu["memory_total"] and gpu["memory_total"] / MIB
            ours = (mebibytes, gpu["clock_max"], gpu["temperature"])
            for own, figure, leeway in zip(ours, figures, (1, 0, 10), strict=True):
                if figure.isdecimal():
                    self.assertAlmostEqual(own, int(figure), delta=leeway)
                else:
                    self.assertIsNone(own, figure)

    def test_looking_takes_no_memory(self):
        """Looking takes no GPU memory"""
        before = self.first()
        with contextlib.closing(GpuReader()) as another:
            gpu = another.read(PATIENCE)["gpus"][0]
        if not (gpu["shared"] or gpu["system_memory"]):
            self.assertLess(used(gpu) - used(before), 32 * MIB)
        samples = []
        for _ in range(50):
            began = time.perf_counter()
            self.first()
            samples.append(time.perf_counter() - began)
        self.measured = (
            f"{used(gpu) // MIB} MiB in use, {(gpu['memory_unattributed'] or 0) // MIB} MiB "
            f"unattributed; a sample takes {statistics.median(samples) * 1000:.1f} ms"
        )

    def test_held_memory_is_counted_and_traced_to_its_process(self):
        """Held memory is counted, and is traced to its process or shown as unattributed"""
        before = used(self.settled())
        with running("workload.hold(1024); import time; time.sleep(600)") as process:

            def where(gpu):
                large = [h for h in gpu["holders"] or () if (h["memory"] or 0) >= 1024 * MIB]
                if process.pid in [holder.get("pid") for holder in large]:
                    return "traced to its process"
                if HAS_HOST_PIDS and gpu["holders"]:
                    return None
                if large:
                    return "listed under a pid from outside this container"
                if (gpu["memory_unattributed"] or 0) >= 1000 * MIB:
                    return "unattributed, as the driver does not list its process"
                return gpu["memory_unattributed"] is None and "the driver gives no list or no sizes"

            gpu = self.first_when(lambda gpu: used(gpu) >= before + 1000 * MIB and where(gpu))
        self.measured = (
            f"1024 MiB and a context read {(used(gpu) - before) // MIB} MiB; {where(gpu)}"
        )

    def test_managed_memory_is_accounted_for(self):
        """Managed memory is in a holder's figure or in the unattributed remainder"""
        start = self.settled()
        if start["memory_unattributed"] is None:
            self.measured = "does not apply: the driver gives no list, no sizes or no total"
            return
        with running(f"{TOUCH_MANAGED_MEMORY}; import time; time.sleep(600)") as process:
            if not process.stdout.readline():
                self.measured = "does not apply: the driver gives no managed memory here"
                return
            gpu = self.first()
        listed, rest = (accounted(gpu)[at] - accounted(start)[at] for at in range(2))
        self.measured = f"{listed // MIB} MiB listed, {rest // MIB} MiB unattributed"
        self.assertAlmostEqual(listed + rest, used(gpu) - used(start), delta=512 * MIB)

    def test_work_shows_as_utilisation_except_on_a_slice(self):
        """Work shows in the card's utilisation and clock, and in its holder's utilisation"""
        if self.first()["mig_profile"]:
            self.assertIsNone(self.first()["utilization"])
            self.measured = "does not apply: a MIG slice has no utilisation"
            return
        with running("workload.work(600)"):
            self.first_when(lambda gpu: gpu["utilization"] > 50)
            shares = []
            deadline = time.monotonic() + 4  # the driver samples a process about once a second

            def has_holders_share(gpu):
                shares[:] = [
                    h["utilization"] for h in gpu["holders"] or () if h["utilization"] is not None
                ]
                return max(shares, default=0) > 50 or (not shares and time.monotonic() > deadline)

            gpu = self.first_when(lambda gpu: has_holders_share(gpu) and gpu["utilization"] > 50)
        holder = f"{max(shares)}%" if shares else "not given by the driver"
        clock = f"{gpu['clock']} of {gpu['clock_max']} MHz" if gpu["clock"] else "not given"
        self.measured = f"card {gpu['utilization']}%, holder {holder}, clock {clock}"
        if gpu["clock"] and gpu["clock_max"]:
            self.assertTrue(0.2 < gpu["clock"] / gpu["clock_max"] < 1.1, clock)

    def test_the_driver_reads_the_variable_as_our_fallback_does(self):
        """The driver reads `CUDA_VISIBLE_DEVICES` as the fallback does

        The values name only the GPU that is ours, and asking makes no context.
        """
        inventory, gpu = Nvml().start(), self.report["gpus"][0]
        uuid = f"{'MIG' if gpu['mig_profile'] else 'GPU'}-{bare_uuid(gpu['uuid'])}"
        cards = [d.smi_index for d in inventory.devices if not d.mig]
        values = ["", "-1", "NoDevFiles", "all", uuid, uuid[:12], f"{uuid},-1"]
        if not gpu["mig_profile"]:
            n = cards.index(gpu["smi_index"])
            values += [f"{n}", f" {n}", f"{n} 1", f"{n},{n}", f"{n},99", f"99,{n}"]
        self.measured = f"{len(values)} values"
        for value in values:
            variables = {"CUDA_VISIBLE_DEVICES": value, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
            with self.subTest(value), mock.patch.dict(os.environ, variables):
                named = visibility.named_devices(value, inventory.devices)
                ours = visibility.usable_devices(named, inventory)
                self.assertEqual(
                    [d.uuid for d in cuda_probe.ask().devices], [bare_uuid(d.uuid) for d in ours]
                )
