"""Samples the job's GPUs from a thread while code runs."""

import contextlib
import threading
from typing import Callable, Dict, Iterator, List, Optional

from ..gpu.reader import why_unread
from ..gpu.report import Gpu
from .background import start_thread
from .kernel import KernelGpus

Listener = Callable[[List[Gpu]], None]

# A driver without persistence mode takes seconds to wake.
_FIRST_TIMEOUT_SECONDS, _TIMEOUT_SECONDS = 10, 1


class Poller:
    """Passes samples of the GPUs to listeners, and keeps what the last one said."""

    def __init__(self, kernel: KernelGpus, interval: float) -> None:
        #: This kernel's number for each GPU that it sees, by UUID, as the last block left them.
        self.numbers: Dict[str, int] = {}
        self.problem: Optional[str] = None  # why the last sample had no readings
        self._kernel, self._interval = kernel, interval

    @contextlib.contextmanager
    def sampling(self, *listeners: Listener) -> Iterator[None]:
        """Gives listeners a sample before the block, at each interval during it, and after it."""
        done = threading.Event()

        def publish(gpus: List[Gpu]) -> List[Gpu]:
            for listener in listeners:
                listener(gpus)
            return gpus

        def poll() -> None:
            while has_gpus and not done.wait(self._interval):
                publish(self._kernel.job_report(_TIMEOUT_SECONDS)["gpus"])

        first = self._kernel.job_report(
            _TIMEOUT_SECONDS if self.problem else _FIRST_TIMEOUT_SECONDS
        )
        has_gpus = bool(publish(first["gpus"]))
        thread = start_thread(poll, "GPU memory could not be sampled, so a peak may be missed.")
        try:
            yield
        finally:
            done.set()
            thread.join()
            last = self._kernel.status(_TIMEOUT_SECONDS)
            self.problem, gpus = why_unread(last), publish(last["gpus"])
            self.numbers = {g["uuid"]: g["cuda_index"] for g in gpus if g["cuda_index"] is not None}
