"""Saves the memory of arrays and tensors straight from where it lies, and each byte only once.

Stretches of memory that overlap are saved as one block, so views come back as views, even between
numpy and torch.
"""

import bisect
import weakref
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from . import rebuild
from .rebuild import ALIGNMENT, PIECE

CPU = "cpu"


class Span:
    """The memory that one array or one storage reaches."""

    __slots__ = ("_holder", "device", "end", "is_owner", "start")

    def __init__(self, device: str, start: int, end: int, holder: Any, is_owner: bool) -> None:
        """`holder` keeps it allocated. If it `is_owner`, this is exactly the holder's memory."""
        self.device, self.start, self.end, self.is_owner = device, start, end, is_owner
        self._holder = holder

    @property
    def holder(self) -> Any:
        """What keeps the memory allocated. None once a copy made for pickling has been freed."""
        return self._holder() if type(self._holder) is weakref.ref else self._holder

    def hold_weakly(self) -> None:
        """Lets an array be freed, in case it is a copy that was made only for pickling."""
        if hasattr(self._holder, "__array_interface__"):
            self._holder = weakref.ref(self._holder)


class Block:
    """Spans that overlap. `owner` is an array or a storage that has just this memory, if any."""

    __slots__ = ("device", "end", "holders", "owner", "start")

    def __init__(self, span: Span) -> None:
        self.device, self.start, self.end = span.device, span.start, span.end
        self.owner = span.holder if span.is_owner else None
        self.holders = [span.holder]  # only to keep the memory allocated

    @property
    def size(self) -> int:
        return self.end - self.start

    def merge(self, span: Span) -> None:
        self.holders.append(span.holder)
        if span.end > self.end:
            self.end, self.owner = span.end, None

    def pieces(self) -> Iterator[memoryview]:
        """Yields its bytes. Those on a device are copied to the CPU a piece at a time."""
        if self.device == CPU:
            for at in range(self.start, self.end, PIECE):
                yield rebuild.memory_at(at, min(PIECE, self.end - at))
            return
        whole = rebuild.bytes_of(self.owner)
        wait_for_device(whole.device)
        for at in range(0, self.size, PIECE):
            piece = whole[at : at + PIECE].cpu()
            yield rebuild.memory_at(piece.data_ptr(), piece.numel())

    def reduce(self, offset: int) -> Tuple[Callable[..., Any], Tuple[Any, ...]]:
        """How to load it from that offset in the file of buffers."""
        owner = self.owner
        if owner is None:
            return rebuild.plain_block, (offset, self.size, self.start % ALIGNMENT)
        if hasattr(owner, "__array_interface__"):
            order = "C" if owner.flags.c_contiguous else "F"
            return rebuild.owning_array, (offset, owner.shape, owner.dtype, order)
        return rebuild.owning_storage, (offset, self.size, self.device, _is_pinned(owner))


class Blocks:
    """The blocks that these spans form."""

    def __init__(self, spans: List[Span]) -> None:
        self._blocks: List[Block] = []
        live = [span for span in spans if span.device == CPU and span.holder is not None]
        for span in sorted(live, key=lambda span: (span.start, -span.end, not span.is_owner)):
            if self._blocks and span.start < self._blocks[-1].end:
                self._blocks[-1].merge(span)
            else:
                self._blocks.append(Block(span))
        self._starts = [block.start for block in self._blocks]
        self._others: Dict[Tuple[str, int, int], Block] = {}

    def find(self, span: Span) -> Optional[Block]:
        """The block that holds a span. None for a copy that has been freed."""
        if span.holder is None:
            return None
        at = bisect.bisect_right(self._starts, span.start) - 1
        if span.device == CPU and at >= 0 and span.end <= self._blocks[at].end:
            return self._blocks[at]
        key = (span.device, span.start, span.end)
        return self._others.setdefault(key, Block(span))


def wait_for_device(device: Any) -> None:
    """Waits for the device, as work on another stream may still be writing."""
    backend = getattr(rebuild.attribute("torch", device.type), "synchronize", None)
    if backend:
        backend(*([] if device.index is None or device.type == "mps" else [device]))


def _is_pinned(storage: Any) -> bool:
    # In some versions of torch, asking would start CUDA.
    in_use = rebuild.attribute("torch", "cuda").is_initialized()
    return bool(in_use and storage.device.type == CPU and rebuild.bytes_of(storage).is_pinned())
