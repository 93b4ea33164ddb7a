"""Names the other processes that hold a GPU's memory, from /proc alone."""

import collections
import os
from typing import Counter, Dict, List, NamedTuple, Tuple

from ... import proc
from ...gpu.holders import lineage
from ...gpu.report import Gpu

_NOTEBOOK = "JPY_SESSION_NAME"  # Jupyter sets it to the notebook's path as a kernel starts


class Others(NamedTuple):
    children: int  # bytes held by this kernel's own, which its `kernel_memory` includes
    outside: List[Tuple[str, int]]  # a name and bytes for each of the rest, the largest first


def others_on(gpu: Gpu) -> Others:
    """What processes other than this one hold on the GPU."""
    children = 0
    outside: Counter[str] = collections.Counter()
    notebooks: Dict[Tuple[int, str], int] = collections.Counter()
    unknown = "unidentified processes" + " (perhaps this one)" * (gpu["kernel_memory"] is None)
    if gpu["memory_unattributed"]:
        outside[unknown] += gpu["memory_unattributed"]
    for holder in gpu["holders"] or ():
        memory, pid = holder["memory"], holder.get("pid")
        if not memory or pid == os.getpid():
            continue
        process = proc.find(pid) if pid else None
        path = proc.environ(pid).get(_NOTEBOOK) if process else None
        if not pid:
            outside["other users" if holder["kind"] == "others" else unknown] += memory
        elif os.getpid() in lineage(pid):
            children += memory
        elif process and path:
            notebooks[process.session, path] += memory  # a kernel leads its workers' session
        else:
            outside[f"{holder['command']} (pid {pid})"] += memory
    paths = {os.environ.get(_NOTEBOOK, ""), *(path for _, path in notebooks)}
    for (pid, path), memory in notebooks.items():
        outside[_notebook_name(pid, path, sorted(paths))] += memory
    return Others(children, outside.most_common())


def _notebook_name(pid: int, path: str, paths: List[str]) -> str:
    name = os.path.basename(path)
    # A kernel is not told of a rename. And once an untitled notebook has been given a name, the
    # next new one takes its old one.
    if name.startswith("Untitled") or not os.path.exists(os.path.join(f"/proc/{pid}/cwd", path)):
        return f"the kernel that began as {name} (pid {pid})"
    namesakes = [os.path.abspath(each) for each in paths if os.path.basename(each) == name]
    return os.path.relpath(path, os.path.commonpath(namesakes)) if namesakes[1:] else name
