"""Finds whether Slurm would run a job, without submitting one.

`sbatch --test-only` cannot say alone. Unless the site sets EnforcePartLimits and DenyOnLimit, it
passes a job that a partition's accounts or groups, or a limit, will keep waiting for ever.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...errors import one_of, tail
from ...units import format_duration, format_size
from ..asking import Answer, Ask
from ..gpu_pools import GpuPool
from ..inventory import Refusal
from ..resources import Resources
from .accounts import Database, Limits
from .partitions import Partition

# Slurm's words for a user who may not. Its other refusals may pass, or want only a --time.
_NOT_ALLOWED = re.compile(
    r"Access/permission denied|group not permitted|Invalid (account|qos|partition|user id)"
    r"|Invalid (generic resource|feature)|PerJob",
    re.I,
)
_SINCE_ACCOUNTS_ARE_INHERITED = (23, 2)
_OPTIONS = {"time": "--time", "cpu": "--cpus", "mem": "--mem"}


def read_trial(answer: Answer) -> Refusal | None:
    """Reads the answer of `sbatch --test-only`."""
    if not answer.status:
        return None
    lines = re.sub(r"(?m)^(sbatch: (error: )?|allocation failure: )", "", tail(answer.text, 4))
    reason = f"Slurm refuses it: {'; '.join(lines.splitlines()).rstrip('.')}."
    if _NOT_ALLOWED.search(answer.text):
        return Refusal(reason, "Change what that names, or ask the site for access.")
    advice = "Change the request, unless the cause will pass, as when its nodes are down."
    return Refusal(reason, advice, is_certain=False)


class PartitionRules:
    """What one partition allows one user, under the account that a request names."""

    def __init__(self, partition: Partition, resources: Resources, user: str, ask: Ask) -> None:
        self._partition, self._config = partition, partition.config
        self._database = Database(partition.config, ask, resources.scheduler_args)
        self._ask = ask
        self._accounts = self._database.accounts(user)
        self._account = (resources.account or next(iter(self._accounts), "")).lower()
        self._association = self._database.association(user, self._account, partition.name)

    def refusal(self, resources: Resources) -> Refusal | None:
        return next(self._refusals(resources), None)

    def ways_to_ask(self, pool: GpuPool, resources: Resources) -> Iterator[Resources]:
        """With a GPU's share of its node, then less, under each QOS that might do.

        A node may keep some cores and memory for itself, which sinfo does not show.
        """
        usual = self._association.default_qos if self._association else ""
        for qos in [None] if self._allows_qos(usual) else [*self._allowed_qos(), None]:
            bare = replace(resources, qos=qos)
            yield from (self._with_share(pool, bare, part) for part in (1, 0.75))
            yield bare

    def _with_share(self, pool: GpuPool, resources: Resources, part: float) -> Resources:
        """Adds what the site does not itself give with each GPU."""
        partition = self._partition
        if pool.whole_nodes or not (pool.cpus_each and pool.memory_each):
            return resources
        limits = {name: amount for name, (amount, _) in self._limits(resources.qos).items()}
        sites_cpus = partition.setting("DefCpuPerGPU")
        share = max(1, int(pool.cpus_each * part))
        cpus = sites_cpus or _least(share, partition.number("MaxCPUsPerNode"), limits.get("cpu"))
        memory = _least(
            int(pool.memory_each * part), partition.memory("Max", cpus), limits.get("mem")
        )
        says_memory = self._config.counts_memory and not partition.setting("DefMemPerGPU")
        return replace(
            resources,
            cpus=None if sites_cpus else cpus,
            mem=(memory // 1024 * 1024 or None) if says_memory else None,
        )

    def _refusals(self, resources: Resources) -> Iterator[Refusal]:
        partition, association = self._partition, self._association
        place = f"The partition {partition.name}"
        # A site's plugin may choose an account or a QOS for a job that names none.
        is_unaltered = not self._config.text("JobSubmitPlugins")
        if not self._allows_groups():
            groups = one_of(partition.text("AllowGroups").split(","))
            advice = "Choose another partition, or ask the site to add you."
            yield Refusal(f"{place} admits only the group {groups}.", advice)
        enforced = self._config.names("AccountingStorageEnforce")
        if "associations" in enforced and self._accounts and self._account not in self._accounts:
            advice = f"Give --account {one_of(self._accounts)}."
            yield Refusal(f"You have no account called {self._account}.", advice, is_unaltered)
        if not self._allows_account(self._account):
            others = list(filter(self._allows_account, self._accounts))
            whom = f"the account {self._account}" if self._account else "a job with no account"
            yield Refusal(
                f"{place} does not admit {whom}.",
                f"Give --account {one_of(others)}." if others else "Choose another partition.",
                is_unaltered or bool(resources.account),
            )
        qos = (resources.qos or (association.default_qos if association else "")).lower()
        if not self._allows_qos(qos):
            others = self._allowed_qos()
            yield Refusal(
                f"{place} does not admit the QOS {qos}.",
                f"Give --qos {one_of(others)}." if others else "Choose another partition.",
                is_unaltered or bool(resources.qos),
            )
        limits = self._limits(resources.qos)
        for name, amount in _amounts(resources).items():
            most, owner = limits.get(name, (amount, ""))
            if amount > most:
                write = {"time": format_duration, "mem": format_size}.get(name, str)
                option = _OPTIONS.get(name, "--gpus")
                yield Refusal(
                    f"It asks for {option} {write(amount)}, and {owner} allows {write(most)}.",
                    "Ask for less, or choose another partition or --qos.",
                    is_unaltered,
                )
        if not partition.starts_jobs:
            what = f"{place} is {partition.text('State')}, so it starts no job."
            yield Refusal(what, "Wait for it, or choose another.", is_certain=False)

    def _limits(self, qos: str | None) -> Limits:
        association, partition = self._association, self._partition
        limits = self._database.limits(association, qos, partition) if association else {}
        time = partition.time_limit
        if time and time < limits.get("time", (time + 1, ""))[0]:
            waived = association and self._database.outlasts_partitions(association, qos)
            limits |= {} if waived else {"time": (time, f"the partition {partition.name}")}
        return limits

    def _allows_account(self, account: str) -> bool:
        allowed, denied = (self._partition.names(f"{k}Accounts") for k in ("Allow", "Deny"))
        if not (allowed or denied) or self._config.text("EnforcePartLimits") in ("ANY", "ALL"):
            return True  # in the second case, the trial has the last word
        line: list[str] | None = [account]
        if self._config.version >= _SINCE_ACCOUNTS_ARE_INHERITED:
            if "associations" not in self._config.names("AccountingStorageEnforce"):
                return True
            line = self._database.with_parents(account)
        if line is None:
            return account not in denied
        return not set(line).isdisjoint(allowed) if allowed else set(line).isdisjoint(denied)

    def _allows_groups(self) -> bool:
        allowed = self._partition.names("AllowGroups")
        return not allowed or not set(allowed).isdisjoint(
            self._ask(("id", "-Gn")).text.lower().split()
        )

    def _allows_qos(self, qos: str) -> bool:
        """True of one that is not known."""
        allowed, denied = (self._partition.names(f"{k}Qos") for k in ("Allow", "Deny"))
        return not qos or (qos in allowed if allowed else qos not in denied)

    def _allowed_qos(self) -> list[str]:
        return list(filter(self._allows_qos, self._association.qos if self._association else ()))


def _amounts(resources: Resources) -> dict[str, int]:
    """What a job asks for, by the names that limits have."""
    amounts = {"time": resources.time, "cpu": resources.cpus, "mem": resources.mem}
    if gpus := resources.gpus:
        typed = f"gres/gpu:{gpus.kind}".lower()
        amounts |= {"gres/gpu": gpus.number, typed: gpus.number if gpus.kind else None}
    return {name: amount for name, amount in amounts.items() if amount}


def _least(amount: int, *limits: int | None) -> int:
    return min([amount, *filter(None, limits)])
