"""Tries torch, or else JAX, on an AMD GPU for %gpuinfo --why. It runs in a child process."""

import importlib
import importlib.util
from typing import Any

from ...gpu import child
from .trial import Trial, summary

CRASHED = "it crashed"


def main() -> None:
    """Answers with the `framework`, what it learnt, and any `error`; with no framework, {}."""
    facts: Trial = {}
    for name, attempt in (("torch", _try_torch), ("jax", _try_jax)):
        if not facts and importlib.util.find_spec(name):
            facts.update(framework=name, error=None)
            try:
                _answer_in_case_of_a_crash(facts)
                module = importlib.import_module(name)
                facts["version"] = str(module.__version__)
                attempt(module, facts)
            except Exception as error:
                facts["error"] = summary(error)
    child.answer(facts)


def _try_torch(torch: Any, facts: Trial) -> None:
    hip, cuda = getattr(torch.version, "hip", None), torch.version.cuda
    facts["build"] = "ROCm" if hip else "CUDA" if cuda else "CPU"
    _answer_in_case_of_a_crash(facts)
    if hip:
        cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        facts["cards"] = [(card.name, getattr(card, "gcnArchName", "")) for card in cards]
        facts["architectures"] = torch.cuda.get_arch_list()
        _answer_in_case_of_a_crash(facts)
        (torch.ones(1, device="cuda") + 1).item()


def _try_jax(jax: Any, facts: Trial) -> None:
    _answer_in_case_of_a_crash(facts)
    facts["backend"] = jax.default_backend()
    (jax.numpy.ones(1) + 1).block_until_ready()


def _answer_in_case_of_a_crash(facts: Trial) -> None:
    """Sends what is known so far. The last answer is the one read.

    HIP can kill a process that has no code for the card.
    """
    child.answer(dict(facts, error=CRASHED))
