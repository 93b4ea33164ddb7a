"""The functions that saved variables call as they are loaded.

Their names and arguments are part of the saved format, whose number is in folder.py.
"""

import contextlib
import ctypes
import functools
import importlib
import linecache
import logging
import marshal
import types
from typing import IO, Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

from .cloud import cloudpickle

#: Memory is copied in pieces of this size, between which an interrupt or an alarm is seen.
PIECE = 16 * 2**20
ALIGNMENT = 64


class _Load:
    """What the load that is under way provides."""

    def __init__(self, shell: Any, buffers: IO[bytes], missing_devices: Set[str]) -> None:
        self.shell = shell
        self.buffers = buffers
        self.missing_devices = missing_devices
        self.last_steps: List[Callable[[], object]] = []


_load: Any = None


@contextlib.contextmanager
def loading(shell: Any, buffers_path: str, missing_devices: Set[str]) -> Iterator[None]:
    """Gives this module's functions what they need while variables are unpickled."""
    global _load
    try:
        with open(buffers_path, "rb") as buffers:
            _load = _Load(shell, buffers, missing_devices)
            yield
        for step in _load.last_steps:
            step()
    finally:
        _load = None


def memory_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


def same(value: Any) -> Any:
    return value


def shell() -> Any:
    return _load.shell


def attribute(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def set_attributes(target: Any, attributes: Dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def update_dict(target: Any, attributes: Dict[str, Any]) -> None:
    vars(target).update(attributes)


def logger(name: Optional[str], level: int) -> logging.Logger:
    found = logging.getLogger(name)
    _load.last_steps.append(functools.partial(found.setLevel, level))
    return found


# Code


def code(marshalled: bytes, lines: Optional[List[str]]) -> Any:
    """A code object, with its cell's text for tracebacks and for compilers that read source."""
    made = marshal.loads(marshalled)
    if lines:
        entry = (sum(map(len, lines)), None, lines, made.co_filename)
        linecache.cache.setdefault(made.co_filename, entry)
    return made


def function(body: types.CodeType, module: Optional[str], closure: Any) -> Any:
    """A function whose globals are a module's live ones, or with None the notebook's."""
    scope = vars(importlib.import_module(module)) if module else _load.shell.user_global_ns
    return types.FunctionType(body, scope, None, None, closure)


def cell() -> Any:
    return types.CellType()


def fill_class(made: type, state: Tuple[Dict[str, Any], Any]) -> None:
    """Sets a class's attributes.

    It holds __init_subclass__ back, since that has already run for each subclass that was saved.
    """
    held = state[0].pop("__init_subclass__", None)
    cloudpickle._class_setstate(made, state)
    if held:
        _load.last_steps.append(functools.partial(setattr, made, "__init_subclass__", held))


def cached_function(wrapped: Any, parameters: Dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(wrapped)


def exception(kind: Any, arguments: Tuple[Any, ...]) -> Any:
    """An exception, made without __init__, whose parameters are often not its `args`."""
    made = kind.__new__(kind)
    made.args = arguments
    return made


# Memory. A block is a numpy array or a torch storage, of which others are views.


def _read_into(address: int, offset: int, size: int) -> None:
    _load.buffers.seek(offset)
    for at in range(0, size, PIECE):
        piece = memory_at(address + at, min(PIECE, size - at))
        if _load.buffers.readinto(piece) != len(piece):
            raise EOFError("the saved file is cut short")


def owning_array(offset: int, shape: Tuple[int, ...], dtype: Any, order: str) -> Any:
    made = importlib.import_module("numpy").empty(shape, dtype, order)
    _read_into(made.ctypes.data, offset, made.nbytes)
    return made


def plain_block(offset: int, size: int, misalignment: int) -> Any:
    """An array of bytes, aligned as it was: the order of a vectorised sum can depend on that."""
    spare = importlib.import_module("numpy").empty(size + ALIGNMENT, "uint8")
    skip = (misalignment - spare.ctypes.data) % ALIGNMENT
    _read_into(spare.ctypes.data + skip, offset, size)
    return spare[skip : skip + size]


def owning_storage(offset: int, size: int, device: str, is_pinned: bool) -> Any:
    torch: Any = importlib.import_module("torch")
    if device in _load.missing_devices:  # only so that the load can go on: no variable gets this
        return torch.empty(size, dtype=torch.uint8, device="cpu").untyped_storage()
    pin = is_pinned and torch.cuda.is_available()
    made = torch.empty(size, dtype=torch.uint8, device=device, pin_memory=pin)
    if device == "cpu":
        _read_into(made.data_ptr(), offset, size)
    else:
        piece = torch.empty(min(PIECE, size), dtype=torch.uint8, device="cpu")
        for at in range(0, size, PIECE):
            length = min(PIECE, size - at)
            _read_into(piece.data_ptr(), offset + at, length)
            made[at : at + length].copy_(piece[:length])
    return made.untyped_storage()


def _as_buffer(block: Any) -> Any:
    if hasattr(block, "__array_interface__"):
        return block
    return bytes_of(block).numpy()


def bytes_of(storage: Any) -> Any:
    torch: Any = importlib.import_module("torch")
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def array_view(block: Any, at: int, shape: Any, strides: Any, dtype: Any) -> Any:
    numpy = importlib.import_module("numpy")
    return numpy.ndarray(shape, dtype, _as_buffer(block), at, strides)


def object_view(whole: Any, at: int, shape: Any, strides: Any) -> Any:
    tricks = importlib.import_module("numpy.lib.stride_tricks")
    return tricks.as_strided(whole.ravel("K")[at:], shape, strides)


def array_subclass(plain: Any, kind: type) -> Any:
    return plain.view(kind)


def read_only(array: Any, _: object) -> None:
    if array.base is None:  # its views may be writeable, and are yet to be made
        _load.last_steps.append(functools.partial(array.setflags, write=False))
    else:
        array.setflags(write=False)


def storage_view(block: Any, at: int, size: int) -> Any:
    part = importlib.import_module("numpy").ndarray(size, "uint8", _as_buffer(block), at)
    return importlib.import_module("torch").from_numpy(part).untyped_storage()


def typed_storage(storage: Any, dtype: Any) -> Any:
    torch = importlib.import_module("torch")
    return torch.storage.TypedStorage(wrap_storage=storage, dtype=dtype, _internal=True)


def fill_optimizer(optimizer: Any, state: Dict[str, Any]) -> None:
    vars(optimizer).update(state)
    # Those of subclasses are for old checkpoints, and read states that may still be loading.
    importlib.import_module("torch").optim.Optimizer.__setstate__(optimizer, state)
