"""Does a real driver behave as the simulated one does? Run by scripts/check-gpu.

These need only the standard library and nvidia-ml-py, and use about 1.5 GB on cuda:0.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

from jupyterlab_gpu.gpu.nvidia import cuda_probe, visibility
from jupyterlab_gpu.gpu.nvidia.nvml import Nvml
from jupyterlab_gpu.gpu.reader import GpuReader
from tests.waiting import PATIENCE, wait_for

MIB = 2**20


@contextlib.contextmanager
def running(program):
    command = [sys.executable, "-c", f"import workload; {program}"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1] / "driver") as process:
        try:
            yield process
        finally:
            process.kill()


class Readings(unittest.TestCase):
    def setUp(self):
        self.reader = GpuReader()
        self.addCleanup(self.reader.close)
        self.report = self.reader.read(PATIENCE)
        self.assertTrue(self.report["gpus"], self.report["problem"])

    def first(self):
        return self.reader.read(PATIENCE)["gpus"][0]

    def test_cuda_answers_and_each_of_its_uuids_is_one_of_nvmls(self):
        print(f"\ndriver {self.report['driver']}: {self.report}")
        self.assertEqual((self.report["inferred"], self.report["problem"]), (False, None))
        self.assertNotIn(None, [gpu["smi_index"] for gpu in self.report["gpus"]])

    @unittest.skipUnless(shutil.which("nvidia-smi"), "needs nvidia-smi")
    def test_nvidia_smi_agrees_on_whole_cards(self):
        query = ["nvidia-smi", "--query-gpu=index,uuid,name,memory.total", "--format=csv,nounits"]
        rows = subprocess.check_output(query, text=True).splitlines()
        for gpu in self.report["gpus"]:
            if gpu["memory_total"] and not gpu["mig_profile"]:
                ours = (gpu["smi_index"], gpu["uuid"], gpu["name"], gpu["memory_total"] // MIB)
                self.assertIn(", ".join(map(str, ours)), rows)

    def test_looking_takes_no_memory(self):
        ours = [h for h in self.first()["holders"] or () if os.getpid() in h.get("lineage", ())]
        self.assertEqual(ours, [])

    def test_held_memory_is_counted_and_traced_to_its_process(self):
        before = self.first()["memory_used"] or 0
        with running("workload.hold(1024); import time; time.sleep(600)") as process:

            def holders():
                return [
                    h for h in self.first()["holders"] or () if (h["memory"] or 0) >= 1024 * MIB
                ]

            wait_for(lambda: self.first()["memory_used"] >= before + 1024 * MIB, self.first, 30)
            wait_for(lambda: process.pid in [h.get("pid") for h in holders()], self.first, 30)

    def test_work_shows_as_utilisation_except_on_a_slice(self):
        with running("workload.work(600)"):
            if self.first()["mig_profile"]:
                self.assertIsNone(self.first()["utilization"])
            else:
                wait_for(lambda: self.first()["utilization"] > 50, self.first, 30)

    def test_the_driver_reads_the_variable_as_our_fallback_does(self):
        """Its values name only the GPU that is ours, and asking makes no context."""
        inventory, gpu = Nvml().start(), self.report["gpus"][0]
        uuid, cards = gpu["uuid"], [d.smi_index for d in inventory.devices if not d.mig]
        values = ["", "-1", "NoDevFiles", "all", uuid, uuid[:12], f"{uuid},-1"]
        if not gpu["mig_profile"]:
            n = cards.index(gpu["smi_index"])
            values += [f"{n}", f" {n}", f"{n} 1", f"{n},{n}", f"{n},99", f"99,{n}"]
        for value in values:
            variables = {"CUDA_VISIBLE_DEVICES": value, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
            with self.subTest(value), mock.patch.dict(os.environ, variables):
                named = visibility.named_devices(value, inventory.devices)
                ours = visibility.usable_devices(named, inventory)
                self.assertEqual(
                    [d.uuid for d in cuda_probe.ask().devices], [d.uuid[4:] for d in ours]
                )
