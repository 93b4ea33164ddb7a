"""The state inside libraries that decides a computation's result: random generators, precision.

What is read here is plain data, so that it can go in the manifest.
"""

import functools
import importlib
import operator
import random
import sys
from typing import Any, Dict, List

_TORCH_FLAGS = ("cudnn.enabled", "cudnn.benchmark", "cudnn.deterministic", "cudnn.allow_tf32")


def read_state() -> Dict[str, Any]:
    state: Dict[str, Any] = {"random": random.getstate()}
    if "numpy.random" in sys.modules:
        state["numpy"] = _plain(sys.modules["numpy.random"].get_state(legacy=False))
    if "torch" in sys.modules:
        state["torch"] = _read_torch(sys.modules["torch"])
    return state


def set_state(state: Dict[str, Any]) -> List[str]:
    """Restores what `read_state` gave. Returns a remark on each part that it could not set."""
    remarks = []
    # In this order, since each may draw from the next as it imports its modules.
    for name, setter in (("torch", _set_torch), ("numpy", _set_numpy), ("random", _set_random)):
        try:
            if name in state:
                setter(state[name])
        except Exception as error:
            remarks.append(f"The random state and settings of {name} did not come back: {error}")
    return remarks


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _set_random(state: List[Any]) -> None:
    random.setstate((state[0], tuple(state[1]), state[2]))


def _set_numpy(state: Dict[str, Any]) -> None:
    generators = importlib.import_module("numpy.random")
    if state["bit_generator"] != "MT19937":
        generators.set_bit_generator(getattr(generators, state["bit_generator"])())
    generators.set_state(state)


def _read_torch(torch: Any) -> Dict[str, Any]:
    readers = {
        "seed": torch.initial_seed,
        "cpu": lambda: bytes(torch.get_rng_state().tolist()).hex(),
        # Asking would start CUDA in a kernel that has not used it.
        "cuda": lambda: [
            bytes(each.tolist()).hex()
            for each in (torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else [])
        ],
        "dtype": lambda: str(torch.get_default_dtype()).rpartition(".")[2],
        "device": lambda: str(torch.get_default_device()),
        "grad": torch.is_grad_enabled,
        "deterministic": lambda: [
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        ],
        "precision": lambda: torch.get_float32_matmul_precision(),
    }
    for flag in _TORCH_FLAGS:
        readers[flag] = functools.partial(operator.attrgetter(flag), torch.backends)
    state = {}
    for name, read in readers.items():
        try:
            state[name] = read()
        except (AttributeError, RuntimeError):  # another version of torch, or a GPU that has failed
            continue
    return state


def _set_torch(state: Dict[str, Any]) -> None:
    torch: Any = importlib.import_module("torch")

    def as_tensor(text: str) -> Any:
        return torch.tensor(list(bytes.fromhex(text)), dtype=torch.uint8, device="cpu")

    torch.manual_seed(state["seed"])  # for a GPU that was seeded, and has not been used yet
    torch.set_rng_state(as_tensor(state["cpu"]))
    cards = state.get("cuda", [])
    if cards and torch.cuda.is_available():
        torch.cuda.init()  # or else the seed above would be applied after these states
        for index, text in enumerate(cards[: torch.cuda.device_count()]):
            torch.cuda.set_rng_state(as_tensor(text), index)
    torch.set_default_dtype(getattr(torch, state["dtype"]))
    torch.set_grad_enabled(state["grad"])
    now = _read_torch(torch)
    changed = {name: value for name, value in state.items() if now.get(name) != value}
    if "deterministic" in changed:
        is_on, only_warns = changed["deterministic"]
        torch.use_deterministic_algorithms(is_on, warn_only=only_warns)
    if "precision" in changed:
        torch.set_float32_matmul_precision(changed["precision"])
    for flag in set(changed).intersection(_TORCH_FLAGS):
        backend, name = flag.split(".")
        setattr(getattr(torch.backends, backend), name, changed[flag])
    if "device" in changed:
        torch.set_default_device(changed["device"])
