"""Answers the inventory's questions as the test cluster's Slurm 24.11 did, with changes."""

import re

from jupyterlab_gpu.client.schedulers.asking import Answer
from tests.client.recordings import recorded

BESSO = "gpu:A100:4 gpu:A100:0(IDX:N/A) gpuk40,80gb 64 256000"
NO_GRES = "(null) (null) (null) 32 128000"
PARENTS = {"root": "", "art": "root", "physics": "root", "smithlab": "physics"}


class DescribedCluster:
    def __init__(self):
        self.config = recorded("scontrol-config.txt")
        lines = recorded("scontrol-partitions.txt").splitlines()
        self.partitions = {line.split()[0].partition("=")[2]: line for line in lines}
        #: For each partition, its node's gres, used gres, features, cores and memory.
        self.nodes = {name: NO_GRES if name == "whole" else BESSO for name in self.partitions}
        self.accounts = ["art", "physics"]
        self.groups = ["alice"]
        self.qos = ["normal||||||", "short||00:30:00||gres/gpu=1||"]
        self.variables = ["HOME", "SLURM_CONF"]
        #: Given sbatch's words as one line, returns its complaint if it has one.
        self.trial = lambda line: None
        self.asked = []

    def configure(self, **values):
        for key, value in values.items():
            self.config = re.sub(rf"(?m)^{key} .*\n", "", self.config) + f"{key} = {value}\n"

    def change(self, partition, **values):
        """Of a partition. None takes a key away."""
        for key, value in values.items():
            line = re.sub(rf" {key}=\S*", "", self.partitions[partition])
            self.partitions[partition] = line if value is None else f"{line} {key}={value}"

    def keep_only(self, *names):
        self.partitions = {name: self.partitions[name] for name in names}

    def __call__(self, command):
        self.asked.append(line := " ".join(command))
        if "--test-only" in line:
            complaint = self.trial(line)
            return Answer(int(bool(complaint)), f"allocation failure: {complaint}")
        return Answer(0, "".join(f"{row}\n" for row in ["Welcome!", *self._rows(line)]))

    def _rows(self, line):
        if "sinfo" in line:
            yield from (self._sinfo(name, line) for name in self.partitions)
        if "show partition" in line:
            yield from self.partitions.values()
        if "show config" in line:
            yield self.config
        if line == "id -Gn":
            yield " ".join(self.groups)
        if "compgen" in line:
            yield from self.variables
        if "show user" in line:
            yield from (f"{self.accounts[0]}|{each}|" for each in self.accounts)
        if "show assoc user=" in line:
            yield from (f"{each}||normal,short|normal|||" for each in self.accounts)
        if "show assoc users=" in line:
            yield from (f"{child}|{parent}|" for child, parent in PARENTS.items())
        if "show qos" in line:
            yield from self.qos

    def _sinfo(self, name, line):
        marked = name + "*" * ("Default=YES" in self.partitions[name])
        if "--Node" in line:
            sharing = re.search(r"OverSubscribe=(\S+)", self.partitions[name])[1]
            return f"{marked} idle 1-00:00:00 {sharing} {self.nodes[name]}"
        gres, _, features, *_ = self.nodes[name].split()
        values = {"P": marked, "R": name, "G": gres, "f": features, "l": "1-00:00:00"}
        layout = re.search(r"--format=([^' ]+)", line)[1]
        return re.sub(r"%(\w)", lambda letter: values[letter[1]], layout)
