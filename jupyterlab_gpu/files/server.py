"""The cluster's end of a push or a pull: answers the client's requests on stdin and stdout.

It decides nothing and remembers nothing. It reads all of a request before it answers, so neither
end can wait for the other for ever.
"""

import contextlib
import os
import sys
from typing import Any, Callable, Dict, List, Optional, Sequence

from . import names
from .frames import Closed, Frames
from .job_copies import note_new_files
from .receiving import IncomingFile
from .sending import Outcome, send_file
from .tree import ERRORS, Listing, Tree, in_words


def main() -> None:
    """The arguments are a line that marks the end of the start-up files' output, and the folder."""
    mark, folder = map(os.fsencode, sys.argv[1:])
    outgoing = open(sys.stdout.fileno(), "wb", 65536, closefd=False)  # noqa: SIM115
    outgoing.write(b"\n" + mark + b"\n")
    with contextlib.suppress(Closed):
        serve(Frames(sys.stdin.buffer, outgoing), folder)
    os._exit(0)  # with no attempt to flush to a client that has gone


def serve(frames: Frames, folder: bytes) -> None:
    real = os.path.realpath(folder)
    is_home = real in (b"/", os.path.realpath(os.path.expanduser(b"~")))
    frames.write_packed([names.decode(os.path.abspath(folder)), is_home])
    server = _Server(frames, Tree(real))
    while True:
        frames.flush()
        request, *arguments = frames.read_packed()
        server.tree.forget_checked_folders()
        frames.write_packed(server.handlers[request](*arguments))


class _Server:
    def __init__(self, frames: Frames, tree: Tree) -> None:
        self.tree = tree
        self.handlers: Dict[str, Callable[..., Any]] = {
            "list": self._list,
            "digest": self._digest,
            "arrange": self._arrange,
            "put": self._put,
            "get": self._get,
        }
        self._frames = frames

    def _list(self, folders: List[str]) -> List[Listing]:
        return [self.tree.listing(folder) for folder in folders]

    def _digest(self, paths: List[str]) -> List[Outcome]:
        return [_attempt(self.tree.digest, path) for path in paths]

    def _arrange(
        self, deletions: Dict[str, str], old_folders: List[str], new_folders: List[str]
    ) -> Dict[str, str]:
        """Returns each problem, by its path."""
        made = _attempt(lambda: os.makedirs(self.tree.root, exist_ok=True))
        if made.problem:
            return {"": made.problem}
        done = {path: _attempt(self.tree.delete, path, had) for path, had in deletions.items()}
        for folder in sorted(old_folders, reverse=True):
            self.tree.remove_if_empty(folder)
        done.update((folder, _attempt(self.tree.make_folder, folder)) for folder in new_folders)
        return {path: outcome.problem for path, outcome in done.items() if outcome.problem}

    def _put(self, files: List[Sequence[Any]]) -> List[Outcome]:
        """Each is a path, and the digest of what it may replace. Their contents follow."""
        note_new_files(self.tree.root, [path for path, replaced in files if replaced is None])
        return [IncomingFile(self.tree, *each).receive(self._frames)[1] for each in files]

    def _get(self, files: List[Sequence[Any]]) -> None:
        """Each is a path, and what the client has of it. Their contents come before the answer."""
        for path, kept in files:
            send_file(self._frames, self.tree, path, kept)


def _attempt(action: Callable[..., Optional[str]], *arguments: str) -> Outcome:
    try:
        return Outcome(action(*arguments) or "")
    except ERRORS as error:
        return Outcome(problem=in_words(error))
