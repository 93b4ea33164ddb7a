"""An LSF job, from inside."""

import re
import time
from typing import Dict, List, Mapping, Optional

from .current import DEVICE_VARIABLES, CurrentJob, GpuGrant, Limits
from .lsf_details import PLAIN_ANSWERS, Details, read_details, was_killed_on_request

# Whose the job's cards are: its alone, any job's, or not LSF's to say.
_ALONE, _SHARED, _UNMANAGED = "alone", "shared", "unmanaged"
# LSF's count of a job's run time lags, so only a greater gap shows that it was suspended.
_LAG_SECONDS = 300
_SIGINT, _SIGTERM = 2, 15


class LsfJob(CurrentJob):
    scheduler = "lsf"
    id_variable = "LSB_JOBID"
    cluster_variable = "LSB_EXEC_CLUSTER"
    folder_variables = ("LS_SUBCWD", "LS_EXECCWD")
    ending_signals = (_SIGINT, _SIGTERM)
    spool_pattern = r"/[0-9]{9,}(\.[0-9]+)+\.(out|err)$"  # the time of submission, and the id
    suspends_with_tstp = True  # any job of more than one slot
    goes_by_status_alone = True
    # A server that has hung would be waited for without end.
    shell_prelude = f"export {' '.join(PLAIN_ANSWERS)} LSB_API_RECVTIMEOUT=15"

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(environ)
        words = environ.get("LSB_MCPU_HOSTS", "").split()  # each host, and then its slots
        self._slots = [
            (host, int(count)) for host, count in zip(words[::2], words[1::2]) if count.isdecimal()
        ]
        self.node_count = len({host for host, _ in self._slots}) or 1
        requeues = re.findall(r"(?<![~\d])\d+", environ.get("LSB_EXIT_REQUEUE", ""))
        self.reserved_statuses = tuple(map(int, requeues))
        index = environ.get("LSB_JOBINDEX", "0")
        self._own_id = self.id if index in ("", "0") else f"{self.id}[{index}]"

    @classmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        """No variable says whether a card is shared, which by default it is. So LSF is asked.

        Nor does one show who named the cards, as a job inherits all that its submitter exported.
        """
        if not cls.is_in(environ):
            return GpuGrant()
        if not any(map(environ.get, DEVICE_VARIABLES)):
            return GpuGrant(unnamed_by="LSF")
        owner = cls(environ)._card_owner()
        return GpuGrant(some=owner in (_ALONE, _SHARED), shared=owner != _ALONE)

    def variables_for_children(self) -> Dict[str, str]:
        return self._card_owner_variables() if any(map(self.environ.get, DEVICE_VARIABLES)) else {}

    def limits(self) -> Limits:
        cpus = sum(count for host, count in self._slots if host == self._slots[0][0]) or None
        details, now = self._details(), time.time()
        if details is None:
            return Limits(cpus=cpus)
        limit, started = details.run_limit(), details.started_at(now)
        ends_at = (
            started + limit + self._suspended_for(now - started) if limit and started else None
        )
        return Limits(limit, ends_at, cpus, details.memory_limit(), answered=True)

    def is_being_ended(self) -> bool:
        """The job is listed as running until its last process has gone, but its history tells."""
        return any(map(was_killed_on_request, read_details(self._ask("bhist", "-l", self._own_id))))

    def cancel_command(self) -> List[str]:
        return ["bkill", self._own_id]

    def cancel_by_name_command(self, name: str) -> List[str]:
        return ["bkill", "-J", name, "0"]  # without the 0, only the latest of that name

    def cgroup_pattern(self) -> str:
        return rf"job\.{re.escape(self.id)}(?:\[\d+\])?(?:\.\d+)*(?=/|$)"

    def _details(self) -> Optional[Details]:
        listed = read_details(self._ask("bjobs", "-UF", self._own_id))
        return next((each for each in listed if each.id == self._own_id), None)

    def _suspended_for(self, age: float) -> float:
        """The seconds spent suspended, which the limit leaves out. Only IBM's LSF tells."""
        if age < _LAG_SECONDS:
            return 0
        ran = re.search(r"^(\d+) second", self._ask("bjobs", "-o", "run_time", self._own_id), re.M)
        gap = age - int(ran.group(1)) if ran else 0
        return gap if gap > _LAG_SECONDS else 0

    def _ask_for_card_owner(self) -> Optional[str]:
        details = self._details()
        return _parse_owner(details) if details else None


def _parse_owner(details: Details) -> str:
    """Goes by what LSF made of the job's request and the site's defaults, not by the request."""

    def effective(title: str) -> str:
        return "".join(line for line in details.section(title) if line.startswith("Effective:"))

    gpus = effective("GPU REQUIREMENT DETAILS")
    if re.search(r"\bnum=[1-9]", gpus):
        is_exclusive = re.search("mode=exclusive_process|j_exclusive=yes", gpus)
        return _ALONE if is_exclusive and not re.search(r"mps=[\w,]*share", gpus) else _SHARED
    # Before `bsub -gpu`, each mode was a resource.
    mode = re.search(r"\bngpus_(excl_[pt]|shared)=[1-9]", effective("RESOURCE REQUIREMENT DETAILS"))
    if not mode:
        return _UNMANAGED
    return _SHARED if mode.group(1) == "shared" else _ALONE
