"""The login node as the rest of the client uses it: a method for each thing to do there."""

import logging
import math
import re
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ...record import files
from ...record.contents import Closed, job_name, to_json
from ...record.snapshot import Record
from .. import shell
from ..errors import Failure, tail
from ..schedulers.asking import Answer, Command
from ..sites.request import LoginSettings
from ..ssh.connection import Connection, LoginNodeHop
from . import call_format, payload, pruning
from .call_format import Reply
from .caller import Caller
from .connection_keeper import ConnectionKeeper
from .survey import Survey, detection_script, read_survey, survey_call

log = logging.getLogger(__name__)

# Long, because one slow file server can hold up a login shell for a minute.
_CALL_SECONDS = 180
# Under MaxSessions 1, this is how long another command may have to wait for its first turn.
_LONGEST_WATCH_SECONDS = 8


@dataclass(frozen=True)
class FoundFile:
    folder: str  # the full path of the folder that was looked in
    path: str | None  # None if there is no such file
    text: str


class LoginNode:
    """Makes calls to the login node for one thread. Several can share a ConnectionKeeper."""

    def __init__(self, keeper: ConnectionKeeper, caller: Caller, login: LoginSettings) -> None:
        self.caller = caller
        self.login = login
        self._keeper = keeper
        self.survey: Survey
        self.survey_again()

    # ------------------------------------------------------------ the connection

    @property
    def connection(self) -> Connection:
        return self._keeper.connection

    def reconnect(self) -> None:
        """Returns once `connection` answers."""
        self._keeper.reconnect(self.caller)

    def hop(self, node: str, port: int) -> LoginNodeHop:
        """Has the login node's own ssh forward a compute node's port to a private socket."""
        reply = self.call("hop", node, str(port))
        return LoginNodeHop(reply.get("socket"), reply.get("said") or "")

    # ------------------------------------------------------------ the cluster

    def survey_again(self) -> None:
        call = survey_call(self.login.state_dir)
        self.survey = read_survey(self.run(call, login_shell=True, first=detection_script()))
        self.has_payload = self.survey.has_payload

    def ask(self, command: Command) -> Answer:
        """Runs a command, such as a scheduler's, as in a login shell."""
        reply = self.call("ask", *command, login_shell=True)
        answer = Answer(int(reply["status"]), reply["answer"])
        log.debug("exit %d: %s", answer.status, tail(answer.text, 40))
        return answer

    def find_file(self, start: str | None, folder: str, name: str, size: int) -> FoundFile | None:
        """Reads the first bytes of one of the user's files. None if `folder` cannot be entered.

        `folder` is from `start`, or else from the home folder. It and `name` may hold ~ and $NAME.
        """
        places = [shell.word(start) if start else "~", shell.path(folder), shell.path(name)]
        reply = self.run(f"locate {' '.join(places)} {size}", login_shell=True)
        if not reply.has("folder"):
            return None
        return FoundFile(reply["folder"], reply.get("file"), reply.get("text") or "")

    def check_writable(self, folder: str) -> None:
        self.call("try_writing", folder)

    def ensure_payload(self) -> None:
        """Uploads the payload, unless it is there."""
        if not self.has_payload:
            packed = payload.archive(payload.files())
            self.call("install_payload", self.survey.state_dir, payload.digest(), data=packed)
            self.has_payload = True

    def prune(self) -> None:
        """Clears away old records, and the payloads that nothing uses."""
        self._discard_expired(self.call("show_ages", self.survey.state_dir))

    # ------------------------------------------------------------ sessions

    def folder(self, session_id: str) -> str:
        return f"{self.survey.state_dir}/sessions/{session_id}"

    def create(
        self,
        session_id: str,
        contents: Mapping[str, bytes],
        twin_mark: str | None,
        command: Command,
        unset: Iterable[str],
    ) -> Record | None:
        """Writes a session's folder, launches `command` there, and prunes.

        None if another client has taken the id or, since the survey, made a folder that holds a
        file called `twin_mark`. `unset` are variables that the command must not inherit.
        """
        state_dir = self.survey.state_dir
        known = " ".join(record.id for record in self.survey.records)
        launch = ("bash", payload.script_from_session("launcher.sh"), *command)
        arguments = shell.words([state_dir, session_id, twin_mark or "none", known, *launch])
        call = f"unset -v _ {shell.words(unset)}; create {arguments}"
        call += f"; show_ages {shell.word(state_dir)}"  # which saves `prune` a round trip
        reply = self.run(call, login_shell=True, data=payload.archive(contents))
        with suppress(Failure):  # the job has been submitted, and the next command will prune
            self._discard_expired(reply)
        return None if reply.has("raced") else self._only_record(session_id, reply)

    def read(self, session_id: str) -> Record:
        return self._only_record(session_id, self.call("show_records", self.folder(session_id)))

    def await_change(self, record: Record, seconds: float, pause: float = 0.05) -> Record:
        """The record as soon as it differs from this one, or as it is after about `seconds`."""
        limits = (str(self.watch_time(seconds)), str(pause))
        reply = self.call("await_change", self.folder(record.id), record.listing, *limits)
        return self._only_record(record.id, reply)

    def watch_time(self, seconds: float) -> int:
        """How long a call may wait for a change. Where it may not, the waiting is done here."""
        if self.connection.is_crowded():
            self.caller.cancellation.sleep(min(seconds, 1))
            return 0
        return max(0, min(math.ceil(seconds), _LONGEST_WATCH_SECONDS))

    def log(self, session_id: str, size: int = 65536) -> str:
        """The end of what the submit command and then the job have printed."""
        reply = self.call("show_files", self.folder(session_id), str(size), *files.LOGS)
        return "".join(text for _, text in reply.sections)

    def request_stop(self, session_id: str, why: str) -> Record | None:
        """Writes the stop file. None if there is no such session."""
        return next(iter(self.call("request_stop", self.folder(session_id), why).records()), None)

    def end_launcher(self, session_id: str) -> None:
        self.call("end_launcher", self.folder(session_id))

    def close_records(self, closed: Mapping[str, Closed]) -> None:
        """Removes these sessions' secrets, and notes that nobody need ask the scheduler again."""
        pairs = ((session_id, to_json(facts)) for session_id, facts in closed.items())
        self.call("close_records", self.survey.state_dir, *(w for pair in pairs for w in pair))

    # ------------------------------------------------------------ for this folder alone

    def call(self, *words: str, login_shell: bool = False, data: bytes = b"") -> Reply:
        """Calls one of the functions in scripts/login_node/, with `data` as its input."""
        return self.run(shell.words(words), login_shell=login_shell, data=data)

    def run(self, call: str, *, login_shell: bool, data: bytes = b"", first: str = "") -> Reply:
        """As `call`, from shell text. `login_shell` runs the login profile, which is slow.

        `first` is shell to run before the call, which --verbose leaves out.
        """
        log.debug("%s", call)
        mark = f"gpunb-{secrets.token_hex(8)}"
        script = call_format.script_for(
            f"{first}; {call}" if first else call,
            mark,
            login_shell and not self.connection.inherits_environment,
        )
        output = self._keeper.run(script + data, _CALL_SECONDS, self.caller)
        reply = call_format.read_reply(output.stdout, mark)
        if reply is None:
            raise Failure(
                f"The shell on {self.login.host or 'this computer'} did not run gpunb's commands.",
                evidence=tail(output.stderr, 8) or tail(output.stdout.partition(mark)[0], 8),
                advice="Check that bash is there, and that your start-up files do not exit, read "
                "input or start another shell when the login is not interactive.",
            )
        if error := reply.get("unwritable"):
            raise _unwritable(self.survey.state_dir, error)
        return reply

    def _discard_expired(self, ages: Reply) -> None:
        entries = pruning.read_entries(ages)
        if expired := pruning.expired(entries, self.survey.records, payload.digest()):
            triples = ((each.folder, each.path, str(each.changed_at)) for each in expired)
            self.call("discard", self.survey.state_dir, *(w for each in triples for w in each))

    def _only_record(self, session_id: str, reply: Reply) -> Record:
        if records := reply.records():
            return records[0]
        raise Failure(
            f"The folder {self.folder(session_id)} has gone.",
            advice=f"If the scheduler still lists its job, cancel it. Unless you named it, that is "
            f"{job_name(session_id)}.",
        )


def _unwritable(state_dir: str, error: str) -> Failure:
    elsewhere = "set the site's state_dir to a private folder that the nodes can see."
    if re.search("quota|no space", error, re.I):
        what = f"There is no room in {state_dir}: you are over quota, or the disk is full."
        return Failure(what, evidence=tail(error, 2), advice=f"Free a few MB, or {elsewhere}")
    what = f"gpunb cannot keep its files in {state_dir}."
    return Failure(what, evidence=tail(error, 2), advice=f"Mend that folder, or {elsewhere}")
