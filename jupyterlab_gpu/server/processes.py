"""Ends one of the user's own processes that holds GPU memory, for the cross in the sidebar."""

import asyncio
import contextlib
import os
import re
import signal
import time
from typing import List, Optional

from .. import proc
from ..gpu.report import Gpu

_ENDING_SECONDS = 5.0
_POLL_SECONDS = 0.05


def why_not_end(pid: int, command: str, gpus: List[Gpu]) -> Optional[str]:
    """The reason to refuse, or None. `gpus` must be fresh; `command` is what the user agreed to."""
    holders = (holder for gpu in gpus for holder in gpu["holders"] or ())
    # A kernel's processes have no pid here: they are ended by shutting it down.
    listed = [(holder.get("pid"), holder.get("command")) for holder in holders]
    if (pid, command) not in listed or not _is_ours(pid):
        return (
            f"The driver does not now list process {pid} as one of yours on these GPUs. If you are "
            f"sure of it, run in a terminal: kill {pid}"
        )
    if pid in _server_and_ancestors():
        return f"Process {pid} runs this Jupyter. To end that, release the GPUs or shut it down."
    return None


async def end(pid: int, force: bool) -> bool:
    """Sends SIGTERM, or SIGKILL with `force`. Returns whether it ended within a few seconds."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL if force else signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)  # one that was left by Ctrl-Z cannot act on it otherwise
    deadline = time.monotonic() + _ENDING_SECONDS
    while is_running(pid) and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return not is_running(pid)


def _is_ours(pid: int) -> bool:
    try:
        return os.stat(f"/proc/{pid}").st_uid == os.getuid()
    except OSError:
        return False


def _server_and_ancestors() -> List[int]:
    pids = [os.getpid()]
    process = proc.find(os.getpid())
    while process:
        pids.append(process.parent)
        process = proc.find(process.parent)
    return pids


def is_running(pid: int) -> bool:
    """Whether it may hold memory. A zombie does not, unless a thread is stuck in the driver."""
    status = proc.read(f"/proc/{pid}/status")
    return bool(status) and not re.search(r"^State:\s+Z.*^Threads:\s+1$", status, re.M | re.S)
