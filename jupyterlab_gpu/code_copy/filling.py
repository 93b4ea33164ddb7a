"""Fills a copy: with the project's files at submission, and with the rest as its job starts."""

import contextlib
import glob
import itertools
import os
import shutil
import stat
from typing import Callable, Container, Dict, Iterable, List, Optional, Set, Tuple, TypeVar

from . import layout
from .layout import Copy, Origin, Pair, Stamp, listing, stamp, stamp_at

# A link would share whatever is written in place, as Jupyter and torch.save write. So a file is
# copied if it is small, and a larger one while there are bytes to spare.
_SMALL = 2**20
_SPARE_AT_SUBMISSION, _SPARE_AT_START = 32 * 2**20, 512 * 2**20
_CODE = (".py", ".ipynb")
_SCRIPTS = (".py", ".sh")
_FEW_ENTRIES = 1000
_THREADS, _BATCH = 8, 250

T = TypeVar("T")


def make(copy: Copy, sessions: str, files: List[str], folders: List[str]) -> None:
    """`files` and `folders` are from the project's root. The copy appears whole or not at all."""
    if os.path.isdir(copy.place):  # the call has been sent again
        return
    jobs = os.path.dirname(copy.place)
    os.makedirs(jobs, exist_ok=True)
    with open(f"{copy.project}/{layout.OWN}/.gitignore", "w") as file:
        file.write("*\n")
    draft = Copy(f"{jobs}/.draft-{os.urandom(4).hex()}")
    os.mkdir(draft.place, 0o700)  # as its folders do not have their originals' permissions
    try:
        os.makedirs(draft.note(layout.RETURNED))
        origin = _fill(draft, sessions, files, folders)
        layout.write_json(draft.note(layout.ORIGIN), origin)
        if not os.path.isdir(copy.place):  # the first call may only just have finished
            os.rename(draft.place, copy.place)
    finally:
        shutil.rmtree(draft.place, ignore_errors=True)


def _fill(copy: Copy, sessions: str, files: List[str], folders: List[str]) -> Origin:
    paths = [f"{copy.top}/{path}" for path in files]
    named = [f"{copy.top}/{folder}/" for folder in folders if folder]
    made = sorted({copy.top, *_folders_above([*paths, *named])})
    for folder in made:
        os.mkdir(copy.inside(folder))
    ours = {*paths, *made}
    beside = (path for folder in made for path in _paths_in(copy, folder) if path not in ours)
    others = {path: stamp_at(copy.outside(path)) for path in beside}
    written_there = [path for path in others if path.endswith(_SCRIPTS) and others[path]]
    entries = _add_files(copy, paths, _SPARE_AT_SUBMISSION)
    entries.update(_add_files(copy, written_there, _SPARE_AT_SUBMISSION, must_copy=False))
    return Origin(sessions, made, entries, others)


def complete(copy: Copy, shared: Container[str]) -> None:
    """Adds what the cluster alone has by now, such as data and earlier jobs' results.

    `shared` are files that must be the real ones, as the scheduler is writing to them.
    """
    if os.path.exists(copy.note(layout.ADDED)):
        return
    origin, later = copy.read_origin(), _pushed_later(copy)
    left_out, later_folders = {*origin.entries, *origin.folders, *later}, _folders_above(later)
    folders, links = list(origin.folders), _paths_in(copy, "")
    files = _overtaken(copy, origin)
    for path in files:
        with contextlib.suppress(FileNotFoundError):  # an earlier start was cut short
            os.unlink(copy.inside(path))
    for folder in folders:
        for path in _paths_in(copy, folder):
            real = copy.outside(path)
            if path in left_out:
                continue
            if stamp_at(real) != []:
                (links if real in shared else files).append(path)
            # A new one is another job's results, which this one must not write over.
            elif path in later_folders or (path not in origin.others and _has_few_entries(real)):
                os.makedirs(copy.inside(path), exist_ok=True)
                folders.append(path)
            else:
                links.append(path)
    entries = _add_files(copy, files, _SPARE_AT_START, must_copy=False)
    entries.update((path, _point_to(copy, path)) for path in links if path != copy.top)
    layout.write_json(copy.note(layout.ADDED), entries)


def _overtaken(copy: Copy, origin: Origin) -> List[str]:
    """The project's files that other jobs have written since, such as a checkpoint once pulled."""
    written: List[Tuple[str, Optional[Stamp]]] = []
    for note in glob.glob(f"{glob.escape(copy.note(layout.RETURNED))}/*"):
        written += [] if note.endswith(".part") else layout.read_json(note).items()
    for other in copy.others():  # which are running, or were killed
        shown = other.note(layout.SHOWN)
        for folder, _, names in os.walk(shown):
            places = (f"{folder}/{name}" for name in names)
            written += [(place[len(shown) + 1 :], stamp_at(place)) for place in places]
    return sorted(
        {
            path
            for path, left in written
            if path in origin.entries
            and not path.endswith((*_CODE, *_SCRIPTS))
            and left not in (None, origin.entries[path][1])
            and left == stamp_at(copy.outside(path))
        }
    )


def _add_files(copy: Copy, paths: List[str], spare: int, must_copy: bool = True) -> Dict[str, Pair]:
    """Copies the files in. Without `must_copy`, one that fails, as on a full disk, gets a link."""
    found = _for_each(paths, lambda path: os.lstat(copy.outside(path)))
    linked = _too_large(found, spare)

    def add(path: str) -> Pair:
        try:
            return _add_file(copy, path, found[path], path in linked, must_copy)
        except OSError:
            if must_copy:
                raise
            return _point_to(copy, path)

    return _for_each(list(found), add)


def _too_large(found: Dict[str, os.stat_result], spare: int) -> Set[str]:
    large = [path for path, status in found.items() if status.st_size > _SMALL]
    too_large = set()
    for path in sorted(large, key=lambda path: -found[path].st_mtime):
        if found[path].st_size <= spare:
            spare -= found[path].st_size
        elif not path.endswith(_CODE):
            too_large.add(path)
    return too_large


def _for_each(paths: List[str], work: Callable[[str], T]) -> Dict[str, T]:
    """Maps `work` in threads, as each step waits for a file server. Missing files drop out."""
    from concurrent.futures import ThreadPoolExecutor  # slow, and other jobs have no use for it

    done = {}

    def do_batch(start: int) -> None:
        for path in paths[start : start + _BATCH]:
            with contextlib.suppress(FileNotFoundError):
                done[path] = work(path)

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(do_batch, range(0, len(paths), _BATCH)))
    return done


def _add_file(
    copy: Copy, path: str, status: os.stat_result, as_link: bool, must_copy: bool
) -> Pair:
    real, inside = copy.outside(path), copy.inside(path)
    if stat.S_ISLNK(status.st_mode):
        target = os.readlink(real)
        reached = os.path.normpath(os.path.join(os.path.dirname(path), target))
        leads_out = reached.partition("/")[0] != copy.top
        os.symlink(os.path.join(os.path.dirname(real), target) if leads_out else target, inside)
    elif not stat.S_ISREG(status.st_mode):
        return _point_to(copy, path)
    elif not (as_link and _try_link(real, inside, must_copy)):
        return [_copy_file(real, inside, status), stamp(status)]
    return [stamp_at(inside), stamp(status)]


def _try_link(real: str, inside: str, may_copy: bool) -> bool:
    try:
        os.link(real, inside)
    except OSError:  # some file systems have no links between folders
        if not may_copy:
            raise
        return False
    return True


def _copy_file(real: str, inside: str, status: os.stat_result) -> Stamp:
    """As shutil.copy2, with half of its calls to the file server."""
    with open(real, "rb", buffering=0) as source, open(inside, "xb") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.chmod(target.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(target.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        return stamp(os.fstat(target.fileno()))


def _point_to(copy: Copy, path: str) -> Pair:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(copy.inside(path))
    os.symlink(copy.outside(path), copy.inside(path))
    return [stamp_at(copy.inside(path)), None]


def _paths_in(copy: Copy, folder: str) -> List[str]:
    try:
        return [os.path.join(folder, entry.name) for entry in listing(copy.outside(folder))]
    except OSError:  # a push has removed it; or it is a parent that may not be listed
        return []


def _folders_above(paths: Iterable[str]) -> Set[str]:
    folders: Set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def _pushed_later(copy: Copy) -> List[str]:
    with contextlib.suppress(FileNotFoundError), open(copy.note(layout.LATER), "rb") as file:
        return [f"{copy.top}/{os.fsdecode(path)}" for path in file.read().split(b"\0") if path]
    return []


def _has_few_entries(folder: str) -> bool:
    names = (name for _, folders, files in os.walk(folder) for name in (*folders, *files))
    return not any(itertools.islice(names, _FEW_ENTRIES, None))
