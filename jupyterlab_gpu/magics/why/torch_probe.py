"""Tries torch on the GPU for %gpuinfo --why, in a child process."""

from typing import Any

from . import trial


def main() -> None:
    trial.run("torch", _try_torch)


def _try_torch(torch: Any, facts: trial.Trial) -> None:
    build = torch.version
    facts.update(version=torch.__version__, cuda=build.cuda, hip=getattr(build, "hip", None))
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    facts["cards"] = [(card.name, 10 * card.major + card.minor) for card in cards]
    facts["architectures"] = getattr(torch.cuda, "get_arch_list", list)()
    (torch.ones(1, device="cuda") + 1).item()
