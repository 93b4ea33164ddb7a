"""One run of scripts/install.sh on the login node, which a lost connection does not disturb."""

import secrets

from ...record import files
from .. import shell
from ..errors import Failure, bad_input
from ..sites.request import Request
from . import payload, pruning
from .environment import environment_script
from .file_tail import FileTail
from .login_node import LoginNode


class Installation:
    """Starts and follows that run. It has a folder like a session's, with a launcher and a log."""

    def __init__(self, node: LoginNode) -> None:
        self.folder = f"{node.survey.state_dir}/installs/{secrets.token_hex(4)}"
        self.log = FileTail(node, self.folder, [files.LAUNCHER_LOG])
        self._node = node

    def begin(self, request: Request, prefix: str | None, packages: list[str]) -> None:
        """`request` has the environment in which to look for a Python."""
        place = shell.words([self._node.survey.state_dir, payload.digest(), self.folder])
        wanted = shell.path(prefix) if prefix else "''"
        rest = shell.words([str(pruning.UNFINISHED_SECONDS), *packages])
        call = f"begin_install {place} {wanted} {rest}"
        if checks := " ".join(f'"${{{name}:+set}}"' for name in shell.variables(prefix or "")):
            call = f"if are_all_set {checks}; then {call}; else section unset; fi"
        contents = {files.ENVIRONMENT_SCRIPT: shell.encode(environment_script(request))}
        reply = self._node.run(call, login_shell=True, afresh=True, data=payload.archive(contents))
        if reply.has("unset"):
            what = f"{prefix} names a variable that is not set there."
            raise bad_input(what, advice="Correct it.")
        if other := reply.get("busy"):
            raise Failure(
                "Another 'gpunb install' is running there.",
                advice=f"Wait for it to end. If you are sure that it has, remove {other}.",
            )

    def abandon(self) -> bool:
        """Ends it. False if it must be left to finish, as pip is changing a working environment."""
        return not self._node.call("abandon_install", self.folder).has("adding")

    def remove_folder(self) -> None:
        self._node.call("rm", "-rf", self.folder)
