"""The login node as the client uses it: typed calls to the shell functions in login_node/.

Those are all sent with each call. They keep to bash 3.2 (macOS) and to tools that every Unix has,
and $mark frames their reply, because start-up files print. A call is sent again after a lost
connection, so running one twice must do no harm.
"""

import functools
import json
import logging
import math
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import shell
from ..errors import Failure, bad_input, tail
from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import Answer, Command
from ..sites.request import Login
from . import payload
from .line import Line
from .record import Facts, Record, Sections, records_in

log = logging.getLogger(__name__)

#: What a job has printed. The last two are there if a job script sent its output elsewhere.
OUTPUT = ("log", "stdout", "stderr")
LOGS = ("launcher.log", *OUTPUT)

# Long, because one slow file server can hold up a login shell for a minute.
PATIENCE_SECONDS = 180
# Under MaxSessions 1, this is how long another command may have to wait for its first turn.
_LONGEST_WATCH_SECONDS = 8


class Cluster:
    def __init__(self, line: Line, login: Login) -> None:
        self.line = line
        self.login = login
        self.survey()

    def survey(self) -> None:
        """Learn in one round trip which schedulers, payload and sessions are there."""
        wanted = self.login.state_dir
        rest = shell.words([payload.digest(), *shell.variables(wanted)])
        sections = self.run(f"survey {shell.path(wanted)} {rest}", profile=True)
        facts = dict(sections)
        if "unset" in facts:
            raise bad_input(
                f"The site's state_dir uses ${facts['unset']}, which is not set there.",
                advice="Correct state_dir in the config file.",
            )
        self.state_dir = facts["state_dir"]
        self.home = facts["home"]
        self.user = facts["user"].strip()
        self.host = facts["none"].strip()
        self.now = float(facts["now"])
        self.has_payload = "payload" in facts
        self.has_other_scheduler = "other_scheduler" in facts
        #: The cluster's name under each scheduler that is installed; empty if it would not say.
        self.names = {name: _cluster_name(facts[name]) for name in SCHEDULERS if name in facts}
        self.records = records_in(sections)

    def ask(self, command: Command) -> Answer:
        facts = dict(self.call("ask", *command, profile=True))
        answer = Answer(int(facts["status"]), facts["answer"])
        log.debug("exit %d: %s", answer.status, tail(answer.text, 40))
        return answer

    def ensure_payload(self) -> None:
        if self.has_payload:
            return
        packed = payload.archive(payload.files())
        self.call("install_payload", self.state_dir, payload.digest(), data=packed)
        self.has_payload = True

    def create(
        self,
        session_id: str,
        files: Mapping[str, bytes],
        twin_mark: str,
        command: Command,
        unset: Iterable[str],
    ) -> Record | None:
        """Write a record and launch its job, or return None if another client got there first.

        The other's record holds a file called `twin_mark`, and was not in the last survey.
        """
        known = " ".join(record.id for record in self.records)
        launcher = f"../../payload/{payload.digest()}/jupyterlab_gpu/node/launcher.sh"
        arguments = [self.state_dir, session_id, twin_mark, known, "bash", launcher, *command]
        call = f"unset -v _ {shell.words(unset)}; create {shell.words(arguments)}"
        call += f"; {shell.words(self._pruning)}"
        sections = self.run(call, profile=True, data=payload.archive(files))
        return None if "raced" in dict(sections) else self._only_record(session_id, sections)

    def read(self, session_id: str) -> Record:
        return self._only_record(session_id, self.call("show_records", self.folder(session_id)))

    def await_change(self, record: Record, seconds: float, pause: float = 0.05) -> Record:
        """The record as soon as it differs from this one, or as it is after about `seconds`."""
        limits = (str(self.watch_time(seconds)), str(pause))
        sections = self.call("await_change", self.folder(record.id), record.listing, *limits)
        return self._only_record(record.id, sections)

    def watch_time(self, seconds: float) -> int:
        """How long a call may wait for a change. Where it may not, the waiting is done here."""
        if self.line.connection.is_crowded():
            time.sleep(max(0, min(seconds, 1)))
            return 0
        return max(0, min(math.ceil(seconds), _LONGEST_WATCH_SECONDS))

    def log(self, session_id: str, size: int = 65536) -> str:
        """The end of what the submit command and then the job have printed."""
        return "".join(self._files(session_id, size, *LOGS).values())

    def request_stop(self, session_id: str, why: str) -> Record | None:
        records = records_in(self.call("request_stop", self.folder(session_id), why))
        return records[0] if records else None

    def end_launcher(self, session_id: str) -> None:
        self.call("end_launcher", self.folder(session_id))

    def close_record(self, session_id: str, facts: Facts) -> None:
        """Remove the secrets, and note that the scheduler need not be asked again."""
        self.call("close_record", self.folder(session_id), json.dumps(facts))

    def prune(self) -> None:
        """Clear away old records, and the payloads that nothing uses."""
        self.call(*self._pruning)

    def hop(self, node: str, port: int) -> tuple[str | None, str]:
        facts = dict(self.call("hop", node, str(port)))
        return facts.get("socket"), facts.get("said", "")

    def check_writable(self, folder: str) -> None:
        self.call("try_writing", folder)

    @property
    def _pruning(self) -> Command:
        return ("prune", self.state_dir, payload.digest())

    def folder(self, session_id: str) -> str:
        return f"{self.state_dir}/sessions/{session_id}"

    def _files(self, session_id: str, size: int, *names: str) -> dict[str, str]:
        return dict(self.call("show_files", self.folder(session_id), str(size), *names))

    def _only_record(self, session_id: str, sections: Sections) -> Record:
        if records := records_in(sections):
            return records[0]
        raise Failure(
            f"The folder {self.folder(session_id)} has gone.",
            advice=f"If the scheduler still lists a job called gpunb-{session_id}, cancel it.",
        )

    def call(self, *words: str, profile: bool = False, data: bytes = b"") -> Sections:
        return self.run(shell.words(words), profile=profile, data=data)

    def run(self, call: str, *, profile: bool, data: bytes = b"") -> Sections:
        """`profile` gives the call a login shell's environment, which can take seconds."""
        log.debug("%s", call)
        mark = f"gpunb-{secrets.token_hex(8)}"
        skip = "" if profile and not self.line.connection.inherits_environment else "1"
        # The braces make bash read all of the script first. What follows them is the data.
        script = "\n".join(
            [
                f"{{ gpunb_skip_profile={skip}",
                payload.files()["jupyterlab_gpu/node/login.sh"].decode(),
                _functions(),
                f"mark={mark}; {call}; section end; exit; }}\n",
            ]
        )
        output = self.line.run(shell.encode(script) + data, PATIENCE_SECONDS)
        _, *parts = output.stdout.split(f"\n{mark} ")
        sections = [(name, text) for name, _, text in (part.partition("\n") for part in parts)]
        if not sections or sections.pop()[0] != "end":
            raise Failure(
                f"The shell on {self.login.host or 'this computer'} did not run gpunb's commands.",
                evidence=tail(output.stderr, 8) or tail(output.stdout.partition(mark)[0], 8),
                advice="Check that bash is there, and that your start-up files do not exit, read "
                "input or start another shell when the login is not interactive.",
            )
        if error := dict(sections).get("unwritable"):
            raise self._unwritable(error)
        return sections

    def _unwritable(self, error: str) -> Failure:
        elsewhere = "set the site's state_dir to a private folder that the nodes can see."
        if re.search("quota|no space", error, re.I):
            what = f"There is no room in {self.state_dir}: you are over quota, or the disk is full."
            return Failure(what, evidence=tail(error, 2), advice=f"Free a few MB, or {elsewhere}")
        what = f"gpunb cannot keep its files in {self.state_dir}."
        return Failure(what, evidence=tail(error, 2), advice=f"Mend that folder, or {elsewhere}")


@functools.cache
def _functions() -> str:
    files = sorted(Path(__file__).with_name("login_node").glob("*.sh"))
    return "".join(file.read_text(encoding="utf-8") for file in files)


def _cluster_name(text: str) -> str:
    """The values of `Key=value` lines, or a bare name: `cluster@controller`, or a host."""
    lines = (line.partition("#")[0].rpartition("=")[2].strip() for line in text.splitlines())
    return "@".join(filter(None, lines))
