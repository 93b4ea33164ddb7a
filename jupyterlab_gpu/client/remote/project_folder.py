"""A project's folder on the cluster: starts files/server.py there, and makes requests of it.

It needs no payload and no survey, so a push costs few round trips.
"""

import io
import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from ...files.frames import Closed, Frames
from ...files.receiving import IncomingFile
from ...files.sending import Outcome, send_file
from ...files.tree import Listing, Tree
from .. import shell
from ..cancellation import Cancellation
from ..errors import Failure, bad_input, tail
from ..ssh.connection import Connection, Lost
from .payload import PACKAGE
from .shell_stream import ShellStream

# Each comes after those that it imports.
_MODULES = ("names", "stamps", "frames", "tree", "sending", "receiving", "job_copies", "server")
_PYTHONS = "/usr/bin/python3 /usr/libexec/platform-python python3"
_NO_PYTHON, _UNSET = "gpunb found no Python", "gpunb found no value for "
_BUFFER = 64 * 1024


@contextmanager
def open_project_folder(
    connection: Connection, folder: str, python: str | None, cancellation: Cancellation
) -> Iterator["ProjectFolder"]:
    """Starts the server, and does not wait for it, so that other work can go on."""
    mark = f"gpunb-{secrets.token_hex(8)}"
    try:
        with connection.shell() as stream:
            raw = ShellStream(stream, connection, cancellation)
            incoming, outgoing = io.BufferedReader(raw, _BUFFER), io.BufferedWriter(raw, _BUFFER)
            try:
                with suppress(OSError):  # the first read will say why
                    outgoing.write(_script(mark, folder, python, connection.inherits_environment))
                yield ProjectFolder(incoming, Frames(incoming, outgoing), mark)
            finally:
                raw.abandon()
    except ConnectionError as error:
        raise Lost(connection.host) from error
    except Closed as closed:
        if not connection.answers(5, cancellation):
            raise Lost(connection.host) from closed
        raise _stopped(connection.host, folder, closed.last_words) from closed


class ProjectFolder:
    def __init__(self, incoming: BinaryIO, frames: Frames, mark: str) -> None:
        #: As a full path, once there has been an answer.
        self.path = ""
        self._incoming = incoming
        self._frames = frames
        self._mark = mark
        self._asked_ahead: list[str] = []
        self._listings: dict[str, Listing] = {}

    def list_ahead(self, folders: list[str]) -> None:
        """Has these listed meanwhile, for `listings`, which must be the next call."""
        self._asked_ahead = folders
        with suppress(Closed):  # the first read will say why
            self._frames.write_packed(["list", folders])
            self._frames.flush()

    def listings(self, folders: list[str]) -> list[Listing]:
        if self._asked_ahead:
            self._listings = dict(zip(self._asked_ahead, self._answer(), strict=True))
            self._asked_ahead = []
        if missing := [folder for folder in folders if folder not in self._listings]:
            self._listings.update(zip(missing, self._ask("list", missing), strict=True))
        return [self._listings[folder] for folder in folders]

    def digests(self, paths: list[str]) -> list[Outcome]:
        return [Outcome(*each) for each in self._ask("digest", paths)] if paths else []

    def arrange(
        self, deletions: Mapping[str, str], old_folders: list[str], new_folders: list[str]
    ) -> dict[str, str]:
        """Deletes files that have those digests and folders that are empty, then makes folders.

        Returns each problem by its path, which is empty for the project's own folder.
        """
        return dict(self._ask("arrange", deletions, old_folders, new_folders))

    def put(
        self,
        tree: Tree,
        replacing: Mapping[str, str | None],
        on_read: Callable[[str, Outcome], None],
        on_bytes: Callable[[int], None],
    ) -> list[Outcome]:
        """Sends files, each to replace one with that digest. Returns how each was written."""
        self._frames.write_packed(["put", list(replacing.items())])
        for path in replacing:
            on_read(path, send_file(self._frames, tree, path, on_bytes=on_bytes))
        self._frames.flush()
        return [Outcome(*each) for each in self._answer()]

    def get(
        self, incoming: Mapping[str, IncomingFile], on_bytes: Callable[[int], None]
    ) -> Iterator[tuple[Outcome, Outcome]]:
        """Fetches files by their paths there. Yields how each was read, and how it was written."""
        self._frames.write_packed(["get", [(p, each.resume()) for p, each in incoming.items()]])
        self._frames.flush()
        for file in incoming.values():
            yield file.receive(self._frames, on_bytes)
        self._answer()

    def _ask(self, *request: object) -> Any:
        self._frames.write_packed(request)
        self._frames.flush()
        return self._answer()

    def _answer(self) -> Any:
        if not self.path:
            self._await_start()
        return self._frames.read_packed()

    def _await_start(self) -> None:
        """Reads up to the server's first answer, past whatever the user's start-up files print."""
        said = b""
        try:
            while (line := self._incoming.readline(_BUFFER)) != f"{self._mark}\n".encode():
                if not line:
                    raise Closed(said)
                said = (said + line)[-_BUFFER:]
        except OSError as error:
            raise Closed(said) from error
        self.path, is_home = self._frames.read_packed()
        if is_home:
            raise bad_input(
                f"A project cannot live in {self.path} itself.",
                advice="Set dir in gpunb.toml to a folder of its own, such as ~/thesis.",
            )


def _script(mark: str, folder: str, python: str | None, has_environment: bool) -> bytes:
    """The shell that starts the server. It runs the slow login profile only if it must."""
    pythons = f"{shell.path(python)} {_PYTHONS}" if python else _PYTHONS
    needs_profile = shell.variables(folder) or shell.variables(python or "")
    lines = [
        "{ gpunb_python= gpunb_skip_profile=",
        _read("scripts/serve-files.sh"),
        "gpunb_skip_profile=1" if has_environment else "cd ~",
        "" if needs_profile else f"gpunb_choose_python {pythons} && gpunb_skip_profile=1",
        _read("scripts/login-profile.sh"),
        f"[[ $gpunb_python ]] || gpunb_choose_python {pythons} || {_give_up(_NO_PYTHON)}",
        *(f"[[ ${{{name}-}} ]] || {_give_up(_UNSET + name)}" for name in shell.variables(folder)),
        # The braces make bash read all of this first, so that the rest is left for Python.
        f"gpunb_serve_files {mark} {shell.path(folder)}; exit; }}",
        json.dumps([("files", ""), *((f"files.{m}", _read(f"files/{m}.py")) for m in _MODULES)]),
        "",
    ]
    return shell.encode("\n".join(lines))


def _give_up(words: str) -> str:
    return f"{{ echo {shell.word(words)}; exit; }}"


def _read(name: str) -> str:
    return (PACKAGE / name).read_text(encoding="utf-8")


def _stopped(host: str, folder: str, last_words: bytes) -> Failure:
    said = last_words.decode(errors="replace")
    if _UNSET in said:
        name = said.rpartition(_UNSET)[2].strip()
        return bad_input(
            f"{folder} uses ${name}, which is not set on {host}.", advice="Correct dir."
        )
    if _NO_PYTHON in said:
        return Failure(
            f"{host} has no Python 3.6 or newer, which gpunb needs to move files.",
            advice="Give the path of one as the site's python.",
        )
    return Failure(
        f"The program that moves files on {host} has stopped. No file is left half written.",
        evidence=tail(said, 8),
        advice="Run the same command again. If that recurs, check that your start-up files there "
        "do not exit or read input, and that you are not at a limit on processes or CPU time.",
    )
