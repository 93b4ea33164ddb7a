"""The server's view of the `variables` folder, which variables/folder.py describes."""

import contextlib
import os
import shutil
from typing import Any, Dict, List, Optional

from ...variables import folder
from ..paths import absolute_path


class Store:
    def __init__(self, root: str, server: Any) -> None:
        self._root = root
        self._server = server

    def path(self, *names: str) -> str:
        return os.path.join(self._root, *names)

    def notebook_of(self, session: Dict[str, Any]) -> Optional[str]:
        """The absolute path of a Jupyter session's notebook. None for a console."""
        if session.get("type") == "console" or not session.get("path"):
            return None
        return absolute_path(self._server, str(session["path"]))

    def from_earlier_jobs(self) -> List[str]:
        """The names of the entries that no kernel of this server has."""
        kernels = self._server.kernel_manager
        return [name for name in self._entries() if name.partition(".")[0] not in kernels]

    def left_for(self, notebook: str) -> List[str]:
        """Those of them that belong to this notebook."""
        names = self.from_earlier_jobs()
        return [name for name in names if notebook in self.label_of(name).get("paths", ())]

    def label_of(self, name: str) -> Dict[str, Any]:
        return folder.read_json(self.path(name, folder.NOTEBOOKS)) or {}

    def label(self, kernel_id: str, paths: List[str], problem: str) -> None:
        """Notes a kernel's notebooks in its folder, and the reason to give if it saves nothing."""
        label = {"paths": paths, "problem": problem}
        if self.label_of(kernel_id) != label:
            folder.make(self.path(kernel_id))
            folder.write_json(self.path(kernel_id, folder.NOTEBOOKS), label)

    def has_saved(self, name: str) -> bool:
        return os.path.exists(self.path(name, folder.MANIFEST))

    def is_up_to_date(self, kernel_id: str) -> bool:
        has_changed = os.path.exists(self.path(kernel_id, folder.CHANGED))
        return self.has_saved(kernel_id) and not has_changed

    def size_of(self, name: str) -> int:
        """The bytes of its variables."""
        manifest = folder.read_json(self.path(name, folder.MANIFEST)) or {}
        return sum(manifest.get("files", {}).values())

    def size_of_all_but(self, kernel_ids: List[str]) -> int:
        return sum(self.size_of(name) for name in self._entries() if name not in kernel_ids)

    def remove(self, name: str) -> None:
        """Removes an entry: its manifest first, so that what a kill leaves is never loaded."""
        for path in (self.path(name, folder.MANIFEST), self.path(name)):
            with contextlib.suppress(OSError):
                os.remove(path)
        shutil.rmtree(self.path(name), ignore_errors=True)

    def _entries(self) -> List[str]:
        try:
            return sorted(os.listdir(self._root))
        except OSError:
            return []
