"""Turns our processes on a GPU into the kernels, and so the notebooks, that they belong to."""

from typing import Any, Dict, List, Optional

from ..gpu.holders import Holder, total, without_lineage

Gpu = Dict[str, Any]


class Kernels:
    def __init__(self, server: Any) -> None:
        self._server = server

    async def attribute(self, gpus: List[Gpu]) -> List[Gpu]:
        kernels = self._by_pid()
        held = any(_kernel_of(holder, kernels) for gpu in gpus for holder in gpu["holders"] or ())
        sessions = await self._server.session_manager.list_sessions() if held else []
        # A console may share a notebook's kernel, and the notebook is the better name for it.
        sessions.sort(key=lambda session: session["type"] == "notebook")
        users = {session["kernel"]["id"]: session for session in sessions}
        return [
            dict(gpu, holders=gpu["holders"] and _by_kernel(gpu["holders"], kernels, users))
            for gpu in gpus
        ]

    def _by_pid(self) -> Dict[int, str]:
        manager = self._server.kernel_manager
        pids = {
            getattr(getattr(manager.get_kernel(each), "provisioner", None), "pid", None): each
            for each in manager.list_kernel_ids()
        }
        return {pid: each for pid, each in pids.items() if pid}


def _kernel_of(holder: Holder, kernels: Dict[int, str]) -> Optional[str]:
    return next((kernels[pid] for pid in holder.get("lineage", ()) if pid in kernels), None)


def _by_kernel(
    holders: List[Holder], kernels: Dict[int, str], sessions: Dict[str, Dict[str, Any]]
) -> List[Holder]:
    amounts: Dict[str, List[Optional[int]]] = {}
    rest = []
    for holder in holders:
        kernel = _kernel_of(holder, kernels)
        if kernel:
            amounts.setdefault(kernel, []).append(holder["memory"])
        else:
            rest.append(without_lineage(holder))
    ours = [
        {
            "kind": "kernel",
            "memory": total(memory),
            "kernel_id": kernel,
            **{key: sessions.get(kernel, {}).get(key) for key in ("type", "path", "name")},
        }
        for kernel, memory in amounts.items()
    ]
    return ours + rest
