"""Writes a kernel's variables, the smallest first, until a bound is reached.

One pickler writes them all, one after another, so they share what they shared. And the files may
end after any variable, which is how the largest are left out.
"""

import contextlib
import errno
import importlib.util
import os
import platform
import shutil
import sys
import time
import uuid
import warnings
from typing import IO, Any, Dict, List, Optional, Set, Tuple

from . import folder, imports, libraries, origins
from .clock import OutOfTime, time_limit
from .folder import open_private
from .memory import Block, Span
from .pickler import Pickler
from .process import Baseline
from .survey import NO_TIME, TOO_LARGE, Survey, TooLarge, Variable, explain

NO_ROOM = "there was no room for it on the disk"
_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SPARE_BYTES = 16 * 2**20  # of the disk, for the notebooks themselves
_SYNC_BYTES = 128 * 2**20  # so that little is left to write when the time is up
_WRITING_SHARE = 0.75  # of the time left


class _Files:
    """The file of pickles and the file of buffers, which together hold at most `most` bytes."""

    def __init__(self, objects: IO[bytes], buffers: IO[bytes], most: int) -> None:
        self._both = self._objects, self._buffers = objects, buffers
        self._room = most
        self._unsynced = 0

    def write(self, data: Any) -> None:
        self._reserve(memoryview(data).nbytes)
        self._objects.write(data)

    def write_block(self, block: Block) -> int:
        self._reserve(block.size)
        offset = self._buffers.tell()
        for piece in block.pieces():
            self._unsynced += self._buffers.write(piece)
            if self._unsynced >= _SYNC_BYTES:
                self._sync()
        return offset

    def sizes(self) -> List[int]:
        return [file.tell() for file in self._both]

    def end_at(self, sizes: List[int]) -> None:
        for file, size in zip(self._both, sizes):
            file.truncate(size)
        self._sync()

    def _sync(self) -> None:
        """Flushes both files. A network file system may report a full quota only now."""
        self._unsynced = 0
        for file in self._both:
            file.flush()
            os.fsync(file.fileno())

    def _reserve(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge


class _Writer(Pickler):
    def __init__(self, files: _Files, survey: Survey) -> None:
        super().__init__(files, survey.shell, survey.by_name)
        self._files, self._blocks = files, survey.blocks

    def find_block(self, span: Span) -> Block:
        return self._blocks.find(span) or Block(span)

    def store_block(self, block: Block) -> int:
        return self._files.write_block(block)


def save(survey: Survey, baseline: Baseline, path: str, most: int, until: float) -> bool:
    """Replaces what is in the folder `path`. Returns False if it kept an earlier, fuller save."""
    earlier = folder.read_json(os.path.join(path, folder.MANIFEST))
    if earlier and _free_space(path) < min(most, sum(survey.added_sizes())):
        _keep_only(path, [])
        earlier = None
    stem = uuid.uuid4().hex[:8]
    names = [f"{stem}.objects", f"{stem}.buffers"]
    paths = [os.path.join(path, name) for name in names]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            written, sizes = _write(survey, paths, most, until)
        if earlier and survey.out_of_time.intersection(earlier["variables"]):
            return False
        manifest = _make_manifest(survey, written, baseline)
        manifest["files"] = dict(zip(names, sizes))
        folder.write_json(os.path.join(path, folder.MANIFEST), manifest)
        earlier = manifest
        with contextlib.suppress(FileNotFoundError):
            os.remove(os.path.join(path, folder.CHANGED))
        return True
    finally:
        _keep_only(path, [folder.MANIFEST, folder.CHANGED, *earlier["files"]] if earlier else [])


def _write(
    survey: Survey, paths: List[str], most: int, until: float
) -> Tuple[List[Variable], List[int]]:
    """Returns what was written, and the files' sizes. The rest is added to `survey.left_out`."""
    while True:
        wanted = [each for each in survey.variables if each.name not in survey.left_out]
        written: List[Variable] = []
        try:
            return written, _write_once(survey, wanted, written, paths, most, until)
        except Exception as error:
            # The files, or the pickler's memory of what is in them, can no longer be trusted.
            is_full = isinstance(error, OSError) and error.errno in _SPACE_ERRORS
            if not wanted or (len(written) == len(wanted) and not is_full):
                raise
            if is_full:
                rest = wanted[min(len(written), len(wanted) - 1) :]
                survey.left_out.update({each.name: NO_ROOM for each in rest})
            else:
                survey.left_out[wanted[len(written)].name] = explain(error)


def _write_once(
    survey: Survey,
    wanted: List[Variable],
    written: List[Variable],
    paths: List[str],
    most: int,
    until: float,
) -> List[int]:
    """Writes as many of `wanted` as the bounds allow, and returns the files' sizes.

    It adds them to `written` even if it raises, so that the caller knows which one failed.
    """
    with open_private(paths[0], "wb") as objects, open_private(paths[1], "wb") as buffers:
        room = max(_free_space(paths[0]), 0)
        files = _Files(objects, buffers, min(most, room))
        writer = _Writer(files, survey)
        done: List[Tuple[Variable, List[int]]] = []
        why: Optional[str] = None
        try:
            with time_limit((until - time.time()) * _WRITING_SHARE):
                for each in wanted:
                    writer.dump(each.value)
                    done.append((each, files.sizes()))
        except TooLarge:
            why = NO_ROOM if room < most else TOO_LARGE
        except OutOfTime:
            why = NO_TIME
        finally:
            written += [each for each, _ in done]
            writer.close()
        if why:
            survey.left_out.update({each.name: why for each in wanted[len(done) :]})
        sizes = done[-1][1] if done else [0, 0]
        files.end_at(sizes)
        return sizes


def _make_manifest(survey: Survey, written: List[Variable], baseline: Baseline) -> Dict[str, Any]:
    needed: Set[str] = set().union(*(each.needs.modules for each in written))
    needed = {name for name in needed if name in sys.modules} - {"__main__"}
    imported = [*survey.modules.values(), *(module for module, _ in survey.from_imports.values())]
    packages = {name.partition(".")[0] for name in needed.union(imported)}
    sizes = dict(zip(survey.variables, survey.added_sizes()))
    return {
        "format": folder.FORMAT,
        "python": platform.python_version(),
        "bytecode": importlib.util.MAGIC_NUMBER.hex(),
        "versions": {name: imports.version_of(name) for name in packages - {"jupyterlab_gpu"}},
        "needed": sorted(needed),
        "imports": survey.imports,
        "modules": survey.modules,
        "taken": survey.from_imports,
        "changed_in_modules": survey.changed_in_modules,
        "origins": origins.read(),
        "shared": survey.shared,
        "names": survey.names,
        "variables": {
            each.name: {
                "devices": each.devices,
                "least_ram": 0 if each.devices else sizes[each],
                "reads": sorted(each.needs.globals.intersection(survey.names)),
                "remarks": sorted(each.needs.remarks),
            }
            for each in written
        },
        "left_out": survey.left_out,
        "process": baseline.changes(),
        "libraries": libraries.read_state() if survey.names else {},
    }


def _free_space(path: str) -> int:
    usage = shutil.disk_usage(path)
    if not usage.total:  # some file systems do not say
        return sys.maxsize
    return max(usage.free - _SPARE_BYTES, usage.free // 2)


def _keep_only(path: str, names: List[str]) -> None:
    """Removes the folder's other files, the manifest first, but never the server's own."""
    with contextlib.suppress(FileNotFoundError):  # the server has dropped the folder
        unwanted = set(os.listdir(path)).difference(names)
        for name in sorted(unwanted, key=lambda name: name != folder.MANIFEST):
            if not name.startswith(folder.NOTEBOOKS):
                os.remove(os.path.join(path, name))
