"""A Grid Engine job, from inside."""

import contextlib
import math
import os
import re
import socket
from typing import Dict, List, Mapping, Optional, Tuple

from .current import DEVICE_VARIABLES, CurrentJob, GpuGrant, Limits, parse_limit
from .gridengine_cards import visible_devices

_UNITS = {"": 1, "k": 1000, "K": 2**10, "m": 10**6, "M": 2**20, "g": 10**9, "G": 2**30, "T": 2**40}


class GridEngineJob(CurrentJob):
    scheduler = "gridengine"
    id_variable = "JOB_ID"
    cluster_variable = "SGE_CLUSTER_NAME"
    node_count_variable = "NHOSTS"
    telltale_variables = ("SGE_ROOT",)
    folder_variables = ("SGE_O_WORKDIR", "SGE_CWD_PATH")
    kills_without_warning = True
    reserved_statuses = (99, 100)  # run the job again; keep it in an error state

    @classmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        """Only some forks, and some sites' own scripts, name a job's cards."""
        return GpuGrant(unnamed_by="Grid Engine" if "SGE_JOB_SPOOL_DIR" in environ else None)

    def variables_for_children(self) -> Dict[str, str]:
        # A site that sets one knows best how its ids map to cards. HIP obeys CUDA's too.
        is_set = any(name in self.environ for name in DEVICE_VARIABLES)
        cards = None if is_set else visible_devices(self.environ)
        return {"CUDA_VISIBLE_DEVICES": cards} if cards else {}

    def limits(self) -> Limits:
        queue = f"{self.environ.get('QUEUE', '')}@{socket.gethostname()}"
        records = self._ask("qstat", "-j", self.id) + self._ask("qconf", "-sq", queue)
        return parse_limits(records, self.environ)

    def cancel_command(self) -> List[str]:
        task = self.environ.get("SGE_TASK_ID", "")
        return ["qdel", f"{self.id}.{task}" if task.isdecimal() else self.id]

    def cancel_by_name_command(self, name: str) -> List[str]:
        return ["qdel", name]

    def why_cannot_cancel(self) -> Optional[str]:
        """Only a submit host may change a job."""
        submit_hosts = [host.partition(".")[0] for host in self._ask("qconf", "-ss").split()]
        if socket.gethostname().partition(".")[0] in submit_hosts:
            return None
        return f"this node may not run qdel. On the login node, run: qdel {self.id}"


def parse_limits(records: str, environ: Mapping[str, str]) -> Limits:
    """Reads what `qstat -j` and `qconf -sq` printed, and the job's variables."""
    (time, margin), ends_at = _time_limit(records), None
    with contextlib.suppress(OSError, KeyError):
        # Written as the job starts. Each fork of qstat prints that time in its own way.
        started = os.stat(os.path.join(environ["SGE_JOB_SPOOL_DIR"], "pid")).st_mtime
        ends_at = time and started + time
    slots = int(environ["NSLOTS"]) if environ.get("NSLOTS", "").isdecimal() else None
    sizes = re.findall(r"\b(?:h_vmem|h_rss|m_mem_free)[= ]+(\d+(?:\.\d+)?)([kKmMgGT]?)\b", records)
    per_slot = min((int(float(size) * _UNITS[unit]) for size, unit in sizes), default=0)
    memory = per_slot * (slots or 1) or None
    return Limits(time, ends_at, slots, memory, "job_number:" in records, margin)


def _time_limit(records: str) -> Tuple[Optional[int], Optional[float]]:
    """The limit and its margin. A job is warned at s_rt, or with -notify at h_rt, and needs time.

    The manual has a job killed `notify` after either warning. Not every fork does so after s_rt.
    """
    hard, soft, notice = (parse_limit(records, name) for name in ("h_rt", "s_rt", "notify"))
    if hard and notice and re.search(r"^notify: +TRUE", records, re.M):
        return hard, min(30, notice / 4) - notice
    if hard:
        return hard, min(30, (hard - soft) / 4) if soft and soft < hard else None
    return (soft + (notice or 0), -math.inf) if soft else (None, None)
