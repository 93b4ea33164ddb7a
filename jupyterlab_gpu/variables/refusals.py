"""What is never saved, because a copy would not be the same thing, or would act on the world."""

import gc
import io
import types
from typing import Any, Optional

MAPPED = "a memory-mapped file"
CLEANS_UP = "an object that cleans something up when it is deleted"

#: By a class's top-level package and name, so that nothing is imported. Subclasses count.
_KINDS = {
    "builtins.generator": "a generator",
    "builtins.async_generator": "a generator",
    "builtins.coroutine": "a coroutine",
    "builtins.frame": "a traceback",
    "builtins.traceback": "a traceback",
    "builtins.memoryview": "a memoryview",
    "_thread.lock": "a lock",
    "_thread.RLock": "a lock",
    "threading.Thread": "a thread",
    "_socket.socket": "a network connection",
    "sqlite3.Connection": "a database connection",
    "sqlite3.Cursor": "a database connection",
    "subprocess.Popen": "a process",
    "concurrent.Executor": "a pool of workers",
    "multiprocessing.Pool": "a pool of workers",
    "multiprocessing.BaseProcess": "a process",
    "multiprocessing.BaseProxy": "a link to another process",
    "multiprocessing._ConnectionBase": "a link to another process",
    "multiprocessing.SharedMemory": "shared memory",
    "tempfile.TemporaryDirectory": "a temporary folder",
    "tempfile._TemporaryFileWrapper": "a temporary file",
    "weakref.finalize": CLEANS_UP,
    "argparse.ArgumentParser": "an argument parser",  # it compares its strings by identity
    "logging.Handler": "a log handler",
    "mmap.mmap": MAPPED,
    "h5py.HLObject": "an open file",
    "torch.SummaryWriter": "a TensorBoard writer",
    "tensorboardX.SummaryWriter": "a TensorBoard writer",
    "wandb.Run": "a Weights & Biases run",
    "tqdm.tqdm": "a progress bar",
    "ipywidgets.Widget": "a widget",
    "comm.BaseComm": "a widget",
    "IPython.DisplayHandle": "a handle on a cell's output",
    "IPython.ExitAutocall": "the kernel's own state",
    "matplotlib.Figure": "a figure",
}
#: Objects often drop these as they are pickled, and that does no harm.
_HARMLESS = ("a lock", "a generator", "a memoryview", "a traceback", "a progress bar")
_NOT_OWNED = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_SEARCH_DEPTH, _SEARCH_WIDTH = 4, 200


class Refused(Exception):
    """An object cannot be saved. The text names its kind, as in "an open file"."""

    culprit_id: Optional[int] = None  # that object's, which the pickler fills in


def refused_kind(kind: type) -> Optional[str]:
    """What to call this class's instances if they are never saved, or else None."""
    if issubclass(kind, io.IOBase) and not issubclass(kind, (io.StringIO, io.BytesIO)):
        return "a file"
    names = (f"{package_of(base)}.{base.__name__}" for base in kind.__mro__)
    return next((_KINDS[name] for name in names if name in _KINDS), None)


def describe(value: Any, kind: str) -> str:
    """The text of `refused_kind`, which for a file then says whether it is open."""
    if kind != "a file":
        return kind
    try:
        return "a closed file" if value.closed else "an open file"
    except ValueError:  # detached from its buffer
        return kind


def hidden_resource(value: Any) -> Optional[str]:
    """A file or the like that an object holds, though its own pickling code may leave it out.

    Such an object opens it again, either as it is loaded or when it is next used.
    """
    level = [value]
    for _ in range(_SEARCH_DEPTH):
        level = gc.get_referents(*level)[:_SEARCH_WIDTH]
        level = [each for each in level if not _is_shared(each)]
        for each in level:
            kind = refused_kind(type(each))
            if kind and kind not in _HARMLESS and describe(each, kind) != "a closed file":
                return describe(each, kind)
    return None


def package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _is_shared(value: Any) -> bool:
    kind = type(value)
    return issubclass(kind, _NOT_OWNED) or package_of(kind) in ("logging", "ipykernel")
