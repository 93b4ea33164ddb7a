"""Asks Slurm for its GPUs, partitions and accounts."""

import re
from dataclasses import replace

from ..asking import Ask, no_answer
from ..gpu_pools import GpuPool, match_case
from ..inventory import Inventory
from ..resources import Resources
from .gpus import POOLS_QUERY, gpu_types, parse_pools
from .queries import UNFILTERED, cluster_option, marked_format, marked_rows


class SlurmInventory(Inventory):
    lists_gpu_types = True

    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        gpus = resources.gpus
        if not (gpus and gpus.kind and gpus.number):
            return resources
        query = ("sinfo", "--noheader", *cluster_option(resources.scheduler_args), "--format=%G")
        kinds = gpu_types(ask((*UNFILTERED, *query)).text)
        return replace(resources, gpus=gpus._replace(kind=match_case(gpus.kind, kinds)))

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        answer = ask((*UNFILTERED, *POOLS_QUERY))
        if answer.status:
            raise no_answer("Slurm", answer)
        return parse_pools(answer.text)

    def accounts(self, user: str, ask: Ask) -> list[str]:
        query = (
            "sacctmgr",
            "--noheader",
            "--parsable",
            "show",
            "user",
            f"name={user}",
            "withassoc",
        )
        answer = ask((*query, "format=DefaultAccount,Account"))
        rows = re.findall(r"^([^|\s]*)\|([^|\s]+)\|$", answer.text, re.M)
        return list(dict.fromkeys(filter(None, (name for row in rows for name in row))))

    def admitted_accounts(self, ask: Ask) -> dict[str, list[str]]:
        partitions = ask(("scontrol", "--oneliner", "show", "partition")).text
        found = re.findall(r"PartitionName=(\S+).* AllowAccounts=(\S+)", partitions)
        return {name: accounts.split(",") for name, accounts in found if accounts != "ALL"}

    def describe_choices(self, ask: Ask) -> str:
        answer = ask((*UNFILTERED, "sinfo", "--noheader", marked_format("%R", "%G", "%f", "%l")))
        accounts = self.admitted_accounts(ask)
        rows = marked_rows(answer, 4)
        lines = []
        for partition, gres, features, limit in [row for row in rows if "gpu" in row[1]] or rows:
            gpus = re.findall(r"\bgpu:([^,(]+)", gres)
            facts = [f"--gpus up to {' or '.join(gpus)}" if gpus else "no GPUs", f"--time {limit}"]
            if features != "(null)":
                facts.append(f"--constraint {features}")
            if partition in accounts:
                facts.append(f"--account {','.join(accounts[partition])}")
            lines.append(f"--partition {partition}: {', '.join(facts)}")
        return "\n".join(dict.fromkeys(lines))
