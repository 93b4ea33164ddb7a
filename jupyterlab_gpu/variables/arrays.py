"""How numpy's arrays and torch's tensors are pickled. Neither library is imported for it."""

import mmap
import sys
from typing import Any, Callable, Dict, Set

from . import rebuild
from .memory import CPU, Block, Span
from .refusals import MAPPED, Refused

FindBlock = Callable[[Span], Block]
_TENSOR_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")
NO_GRAPH = "without the autograd graph"


def reduce_array(array: Any, find_block: FindBlock) -> Any:
    """Pickles an array as a block of memory, or as a view of one."""
    numpy, kind = sys.modules["numpy"], type(array)
    root = _root_of(array)
    if isinstance(root, mmap.mmap):
        raise Refused(MAPPED)
    if kind is not numpy.ndarray:
        is_masked = kind.__module__.startswith("numpy.ma")
        if not is_masked and kind.__reduce__ is not numpy.ndarray.__reduce__:
            return NotImplemented
        arguments = (numpy.ndarray.view(array, numpy.ndarray), kind)
        state = getattr(array, "__dict__", None) or None
        return rebuild.array_subclass, arguments, state, None, None, rebuild.update_dict
    if not array.nbytes:
        return array.__reduce__()
    if array.dtype.hasobject:
        made = _reduce_objects(array, root)
        return made if len(made) > 2 else _keep_read_only(made, array)

    first = start = end = _address_of(array)
    for length, stride in zip(array.shape, array.strides):
        start += min(0, (length - 1) * stride)
        end += max(0, (length - 1) * stride)
    is_owner = root is array and (array.flags.c_contiguous or array.flags.f_contiguous)
    holder = root if isinstance(root, numpy.ndarray) else (array,)
    block = find_block(Span(CPU, start, end + array.itemsize, holder, is_owner))
    view = (block, first - block.start, array.shape, array.strides, array.dtype)
    made = (rebuild.same, (block,)) if block.owner is array else (rebuild.array_view, view)
    return _keep_read_only(made, array)


def reduce_storage(storage: Any, find_block: FindBlock) -> Any:
    """Pickles a torch storage as a block of memory, or as a view of one."""
    if hasattr(storage, "_untyped_storage"):
        return rebuild.typed_storage, (storage._untyped_storage, storage.dtype)
    if getattr(storage, "filename", None):
        raise Refused(MAPPED)
    start, size = storage.data_ptr(), storage.nbytes()
    block = find_block(Span(str(storage.device), start, start + size, storage, True))
    if not size:  # all of these have the same address
        return rebuild.owning_storage, (0, 0, str(storage.device), False)
    if block.size == size and hasattr(block.owner, "data_ptr"):
        return rebuild.same, (block,)
    return rebuild.storage_view, (block, start - block.start, size)


def reduce_tensor(tensor: Any, remarks: Set[str]) -> Any:
    """Pickles a tensor as torch does, and adds what that drops: the gradient, and hooks."""
    if tensor.grad_fn is not None:
        # As a leaf, it would let backward() succeed and reach no parameter.
        remarks.add(NO_GRAPH)
        return rebuild.same, (tensor.detach(),)
    made = tensor.__reduce_ex__(5)
    state = {name: getattr(tensor, name) for name in _TENSOR_HOOKS if getattr(tensor, name, None)}
    if tensor.grad is not None:
        state["grad"] = tensor.grad
    if not state or len(made) > 2:
        return made
    return (*made, state, None, None, rebuild.set_attributes)


def reduce_optimizer(optimizer: Any) -> Any:
    """Pickles all of an optimizer's attributes.

    Its own __getstate__ drops hooks, a scheduler's wrapper, and all that a subclass adds.
    """
    if type(optimizer).__getstate__ is not sys.modules["torch"].optim.Optimizer.__getstate__:
        return NotImplemented
    state: Dict[str, Any] = dict(vars(optimizer))
    return object.__new__, (type(optimizer),), state, None, None, rebuild.fill_optimizer


def _reduce_objects(array: Any, root: Any) -> Any:
    """Pickles an array of Python objects by its items. A view of one is remade from the whole."""
    is_view = root is not array and type(root) is type(array) and root.dtype == array.dtype
    if not (is_view and array.dtype.kind == "O" and root.flags.forc):
        return array.__reduce__()
    at = (_address_of(array) - _address_of(root)) // array.itemsize
    return rebuild.object_view, (root, at, array.shape, array.strides)


def _keep_read_only(made: Any, array: Any) -> Any:
    return made if array.flags.writeable else (*made, True, None, None, rebuild.read_only)


def _address_of(array: Any) -> int:
    return int(array.ctypes.data)


def _root_of(array: Any) -> Any:
    """The object that owns an array's memory."""
    while True:
        below = array.obj if isinstance(array, memoryview) else None
        if hasattr(array, "__array_interface__"):
            below = getattr(array, "base", None)
        if below is None:
            return array
        array = below
