"""Reads Slurm's configuration and its partitions' from scontrol."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..asking import Ask, Command
from ..durations import to_seconds
from .queries import UNFILTERED, cluster_option

SHOW_PARTITIONS = ("--all", "--oneliner", "show", "partition")
_UNSET = ("(null)", "N/A", "NONE", "UNLIMITED", "ALL")


@dataclass(frozen=True)
class Settings:
    """Values by their keys, whose capitals differ between versions."""

    values: Mapping[str, str]

    def text(self, key: str) -> str:
        """Empty if it is not set, or sets no bound."""
        value = self.values.get(key.lower(), "")
        return "" if value in _UNSET else value

    def names(self, key: str) -> list[str]:
        return [name for name in self.text(key).lower().split(",") if name]

    def number(self, key: str) -> int | None:
        """Also finds those that are listed under JobDefaults."""
        listed = dict(each.partition("=")[::2] for each in self.names("JobDefaults"))
        value = self.text(key) or listed.get(key.lower(), "")
        return int(value) or None if value.isdecimal() else None


class Config(Settings):
    """The cluster's own. It is empty if the controller would not say."""

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.text("SLURM_VERSION"))[:2]))

    @property
    def has_database(self) -> bool:
        return "slurmdbd" in self.text("AccountingStorageType")

    @property
    def counts_memory(self) -> bool:
        return "memory" in self.text("SelectTypeParameters").lower()


@dataclass(frozen=True)
class Partition(Settings):
    config: Config

    @property
    def name(self) -> str:
        return self.values["partitionname"]

    @property
    def is_default(self) -> bool:
        return self.text("Default") == "YES"

    @property
    def starts_jobs(self) -> bool:
        return self.text("State") in ("UP", "")

    @property
    def time_limit(self) -> int | None:
        return to_seconds(self.text("MaxTime"))

    @property
    def gives_whole_nodes(self) -> bool:
        """Since 26.05, OverSubscribe is NO for such a partition, and Exclusive alone tells."""
        sharing = self.text("OverSubscribe")
        return (
            sharing == "EXCLUSIVE"
            or self.text("Exclusive") in ("NODE", "TOPO")
            or self.text("ExclusiveTopo") == "YES"
            or (self.config.text("SelectType") == "select/linear" and "FORCE" not in sharing)
        )

    def setting(self, key: str) -> int | None:
        """The partition's own number, or else the cluster's."""
        return self.number(key) or self.config.number(key)

    def memory(self, prefix: str, cpus: int) -> int | None:
        """The `Def` or `Max` mebibytes for that many cores, which is set by core or by node."""
        for level in (self, self.config):
            if per_cpu := level.number(f"{prefix}MemPerCPU"):
                return per_cpu * cpus
            if per_node := level.number(f"{prefix}MemPerNode"):
                return per_node
        return None


def read_config(ask: Ask, arguments: Command) -> Config:
    text = ask((*UNFILTERED, "scontrol", *cluster_option(arguments), "show", "config")).text
    pairs = re.findall(r"^(\w+) +=(.*)$", text, re.M)
    return Config({key.lower(): value.strip() for key, value in pairs})


def read_partitions(ask: Ask, arguments: Command) -> dict[str, Partition]:
    listing = ask((*UNFILTERED, "scontrol", *cluster_option(arguments), *SHOW_PARTITIONS)).text
    return parse_partitions(listing, read_config(ask, arguments))


def parse_partitions(listing: str, config: Config) -> dict[str, Partition]:
    lines = re.findall(r"^PartitionName=\S.*", listing, re.M)
    pairs = (re.findall(r"(?<!\S)(\w+)=(\S*)", line) for line in lines)
    found = (Partition({key.lower(): value for key, value in each}, config) for each in pairs)
    return {partition.name: partition for partition in found}


def chosen_partitions(names: str | None, partitions: Mapping[str, Partition]) -> list[Partition]:
    """Those that `--partition` lists, or else the default one."""
    if names:
        return [partitions[name] for name in names.split(",") if name in partitions]
    return [each for each in partitions.values() if each.is_default]
