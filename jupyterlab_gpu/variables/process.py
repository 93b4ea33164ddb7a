"""What a notebook has changed about its process: the working folder, sys.path, the environment.

Only changes are carried, since the rest describes the old job.
"""

import os
import re
import sys
from typing import Any, Dict, List, Optional

_CHOOSES_GPUS = re.compile(r"\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL")


def _working_folder() -> Optional[str]:
    try:
        return os.getcwd()
    except OSError:
        return None


class Baseline:
    """The process as it was before any cell ran."""

    def __init__(self) -> None:
        self.folder = _working_folder()
        self.path = list(sys.path)
        self.environ = dict(os.environ)

    def changes(self) -> Dict[str, Any]:
        now = _working_folder()
        path = [os.fspath(entry) for entry in sys.path if isinstance(entry, (str, os.PathLike))]
        first_old = next((at for at, entry in enumerate(path) if entry in self.path), 0)
        names = sorted(set(os.environ).union(self.environ))
        changed = [name for name in names if os.environ.get(name) != self.environ.get(name)]
        return {
            "folder": now if now != self.folder else None,
            "path_before": path[:first_old],
            "path_after": [entry for entry in path[first_old:] if entry not in self.path],
            "environ": {
                name: [self.environ.get(name), os.environ.get(name)]
                for name in changed
                if not _CHOOSES_GPUS.fullmatch(name)
            },
            "gpu_choices": [name for name in changed if _CHOOSES_GPUS.fullmatch(name)],
        }

    def restore(self) -> None:
        sys.path[:] = self.path
        os.environ.clear()
        os.environ.update(self.environ)
        if self.folder:
            os.chdir(self.folder)


def apply_changes(changes: Dict[str, Any]) -> List[str]:
    """Repeats `Baseline.changes` here. Returns a remark on each that it could not make."""
    remarks = [
        f"The notebook had set {name}. It now has this job's own value."
        for name in changes["gpu_choices"]
    ]
    sys.path[:0] = changes["path_before"]
    sys.path += [entry for entry in changes["path_after"] if entry not in sys.path]
    for name, (was, value) in changes["environ"].items():
        if value is None:
            os.environ.pop(name, None)
        elif was and name in os.environ and f":{was}:" in f":{value}:":
            # Something was added to a list such as PATH, whose other entries were the old job's.
            os.environ[name] = f":{value}:".replace(f":{was}:", f":{os.environ[name]}:", 1)[1:-1]
        else:
            os.environ[name] = value
    if changes["folder"]:
        try:
            os.chdir(changes["folder"])
        except OSError:
            gone, now = changes["folder"], _working_folder()
            remarks.append(f"The working folder {gone} is not here, so it is now {now}.")
    return remarks
