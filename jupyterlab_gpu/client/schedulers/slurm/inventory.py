"""Asks Slurm for its GPUs, partitions and accounts."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..asking import Ask, Command, no_answer
from ..gpu_pools import GpuPool, match_case, uncounted_warning, whole_node_warning
from ..inventory import Fitted, Inventory, Refusal, Trap
from ..options import Option, last_value
from ..resources import Gpus, Resources
from .accounts import Database
from .admission import PartitionRules, read_trial
from .gpus import gpu_counts, parse_pools, pools_query, uncounted_gpu
from .options import read_options
from .partitions import (
    SHOW_PARTITIONS,
    Config,
    chosen_partitions,
    parse_partitions,
    read_config,
    read_partitions,
)
from .queries import UNFILTERED, cluster_option, marked_format, marked_rows
from .traps import traps_of_accounting, traps_of_partition, traps_of_sharing, traps_of_variables


class _Nodes(NamedTuple):
    """A line of sinfo, for nodes that are alike."""

    partition: str
    gres: str
    features: str


class SlurmInventory(Inventory):
    lists_gpu_types = True
    unset_variables: tuple[str, ...]

    @abstractmethod
    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        """As Scheduler has it."""

    def question_for_fit(self, resources: Resources) -> Command | None:
        wants_none = resources.gpus and not resources.gpus.number
        return None if wants_none else _gres_and_partitions(resources.scheduler_args)

    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Spells the GPU's type as Slurm does, or asks for no gres where it counts no GPUs."""
        gpus = resources.gpus
        if not (gpus and gpus.number):
            return Fitted(resources)
        answer = ask(_gres_and_partitions(resources.scheduler_args))
        named = _effective(resources, directives).partition
        everywhere = [_Nodes(*row) for row in marked_rows(answer, 3)]
        there = [row for row in everywhere if _is_chosen(row.partition, named)]
        kinds = {kind for row in everywhere for kind in gpu_counts(row.gres)}
        most = max((sum(gpu_counts(row.gres).values()) for row in there), default=0)
        partitions = chosen_partitions(named, parse_partitions(answer.text, Config({})))
        whole = [each.name for each in partitions if each.gives_whole_nodes]
        if there and not most:
            # A site that counts GPUs elsewhere most likely has none here. Slurm can then refuse
            # the job or move it, unless the user chose whole nodes, or only the default GPU.
            seems_to_have = any(uncounted_gpu(row.partition, row.features) for row in there)
            if not kinds or seems_to_have or (named and (whole or gpus == Gpus(None, 1))):
                places = ",".join(dict.fromkeys(row.partition.removesuffix("*") for row in there))
                return Fitted(replace(resources, gpus=None), (_uncounted(places, gpus),))
        warnings = tuple(map(whole_node_warning, whole)) if gpus.number < most else ()
        spelt = gpus._replace(kind=gpus.kind and match_case(gpus.kind, kinds))
        return Fitted(replace(resources, gpus=spelt), warnings)

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        answer = ask((*UNFILTERED, *pools_query(cluster_option(arguments))))
        if answer.status:
            raise no_answer("Slurm", answer)
        pools, partitions = parse_pools(answer.text), read_partitions(ask, arguments).values()
        whole = {each.name for each in partitions if each.gives_whole_nodes}
        stopped = {each.name for each in partitions if not each.starts_jobs}
        return [
            replace(
                pool,
                whole_nodes=pool.whole_nodes or pool.place in whole,
                free=0 if pool.place in stopped else pool.free,
            )
            for pool in pools
        ]

    def uncounted_places(self, ask: Ask, arguments: Command = ()) -> list[str]:
        """Every partition with no pool or, if the site counts some GPUs, those of whole nodes."""
        pools = self.gpu_pools(ask, arguments)
        counts_some, listed = any(pool.per_node for pool in pools), {pool.place for pool in pools}
        partitions = read_partitions(ask, arguments)
        visible = ("sinfo", "--noheader", *cluster_option(arguments), marked_format("%R"))
        return [
            name
            for (name,) in marked_rows(ask((*UNFILTERED, *visible)), 1)
            if name and name not in listed
            if not counts_some or (name in partitions and partitions[name].gives_whole_nodes)
        ]

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        query = ("sinfo", "--noheader", *cluster_option(arguments))
        rows = marked_rows(ask((*UNFILTERED, *query, marked_format("%R", "%G", "%f", "%l"))), 4)
        partitions = read_partitions(ask, arguments) if rows else {}
        with_gpus = [row for row in rows if gpu_counts(row[1]) or uncounted_gpu(row[0], row[2])]
        lines = []
        for name, gres, features, limit in with_gpus or rows:
            gpus = " or ".join(re.findall(r"\bgpu:([^,(]+)", gres))
            facts = [f"--gpus up to {gpus}" if gpus else "no GPUs counted", f"--time {limit}"]
            if features != "(null)":
                facts.append(f"--constraint {features}")
            if name in partitions and (accounts := partitions[name].text("AllowAccounts")):
                facts.append(f"--account {accounts}")
            lines.append(f"--partition {name}: {', '.join(facts)}")
        return "\n".join(dict.fromkeys(lines))

    def accounts(self, user: str, ask: Ask, arguments: Command = ()) -> list[str]:
        return Database(read_config(ask, arguments), ask, arguments).accounts(user)

    def broken_rule(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        effective = _effective(resources)
        refusals = [rules.refusal(effective) for rules in _partition_rules(effective, user, ask)]
        # Of several partitions, one that admits the job is enough.
        return refusals[0] if refusals and all(refusals) else None

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        by_rules = self.broken_rule(resources, user, ask)
        if by_rules and by_rules.is_certain:
            return by_rules
        _, *options, _ = self.submit_command(resources, "sbatch", "gpunb-trial")
        unset = [word for name in self.unset_variables for word in ("-u", name)]
        trial = ("sbatch", "--test-only", *options, "--output=/dev/null", "--wrap=true")
        return read_trial(ask(("env", *unset, *trial))) or by_rules

    def ways_to_ask(
        self, pool: GpuPool, resources: Resources, user: str, ask: Ask
    ) -> list[Resources]:
        rules = _partition_rules(resources, user, ask)
        return list(dict.fromkeys(rules[0].ways_to_ask(pool, resources))) if rules else [resources]

    def traps(self, resources: Resources, user: str, ask: Ask) -> list[Trap]:
        effective, arguments = _effective(resources), resources.scheduler_args
        pools, traps = self.gpu_pools(ask, arguments), list[Trap]()
        kind = resources.gpus and resources.gpus.kind
        passed = read_options(arguments)
        is_sized_by_hand = any(re.match("cpus|mem|ntasks|exclusive", each.name) for each in passed)
        config, partitions = read_config(ask, arguments), read_partitions(ask, arguments)
        chosen = chosen_partitions(effective.partition, partitions)[:1]
        for each in chosen:
            there = (pool for pool in pools if pool.place == each.name and pool.per_node)
            pool = next((pool for pool in there if kind in (None, pool.kind)), None)
            traps += traps_of_partition(each, effective, None if is_sized_by_hand else pool)
        if not any(each.gives_whole_nodes for each in chosen):
            traps += traps_of_sharing(config)
        names = ask(("bash", "-c", "compgen -e")).text.split()
        return [
            *traps,
            *traps_of_accounting(config),
            *traps_of_variables([name for name in names if name not in self.unset_variables]),
        ]


def _gres_and_partitions(arguments: Command) -> Command:
    nodes = f"sinfo \"$@\" --all --noheader '{marked_format('%P', '%G', '%f')}'"
    script = f'{nodes} && scontrol "$@" {" ".join(SHOW_PARTITIONS)}'
    return (*UNFILTERED, "bash", "-c", script, "bash", *cluster_option(arguments))


def _effective(resources: Resources, directives: Sequence[Option] = ()) -> Resources:
    """What Slurm obeys: `scheduler_args` beat gpunb's options, which beat a script's."""
    passed = read_options(resources.scheduler_args)

    def value(name: str, own: str | None) -> str | None:
        return last_value(passed, name) or own or last_value(directives, name)

    return replace(
        resources,
        partition=value("partition", resources.partition),
        account=value("account", resources.account),
        qos=value("qos", resources.qos),
        time=None if last_value(passed, "time") else resources.time,
    )


def _partition_rules(resources: Resources, user: str, ask: Ask) -> list[PartitionRules]:
    partitions = read_partitions(ask, resources.scheduler_args)
    chosen = chosen_partitions(resources.partition, partitions)
    return [PartitionRules(partition, resources, user, ask) for partition in chosen]


def _is_chosen(partition: str, named: str | None) -> bool:
    """Whether it is among those `named`, or else is the default, which sinfo marks with a star."""
    return partition.removesuffix("*") in named.split(",") if named else partition.endswith("*")


def _uncounted(places: str, gpus: Gpus) -> str:
    return uncounted_warning(f"Slurm counts no GPUs in the partition {places}", f"--gpus {gpus}")
