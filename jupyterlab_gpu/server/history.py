"""Keeps the last minutes of readings, so that a page that opens or reloads has its charts."""

import collections
import time
from typing import Any, Deque, Dict, List, Optional, Tuple

from ..gpu.report import Gpu

HISTORY_SECONDS = 300

#: A GPU's UUID, and how many before it have the same: a card's partitions may, and lost cards do.
_Key = Tuple[Optional[str], int]
_Readings = Dict[_Key, List[Optional[int]]]


class History:
    """Each GPU's utilisation and memory over time. src/history.ts is the other end.

    Readings go by UUID and not by place, as the list can change when the driver recovers.
    """

    def __init__(self) -> None:
        self._samples: Deque[Tuple[float, _Readings]] = collections.deque()

    def add(self, gpus: List[Gpu]) -> None:
        now, uuids = time.monotonic(), [gpu["uuid"] for gpu in gpus]
        readings = {
            (uuid, uuids[:place].count(uuid)): [gpu["utilization"], _memory_used(gpu)]
            for place, (uuid, gpu) in enumerate(zip(uuids, gpus))
        }
        self._samples.append((now, readings))
        while self._samples[0][0] < now - HISTORY_SECONDS:
            self._samples.popleft()

    def describe(self) -> Dict[str, Any]:
        """Each sample's age, and the utilisation and memory of each of `uuids`.

        The present GPUs come first and in order, which is all that an older page goes by.
        """
        newest_first = (key for _, readings in reversed(self._samples) for key in readings)
        now, keys = time.monotonic(), list(dict.fromkeys(newest_first))
        samples = [
            {"age": round(now - at, 1), "gpus": [readings.get(key, [None, None]) for key in keys]}
            for at, readings in self._samples
        ]
        return {"uuids": [uuid for uuid, _ in keys], "samples": samples}


def _memory_used(gpu: Gpu) -> Optional[int]:
    used: Optional[int] = (
        gpu["system_memory"]["used"] if gpu["system_memory"] else gpu["memory_used"]
    )
    return used
