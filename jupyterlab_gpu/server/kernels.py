"""Finds which kernel, and so which notebook, a process on a GPU or a port belongs to."""

from typing import Any, Dict, List, Optional

from ..gpu.holders import Holder, total, total_utilization, without_lineage
from ..gpu.report import Gpu
from .kernel_process import pid_of
from .listeners import Port


class KernelLookup:
    """Matches processes to one Jupyter server's kernels."""

    def __init__(self, server: Any) -> None:
        self._server = server

    async def group_holders(self, gpus: List[Gpu]) -> List[Gpu]:
        """The GPUs, with each kernel's processes merged into one holder that names its notebook."""
        kernels = self._kernel_ids_by_pid()
        held = any(_kernel_of(holder, kernels) for gpu in gpus for holder in gpu["holders"] or ())
        by_kernel = await self._sessions_by_kernel() if held else {}
        return [
            dict(
                gpu, holders=gpu["holders"] and _merge_by_kernel(gpu["holders"], kernels, by_kernel)
            )
            for gpu in gpus
        ]

    async def name_notebooks(self, ports: List[Port]) -> List[Port]:
        """The ports, each with the path of the `notebook` whose kernel started it, or None."""
        kernels = self._kernel_ids_by_pid()
        ids = [_kernel_of(port, kernels) or "" for port in ports]
        sessions = await self._sessions_by_kernel() if any(ids) else {}
        return [
            dict(without_lineage(port), notebook=_notebook_of(sessions.get(kernel, {})))
            for port, kernel in zip(ports, ids)
        ]

    async def _sessions_by_kernel(self) -> Dict[str, Dict[str, Any]]:
        sessions = await self._server.session_manager.list_sessions()
        # A console may share a notebook's kernel, and the notebook is the better name for it.
        sessions.sort(key=lambda session: session["type"] == "notebook")
        return {session["kernel"]["id"]: session for session in sessions}

    def _kernel_ids_by_pid(self) -> Dict[int, str]:
        manager = self._server.kernel_manager
        pids = {pid_of(manager.get_kernel(each)): each for each in manager.list_kernel_ids()}
        return {pid: each for pid, each in pids.items() if pid}


def _kernel_of(holder: Holder, kernels: Dict[int, str]) -> Optional[str]:
    """The id of the kernel that this process is, or descends from."""
    return next((kernels[pid] for pid in holder.get("lineage", ()) if pid in kernels), None)


def _notebook_of(session: Dict[str, Any]) -> Optional[str]:
    return str(session["path"]) if session.get("type") == "notebook" else None


def _merge_by_kernel(
    holders: List[Holder], kernels: Dict[int, str], sessions: Dict[str, Dict[str, Any]]
) -> List[Holder]:
    processes: Dict[str, List[Holder]] = {}
    rest = []
    for holder in holders:
        kernel = _kernel_of(holder, kernels)
        if kernel:
            processes.setdefault(kernel, []).append(holder)
        else:
            rest.append(without_lineage(holder))
    ours = [
        {
            "kind": "kernel",
            "memory": total(each["memory"] for each in its_own),
            "utilization": total_utilization(each["utilization"] for each in its_own),
            "kernel_id": kernel,
            **{key: sessions.get(kernel, {}).get(key) for key in ("type", "path", "name")},
        }
        for kernel, its_own in processes.items()
    ]
    return ours + rest
