"""Which NVIDIA cards can run code that was compiled for sm_80, compute_90 and the like.

A card's capability is written as those are: 86 for 8.6.
"""

import re
from typing import List, NamedTuple

# Machine code for the Jetsons' GPUs runs on no other, nor another's on them.
_JETSONS = (32, 53, 62, 72, 87, 110)
_RENAMED = {101: 110}  # by CUDA 13


class _Target(NamedTuple):
    is_ptx: bool
    capability: int
    suffix: str


def lacks_code_for(capability: int, built: List[str]) -> bool:
    """Whether a build that lists its targets has none that runs on the card."""
    targets, card = _parse(built), _RENAMED.get(capability, capability)
    return bool(targets) and not any(_runs_on(card, target) for target in targets)


def advice(capability: int, built: List[str]) -> str:
    """What to install for a card that `lacks_code_for`."""
    if _RENAMED.get(capability, capability) in _JETSONS:
        return "A Jetson needs a build for its JetPack, such as NVIDIA's own."
    if any(target.capability < capability for target in _parse(built)):
        return "Install a newer torch, built for a newer CUDA."
    if capability < 50:
        return (
            "PyTorch's wheels dropped this card around 1.3: use the site's module, or another GPU."
        )
    if capability < 75:
        return "Install a build for CUDA 12.6 or older, such as cu126."
    return f"Install a build that includes sm_{capability}."


def _parse(built: List[str]) -> List[_Target]:
    found = re.findall(r"(sm|compute)_(\d+)([af]?)", " ".join(built))
    return [
        _Target(kind == "compute", _RENAMED.get(int(number), int(number)), suffix)
        for kind, number, suffix in found
    ]


def _runs_on(card: int, target: _Target) -> bool:
    if target.capability == card:
        return True
    if target.capability > card or target.suffix == "a":  # for that very architecture
        return False
    if target.is_ptx and not target.suffix:  # the driver compiles it for anything newer
        return True
    # Machine code, and PTX for a family ("f"), run within their major version.
    is_jetson = card in _JETSONS or target.capability in _JETSONS
    return target.capability // 10 == card // 10 and not is_jetson
