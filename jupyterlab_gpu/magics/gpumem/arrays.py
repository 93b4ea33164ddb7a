"""Reads where a tensor or an array of torch, JAX or CuPy keeps its data. It imports none of them.

Everything is read through the frameworks' base classes, so a subclass's overrides never run.
"""

import contextlib
import enum
import functools
import sys
import threading
import traceback
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional, Union

from .classes import compiled_fields, field, inherits, loaded, name_of

CPU = "cpu"
_SPARSE_PARTS = (
    "_indices",
    "_values",
    "values",
    "crow_indices",
    "col_indices",
    "ccol_indices",
    "row_indices",
)


class Block(NamedTuple):
    """A range of memory. A view has the whole of its storage's, as it keeps all of that alive."""

    device: str  # as torch would name it
    address: int
    size: int


class Route(enum.IntEnum):
    """How a block is reached from a variable, the most direct first."""

    DIRECT = 0
    GRADIENT = 1
    GRAPH = 2


class Link(NamedTuple):
    """A reference that a framework keeps in C++, where Python's collector does not see it."""

    route: Route
    target: Any


Parts = Iterator[Union[Block, Link]]
Reader = Callable[[Any], Parts]


def reader_for(cls: type) -> Optional[Reader]:
    """What reads the instances of a class, or None if they are nothing to any framework."""
    for module, name, reader in (
        ("torch", "Tensor", _read_tensor),
        ("torch._C", "StorageBase", _read_storage),
        ("jax._src.array", "ArrayImpl", _read_jax_array),
        ("cupy", "ndarray", _read_cupy_array),
        ("cupy.cuda.memory", "MemoryPointer", _read_cupy_pointer),
    ):
        if inherits(cls, loaded(module, name)):
            return reader
    # autograd's nodes have no base class in common.
    fields = compiled_fields(cls)
    return functools.partial(_read_node, fields) if "next_functions" in fields else None


@contextlib.contextmanager
def without_overrides() -> Iterator[None]:
    """Turns off __torch_function__ and __torch_dispatch__, of subclasses and of active modes."""
    with contextlib.ExitStack() as stack:
        names = ("DisableTorchFunction", "_DisableTorchDispatch")
        guards = [guard() for guard in (loaded("torch._C", name) for name in names) if guard]
        for guard in guards:
            if hasattr(guard, "__enter__"):  # an older one acts for as long as it exists
                stack.enter_context(guard)
        yield


def describe(value: Any) -> str:
    """Its class's name, or for a framework's own array its type and shape."""
    for module, name, label in (
        ("torch", "Tensor", "tensor"),
        ("jax._src.array", "ArrayImpl", "JAX array"),
        ("cupy", "ndarray", "CuPy array"),
    ):
        if type(value) is loaded(module, name):
            with contextlib.suppress(RuntimeError):  # a nested tensor has no shape
                return f"{str(value.dtype).rpartition('.')[2]} {label} {list(value.shape)}"
    return name_of(type(value))


def _read_tensor(tensor: Any) -> Parts:
    """A tensor's storage, and its links to its autograd graph and its gradient."""
    base = loaded("torch", "Tensor").__base__
    # A view is followed to its base. Asking for its own node could make autograd replay the view.
    viewed = field(base, "_base", tensor)
    is_tracked_view = viewed is not None and field(base, "requires_grad", viewed)
    node = None if is_tracked_view else field(base, "grad_fn", tensor)
    yield Link(Route.GRAPH, viewed if is_tracked_view else node)
    # torch warns of reading the gradient of any other.
    if (node is None and not is_tracked_view) or field(base, "retains_grad", tensor):
        yield Link(Route.GRADIENT, field(base, "grad", tensor))
    try:
        storage = (getattr(base, "untyped_storage", None) or base.storage)(tensor)
    except RuntimeError:
        yield from _read_sparse(base, tensor)
    else:
        yield from _read_storage(storage)


def _read_sparse(base: Any, tensor: Any) -> Parts:
    parts = []
    for name in _SPARSE_PARTS:  # each layout has some, and refuses the others
        with contextlib.suppress(RuntimeError), loaded("torch", "no_grad")():
            parts.append(getattr(base, name)(tensor))
    return (Link(Route.DIRECT, part) for part in parts)


def _read_storage(storage: Any) -> Parts:
    """A storage's block.

    It raises for that of a subclass which only wraps other tensors. Those are among its attributes.
    """
    base = loaded("torch._C", "StorageBase") or type(storage)
    device = str(field(base, "device", storage))
    if device != "meta":
        yield Block(
            device, base.data_ptr(storage), base.__len__(storage) * base.element_size(storage)
        )


def _read_node(fields: Dict[str, Any], node: Any) -> Parts:
    """The nodes before this one, and the tensors that it has saved for the backward pass."""
    if _is_backward_running():
        return
    for earlier, _ in fields["next_functions"].__get__(node):
        yield Link(Route.GRAPH, earlier)
    if "variable" in fields:
        yield Link(Route.GRAPH, fields["variable"].__get__(node))
    # The attributes without `_raw` would run unpack hooks, and so recompute a checkpoint.
    for name in [name for name in fields if name.startswith("_raw_saved_")]:
        saved = fields[name].__get__(node)
        for each in saved if type(saved) is tuple else (saved,):
            yield Link(Route.GRAPH, getattr(each, "data", None))


def _is_backward_running() -> bool:
    """Whether a thread is in a backward pass, which frees saved tensors without Python's lock."""
    code = getattr(loaded("torch.autograd.graph", "_engine_run_backward"), "__code__", None)
    frames = sys._current_frames()
    del frames[threading.get_ident()]  # or this frame would refer to itself, and outlive the call
    stacks = map(traceback.walk_stack, frames.values())
    return any(frame.f_code is code for stack in stacks for frame, _ in stack)


def _read_jax_array(array: Any) -> Parts:
    for shard in () if array.is_deleted() else array._arrays:
        (device,) = shard.sharding.device_set
        if device.platform == CPU or "host" in (getattr(shard.sharding, "memory_kind", "") or ""):
            name = CPU
        else:
            kind = "cuda" if device.platform == "gpu" else device.platform
            name = f"{kind}:{getattr(device, 'local_hardware_id', device.id)}"
        yield Block(name, shard.unsafe_buffer_pointer(), shard.on_device_size_in_bytes())


def _read_cupy_array(array: Any) -> Parts:
    return _read_cupy_pointer(field(loaded("cupy", "ndarray"), "data", array))


def _read_cupy_pointer(pointer: Any) -> Parts:
    memory = field(loaded("cupy.cuda.memory", "MemoryPointer"), "mem", pointer)
    base = loaded("cupy.cuda.memory", "BaseMemory")
    device, address, size = (field(base, name, memory) for name in ("device_id", "ptr", "size"))
    yield Block(f"cuda:{device}", address, size)
