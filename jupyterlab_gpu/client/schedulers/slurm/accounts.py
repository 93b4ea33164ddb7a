"""Reads a user's accounts, and the limits on their jobs, from Slurm's database."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ...units import parse_size
from ..asking import Ask, Command
from ..durations import to_seconds
from .partitions import Config, Partition
from .queries import cluster_option

#: The most that one job may have of `time` (seconds), `cpu`, `mem` (mebibytes), `gres/gpu` and
#: `gres/gpu:type`, each with who says so.
Limits = dict[str, tuple[int, str]]


@dataclass(frozen=True)
class Association:
    """A user's membership of an account."""

    account: str
    qos: list[str]
    default_qos: str
    limits: Limits


class Database:
    """One cluster's part of the database, which several may share."""

    def __init__(self, config: Config, ask: Ask, arguments: Command) -> None:
        self._config, self._ask = config, ask
        named = "".join(cluster_option(arguments)).partition("=")[2] or config.text("ClusterName")
        self._cluster = (f"cluster={named}",) if named else ()

    def accounts(self, user: str) -> list[str]:
        """The user's accounts, with the default first."""
        where = ("user", f"name={user}", "withassoc", *self._cluster)
        rows = [row for row in self._show(where, "DefaultAccount", "Account") if row[1]]
        # The default is that of the cluster that we asked from, and may be no account of this one.
        default = rows[0][0] if rows else None
        return sorted(dict.fromkeys(row[1] for row in rows), key=lambda name: name != default)

    def association(self, user: str, account: str | None, partition: str) -> Association | None:
        """The membership that a job would be charged to."""
        account = (account or next(iter(self.accounts(user)), "")).lower()
        columns = ("Account", "Partition", "QOS", "DefaultQOS", "MaxWall", "MaxTRES")
        rows = self._show(("assoc", f"user={user}", *self._cluster), *columns)
        fitting = [row for row in rows if row[0] == account and row[1] in (partition.lower(), "")]
        if not fitting:
            return None
        _, _, qos, default, *limits = max(fitting, key=lambda row: row[1])
        allowed = qos.split(",") if qos else []
        default = default or (allowed[0] if len(allowed) == 1 else "normal")
        return Association(account, allowed, default, _limits(f"the account {account}", *limits))

    def with_parents(self, account: str) -> list[str] | None:
        """The account and all above it. None if the database would not say."""
        rows = self._show(("assoc", "users=", *self._cluster), "Account", "ParentName")
        parents = {child: parent for child, parent in rows if parent or child == "root"}
        line = [account]
        while parents.get(line[-1]) and len(line) <= len(parents):
            line.append(parents[line[-1]])
        return line if line[-1] == "root" else None

    def limits(self, association: Association, qos: str | None, partition: Partition) -> Limits:
        """The job's limits, each from the partition's QOS, else the job's, else the account."""
        if "limits" not in self._config.names("AccountingStorageEnforce"):
            return {}
        by_name, own = self._every_qos(), (qos or association.default_qos).lower()
        names = [name for name in (own, partition.text("QoS").lower()) if name in by_name]
        if own in by_name and "OverPartQOS" in by_name[own][0]:
            names.reverse()
        limits = dict(association.limits)
        for name in names:
            limits |= _limits(f"the QOS {name}", *by_name[name][1:])
        return limits

    def outlasts_partitions(self, association: Association, qos: str | None) -> bool:
        """Whether the job's QOS frees it from a partition's time limit."""
        flags, *_ = self._every_qos().get((qos or association.default_qos).lower(), [""])
        return "PartitionTimeLimit" in flags

    def _every_qos(self) -> dict[str, list[str]]:
        """The flags and then the limits of each."""
        rows = self._show(("qos",), "Name", "Flags", "MaxWall", "MaxTRES", "MaxTRESPU", "GrpTRES")
        return {row[0]: row[1:] for row in rows}

    def _show(self, what: Command, *columns: str) -> list[list[str]]:
        query = ("sacctmgr", "--noheader", "--parsable", "show", *what)
        lines = self._ask((*query, f"format={','.join(columns)}")).text.splitlines()
        row = re.compile(rf"([^|\s]*\|){{{len(columns)}}}")
        return [line.split("|")[:-1] for line in lines if row.fullmatch(line)]


def _limits(owner: str, wall: str, *resource_lists: str) -> Limits:
    """From a duration, and lists such as `cpu=8,mem=16G,gres/gpu=1`."""
    least: dict[str, int] = {}
    if seconds := to_seconds(wall):
        least["time"] = seconds
    for name, text in re.findall(r"([^,=]+)=([^,]+)", ",".join(resource_lists).lower()):
        with suppress(ValueError):
            amount = int(text) if text.isdecimal() else parse_size(text)
            least[name] = min(amount, least.get(name, amount))
    return {name: (amount, owner) for name, amount in least.items()}
