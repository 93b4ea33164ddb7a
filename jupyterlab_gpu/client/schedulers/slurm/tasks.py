"""How many nodes and tasks a session's job has: one of each, unless the user's options say more."""

import re
from collections.abc import Sequence

from ..options import Option, last_value

_TASK_OPTIONS = ("ntasks", "ntasks-per-node", "ntasks-per-gpu", "ntasks-per-tres")


def default_options(passed: Sequence[Option], launcher: str | None) -> list[str]:
    """Asks for one node and one task, where the user's options leave that open.

    Several GPUs are of use to a notebook only on one node, and some sites insist on --ntasks.
    """
    if not (_names_nodes(passed) or _names_tasks(passed)):
        return ["--nodes=1", "--ntasks=1"]
    # A site's WaitTime would end the session soon after srun's other tasks.
    patience = ["--wait=0"] if launcher == "srun" else []
    return patience if _names_nodes(passed) else ["--nodes=1", *patience]


def job_set_up(passed: Sequence[Option], launcher: str | None) -> list[str]:
    lines = []
    if launcher == "srun":
        lines += [
            "# srun starts this once for each task.",
            "[[ ${SLURM_PROCID:-0} == 0 ]] || exit 0",
        ]
    if not _names_tasks(passed):
        lines += [
            "# Or Lightning and Accelerate would take it that Slurm starts their workers.",
            'unset SLURM_NTASKS SLURM_NPROCS "${!PMI_@}" "${!PMIX_@}"',
        ]
    return lines


def _names_tasks(passed: Sequence[Option]) -> bool:
    return last_value(passed, *_TASK_OPTIONS) is not None


def _names_nodes(passed: Sequence[Option]) -> bool:
    """Whether they may ask for more than one. A list of nodes can be a file."""
    has_list = re.search(r"[,\[/ ]", last_value(passed, "nodelist") or "")
    return bool(has_list) or last_value(passed, "nodes", "nodefile") not in (None, "1")
