"""A job of PBS Pro or OpenPBS, from inside."""

import calendar
import contextlib
import os
import re
import time
from email.utils import parsedate
from typing import Dict, List, Mapping, Optional

from .. import proc
from ..record import variables
from .current import CurrentJob, GpuGrant, Limits, parse_limit

# A node reports the time that its jobs have used at least this often, unless the site says not.
_REPORT_SECONDS = 120
_UUID_PREFIXES = ("GPU-", "MIG-")


class PbsJob(CurrentJob):
    scheduler = "pbs"
    id_variable = "PBS_JOBID"
    cluster_variable = "PBS_SERVER"
    # Slurm's imitation of PBS's variables leaves this one out.
    telltale_variables = ("PBS_JOBCOOKIE",)
    folder_variables = ("PBS_O_WORKDIR",)
    spool_pattern = r"/[0-9][^/]*\.(OU|ER)$"
    goes_by_session = True
    # Times then have a known zone, and NCAR's qstat does not answer from its cache.
    shell_prelude = "export TZ=UTC0 QSCACHE_BYPASS=1"

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(environ)
        self.cluster = self.id.partition(".")[2].partition(".")[0] or self.cluster
        self.node_count = len(set(proc.read(environ.get("PBS_NODEFILE", "")).split())) or 1

    @classmethod
    def is_in(cls, environ: Mapping[str, str]) -> bool:
        """Torque sets the same variables and some more, but its commands print other things."""
        is_torque = "PBS_VNODENUM" in environ or "TORQUE" in environ.get("PBS_VERSION", "")
        return super().is_in(environ) and not is_torque

    @classmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        """PBS only counts GPUs. Where a site runs its cgroups hook, that names them by UUID."""
        if not cls.is_in(environ):
            return GpuGrant()
        if environ.get("CUDA_VISIBLE_DEVICES", "").startswith(_UUID_PREFIXES):
            return GpuGrant(some=True)
        # A session either asks for a GPU or hides them all.
        return GpuGrant(unnamed_by="PBS", perhaps_none=variables.SESSION_DIR not in environ)

    def limits(self) -> Limits:
        started = None
        with contextlib.suppress(OSError, KeyError):
            started = os.stat(self.environ["PBS_NODEFILE"]).st_mtime  # written as the job starts
        return parse_limits(self._ask("qstat", "-f", "-w", self.id), self.environ, started)

    def cancel_command(self) -> List[str]:
        return ["qdel", self.id]

    def cancel_by_name_command(self, name: str) -> List[str]:
        """qdel takes only ids."""
        script = 'set -f; ids=$(qselect -u "$(id -un)" -N "$0") && [ "$ids" ] && qdel $ids'
        return ["bash", "-c", script, name]

    def cgroup_pattern(self) -> str:
        """The hook's own, or with cgroups v2 and in older versions, one that systemd has named."""
        number = re.escape(self.id.partition(".")[0])
        return rf"(?:jobid|jobs|pbspro)/{number}(?:\.[^/]+)?(?=/|$)|pbspro-{number}\.[^/]*slice"


def parse_limits(
    record: str, environ: Mapping[str, str], started: Optional[float], now: Optional[float] = None
) -> Limits:
    """Reads what `qstat -f` printed. `started` and `now` are by this node's clock."""
    pairs = re.findall(r"^ +([\w.]+) = (.*?)\s*$", record.replace("\n\t", ""), re.M)
    facts = dict(reversed(pairs))
    limit, used = (
        parse_limit(f"walltime={facts.get(f'{kind}.walltime')}", "walltime")
        for kind in ("Resource_List", "resources_used")
    )
    ends = []
    if limit and started:
        ends.append(started + limit + _time_suspended(facts, used))
    if limit and used is not None:
        ends.append((time.time() if now is None else now) + limit - used)
    here, threads = _chunks_here(facts), environ.get("NCPUS", "")
    cpus = sum(map(int, re.findall(r":ncpus=([0-9]+)", here)))
    # The server writes every size here in kibibytes.
    memory = sum(map(int, re.findall(r":mem=([0-9]+)kb", here))) * 1024
    return Limits(
        limit or None,
        min(ends, default=None),
        cpus or (int(threads) if threads.isdecimal() else None),
        memory or None,
        "job_state" in facts,
    )


def _time_suspended(facts: Dict[str, str], used: Optional[int]) -> int:
    """At least how long the job's clock has stood still, which moves its end."""
    began, reported = (parsedate(facts.get(name, "")) for name in ("stime", "mtime"))
    if not (began and reported) or used is None:
        return 0
    return max(0, calendar.timegm(reported) - calendar.timegm(began) - used - _REPORT_SECONDS)


def _chunks_here(facts: Dict[str, str]) -> str:
    """The parts of the job that are on its first node, which runs its script."""
    hosts = [each.partition("/")[0] for each in facts.get("exec_host", "").split("+")]
    chunks = re.findall(r"\(([^)]*)\)", facts.get("exec_vnode", ""))
    return "+".join(chunk for host, chunk in zip(hosts, chunks) if host == hosts[0])
