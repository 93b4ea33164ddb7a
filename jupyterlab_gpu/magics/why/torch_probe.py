"""Tries torch on the GPU for %gpuinfo --why.

It runs in a child process, where starting CUDA or crashing does no harm.
"""

import importlib
import importlib.util
from typing import Any, Dict

from ...gpu import child


def main() -> None:
    """Answers with what it learnt before any failure, and the `error`; with no torch, nothing."""
    facts: Dict[str, Any] = {}
    if importlib.util.find_spec("torch"):
        try:
            _try_torch(importlib.import_module("torch"), facts)
            facts["error"] = None
        except Exception as error:
            facts["error"] = str(error).strip().partition("\n")[0] or type(error).__name__
    child.answer(facts)


def _try_torch(torch: Any, facts: Dict[str, Any]) -> None:
    build = torch.version
    facts.update(version=torch.__version__, cuda=build.cuda, hip=getattr(build, "hip", None))
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    facts["cards"] = [(card.name, 10 * card.major + card.minor) for card in cards]
    facts["architectures"] = getattr(torch.cuda, "get_arch_list", list)()
    (torch.ones(1, device="cuda") + 1).item()
