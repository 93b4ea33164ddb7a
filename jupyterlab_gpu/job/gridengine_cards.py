"""Reads which cards Grid Engine gave a job, and numbers them as CUDA will.

Forks with resource maps set SGE_HGR_<resource> to ids of the administrator's choosing. Elsewhere a
site's prolog may set SGE_GPU. Neither need set CUDA_VISIBLE_DEVICES.
"""

import glob
import os
import re
from typing import List, Mapping, Optional

_PROLOGS_VARIABLE = re.compile(r"SGE_(GPU|CUDA)S?(_(ID|DEVICE)S?)?", re.I)
_GPU_NAME = re.compile(
    r"gpu|cuda|nvidia|tesla|titan|quadro|[gr]tx|(^|_)(mig|g?[abhklmptv]\d{1,3}[a-z]*)($|_)", re.I
)
# Amounts are reported in the same way as ids.
_NOT_CARDS = re.compile(r"mem|ram|count|slot|core|^TASK_", re.I)
_UUID = re.compile(r"(GPU|MIG)-(GPU-)?[0-9a-f]{8}(-[-0-9a-f/]+)?")
_NUMBERED = re.compile(r"(?:[A-Za-z/][\w/-]*)?(?<!\d)(1?\d|0\d)")


def visible_devices(environ: Mapping[str, str], dev: str = "/dev") -> Optional[str]:
    """The value of CUDA_VISIBLE_DEVICES for the job's cards. None if nothing names them."""
    cards = _granted(environ)
    if cards and all(map(str.isdecimal, cards)):
        cards = _as_cuda_counts(cards, dev)
    return ",".join(cards) or None


def _granted(environ: Mapping[str, str]) -> List[str]:
    by_prolog: List[str] = []
    by_map: List[str] = []
    for name, value in sorted(environ.items()):
        resource = name.partition("SGE_HGR_")[2] if name.startswith("SGE_HGR_") else ""
        if _PROLOGS_VARIABLE.fullmatch(name):
            by_prolog += _cards(value)
        elif resource and not _NOT_CARDS.search(resource):
            is_gpu = _GPU_NAME.search(resource) or re.search("gpu|cuda|nvidia", value, re.I)
            by_map += _cards(value) if is_gpu else []
    # A shared card can be granted twice, and CUDA shows none if one repeats.
    cards = by_prolog or by_map
    return sorted(set(cards), key=cards.index)


def _cards(ids: str) -> List[str]:
    """Numbers or UUIDs, from the likes of `0,2` and `GPU0 GPU2`. Empty if any is something else."""
    cards = []
    for each in ids.replace(",", " ").split():
        numbered = _NUMBERED.fullmatch(each)
        if _UUID.fullmatch(each):
            cards.append(each)
        elif numbered:
            cards.append(str(int(numbered.group(1))))
        else:
            return []
    return cards


def _as_cuda_counts(numbers: List[str], dev: str) -> List[str]:
    """CUDA counts only the cards that it may open, and a site may close the others to a job."""
    paths = glob.glob(os.path.join(dev, "nvidia[0-9]*"))
    usable = [path.rpartition("nvidia")[2] for path in paths if os.access(path, os.R_OK | os.W_OK)]
    usable = sorted(filter(str.isdecimal, usable), key=int)
    if len(usable) == len(numbers):
        return [str(index) for index in range(len(usable))]
    if len(usable) < len(paths) and set(numbers) <= set(usable):
        return [str(usable.index(number)) for number in numbers]
    return numbers
