"""Chooses among the GPUs of a server with no scheduler, by how busy each is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import Failure
from ...units import format_size
from ..gpu_pools import GpuPool, merge_pools
from ..resources import Gpus

# A display server holds about this much of a card that nobody computes on.
_TRIFLING_BYTES = 512 * 2**20
_TRIFLING_PERCENT = 5


@dataclass(frozen=True)
class Card:
    """One GPU or MIG slice, and how busy it was when it was read."""

    device: str  # as --devices names it
    name: str
    memory_used: int
    utilization: int
    has_users: bool
    in_session: bool  # given to another of this user's sessions, which may not have touched it yet
    fault: str | None

    @classmethod
    def of(cls, gpu: dict[str, Any], in_sessions: Collection[str]) -> "Card":
        """Reads a GPU of the status JSON. `in_sessions` are the devices of the user's sessions."""
        device = str(
            gpu["uuid"] if gpu["mig_profile"] or gpu["smi_index"] is None else gpu["smi_index"]
        )
        name = gpu["mig_profile"] or gpu["name"] or "gpu"
        in_session = device in in_sessions or gpu["uuid"] in in_sessions
        return cls(
            device,
            name,
            memory_used=gpu["memory_used"] or 0,
            utilization=gpu["utilization"] or 0,
            has_users=bool(gpu["holders"]),
            in_session=in_session,
            fault=gpu["fault"],
        )

    @property
    def is_busy(self) -> bool:
        loaded = self.memory_used > _TRIFLING_BYTES or self.utilization > _TRIFLING_PERCENT
        return loaded or self.has_users

    @property
    def warning(self) -> str | None:
        if self.fault:
            return self.fault
        if self.is_busy:
            held = format_size(self.memory_used // 2**20)
            use = f"is in use: {self.utilization}% busy, with {held} of its memory held"
        else:
            use = "belongs to another of your sessions too" if self.in_session else ""
        return f"GPU {self.device} ({self.name}) {use}." if use else None


def idlest(cards: Sequence[Card], wanted: Gpus) -> list[Card]:
    """The least busy of those that fit, in their own order. A faulty one is the last resort."""
    fitting = [card for card in cards if (wanted.kind or "").lower() in card.name.lower()]
    if len(fitting) < wanted.number:
        raise Failure(
            f"This machine cannot give --gpus {wanted}.",
            evidence="\n".join(f"{card.device}  {card.name}" for card in cards),
            advice="Ask for what it has, or name the cards with --devices.",
        )
    fitting.sort(key=lambda c: (c.is_busy, c.in_session, c.utilization, c.memory_used // 2**28))
    fitting.sort(key=lambda card: bool(card.fault))
    return [card for card in cards if card in fitting[: wanted.number]]


def as_pools(cards: Sequence[Card]) -> list[GpuPool]:
    names = {card.name for card in cards}
    return merge_pools(
        GpuPool(
            card.name,
            place=None,
            free=int(not card.warning),
            total=1,
            per_node=sum(other.name == card.name for other in cards),
            time_limit=None,
            settings=(("gpus", f"{short_name(card.name)}:1" if len(names) > 1 else "1"),),
        )
        for card in cards
    )


def short_name(name: str) -> str:
    """The model's number: A6000, of NVIDIA RTX A6000."""
    words = name.replace("(", " ").replace(")", " ").split() or ["gpu"]
    return next((word for word in words if any(map(str.isdigit, word))), words[-1])
