"""The login node as the rest of the client uses it: a method for each thing to do there."""

import logging
import math
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_LONGEST_PAUSE_SECONDS = 30
_FIRST_PAGE = 10  # of records


@dataclass(frozen=True)
class FoundFile:
    folder: str  # the full path of the folder that was looked in
    path: str | None  # None if there is no such file
    text: str


class LoginNode:
    """Makes calls to the login node for one thread. Several can share a ConnectionKeeper."""

    def __init__(
        self,
        keeper: ConnectionKeeper,
        caller: Caller,
        login: LoginSettings,
        early_questions: Sequence[Command] = (),
    ) -> None:
        """`early_questions` are asked with the survey. `ask` gives each of those answers once."""
        self.caller = caller
        self.login = login
        self.depended_on = keeper.depended_on
        self._keeper = keeper
        #: What the login profile exported, and on which connection.
        self._exports: tuple[Connection, str] | None = None
        self._early_answers: dict[Command, Answer] = {}
        self.survey: Survey
        self.survey_again(early_questions)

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

    def survey_again(self, questions: Sequence[Command] = ()) -> None:
        asks = [shell.words(["ask", *question]) for question in questions]
        call = "; ".join([*asks, survey_call(self.login.state_dir)])
        afresh = bool(shell.variables(self.login.state_dir))
        reply = self.run(call, login_shell=True, afresh=afresh, first=detection_script())
        self.survey = read_survey(reply)
        self.has_payload = self.survey.has_payload
        self._early_answers = dict(zip(questions, _answers(reply), strict=True))

    def ask(self, command: Command) -> Answer:
        """Runs a command, such as a scheduler's, as in a login shell."""
        answer = self._early_answers.pop(command, None)
        answer = answer or _answers(self.call("ask", *command, login_shell=True))[0]
        log.debug("exit %d: %s", answer.status, tail(answer.text, 40))
        return answer

    def find_file(self, start: str | None, folder: str, name: str, size: int) -> FoundFile | None:
        """Reads the first bytes of one of the user's files. None if `folder` cannot be entered.

        `folder` is from `start`, or else from the home folder. It and `name` may hold ~ and $NAME.
        """
        places = [shell.word(start) if start else "~", shell.path(folder), shell.path(name)]
        afresh = bool(shell.variables(folder) or shell.variables(name))
        reply = self.run(f"locate {' '.join(places)} {size}", login_shell=True, afresh=afresh)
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
        self._discard_expired(self.run(pruning.ages_call(self.survey.state_dir), login_shell=False))

    # ------------------------------------------------------------ records, one for each job

    def folder(self, record_id: str) -> str:
        return f"{self.survey.state_dir}/sessions/{record_id}"

    def create(
        self,
        record_id: str,
        contents: Mapping[str, bytes],
        twin_mark: str | None,
        command: Command,
        unset: Iterable[str],
        follows: Sequence[str] = (),
    ) -> Record | None:
        """Writes a job's folder, launches `command` there if there is one, and prunes.

        None if another client has taken the id or, since the survey, made a folder that holds a
        file called `twin_mark`. `unset` are variables that the command must not inherit.
        `follows` are the records that are to be told that this one follows them.
        """
        state_dir = self.survey.state_dir
        known = " ".join(record.id for record in self.survey.records)
        launch = _launcher(command) if command else ()
        arguments = shell.words([state_dir, record_id, twin_mark or "none", known, *launch])
        call = f"unset -v _ {shell.words(unset)}; create {arguments}"
        if follows:
            mark = ["leave_file", files.NEXT + record_id, "", *map(self.folder, follows)]
            call += f"; {shell.words(mark)}"
        call += f"; {pruning.ages_call(state_dir)}"  # which saves `prune` a round trip
        # A job takes more from a login shell than its variables: its limits and umask, for two.
        reply = self.run(call, login_shell=True, afresh=True, data=payload.archive(contents))
        with suppress(Failure):  # the job has been submitted, and the next command will prune
            self._discard_expired(reply)
        return None if reply.has("raced") else self._only_record(record_id, reply)

    def launch(self, record_id: str, command: Command, unset: Iterable[str]) -> Record:
        """Launches the job of a folder that `create` made with no command."""
        launch = shell.words(["launch_in", self.folder(record_id), *_launcher(command)])
        call = f"unset -v _ {shell.words(unset)}; {launch}"
        return self._only_record(record_id, self.run(call, login_shell=True, afresh=True))

    def read_jobs(self, session_id: str) -> list[Record]:
        """The records of all of a session's jobs."""
        return self.call("show_jobs", self.folder(session_id)).records()

    def read_usage(self, session_id: str) -> list[Record]:
        """As `read_jobs`, with each one's `usage`."""
        folder = self.folder(session_id)
        return self.call("show_usage", folder, files.SAMPLES, files.USAGE).records()

    def leave_unattended(self, record_id: str, seconds: int) -> None:
        """Has its job end that long after its start, unless a client has come by then."""
        self.call("leave_file", files.UNATTENDED, str(seconds), self.folder(record_id))

    def read(self, record_id: str) -> Record:
        return self._only_record(record_id, self.call("show_records", self.folder(record_id)))

    def closed_lately(self) -> list[Record]:
        """The records that were closed in about the last day."""
        minutes = str(pruning.RECENT_SECONDS // 60 + 1)
        return self.call("show_closed_lately", self.survey.state_dir, minutes).records()

    def latest_records(self, prefix: str) -> Iterator[list[Record]]:
        """The records whose ids begin so, in ever longer pages, from the last to have changed."""
        skip, count = 0, _FIRST_PAGE
        while True:
            reply = self.call("show_latest", self.survey.state_dir, prefix, str(skip), str(count))
            yield reply.records()
            if not reply.has("more"):
                return
            skip, count = skip + count, count * 4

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

    def log(self, record_id: str, size: int = 65536) -> str:
        """The end of what the submit command and then the job have printed."""
        return self.ends_of(record_id, files.LOGS, size)

    def ends_of(self, record_id: str, names: Sequence[str], size: int) -> str:
        """The last bytes of each of these files of a record, joined."""
        reply = self.call("show_files", self.folder(record_id), str(size), *names)
        return "".join(text for _, text in reply.sections)

    def request_stop(self, record_id: str, why: str) -> Record | None:
        """Writes the stop file. None if there is no such session."""
        return next(iter(self.call("request_stop", self.folder(record_id), why).records()), None)

    def end_launcher(self, record_id: str) -> None:
        self.call("end_launcher", self.folder(record_id))

    def close_records(self, closed: Mapping[str, Closed]) -> None:
        """Removes these sessions' secrets, and notes that nobody need ask the scheduler again."""
        pairs = ((record_id, to_json(facts)) for record_id, facts in closed.items())
        self.call("close_records", self.survey.state_dir, *(w for pair in pairs for w in pair))

    # ------------------------------------------------------------ for this folder alone

    def call(self, *words: str, login_shell: bool = False, data: bytes = b"") -> Reply:
        """Calls one of the functions in scripts/login_node/, with `data` as its input."""
        return self.run(shell.words(words), login_shell=login_shell, data=data)

    def run(
        self,
        call: str,
        *,
        login_shell: bool,
        afresh: bool = False,
        data: bytes = b"",
        first: str = "",
    ) -> Reply:
        """As `call`, from shell text.

        `login_shell` gives it what the login profile exports. The profile is slow, and may start
        things that stay, so it runs once for each connection. `afresh` runs it again, for a call
        that needs what it does not export.

        `first` is shell to run before the call, which --verbose leaves out.
        """
        log.debug("%s", call)
        mark = f"gpunb-{secrets.token_hex(8)}"
        run_profile, exports = login_shell and not self.connection.inherits_environment, ""
        if run_profile and not afresh and self._exports and self._exports[0] is self.connection:
            run_profile, exports = False, self._exports[1]
        steps = filter(None, ["show_exports" if run_profile else "", first, call])
        script = call_format.script_for("; ".join(steps), mark, run_profile, exports)
        reply = self._reply_to(script + data, mark)
        if run_profile:
            self._exports = (self.connection, call_format.read_exports(reply))
        if error := reply.get("unwritable"):
            raise _unwritable(self.survey.state_dir, error)
        return reply

    def _reply_to(self, script: bytes, mark: str) -> Reply:
        """Runs the script. A caller that waits out outages also waits out a broken shell."""
        pause = 0
        while True:
            output = self._keeper.run(script, _CALL_SECONDS, self.caller)
            if (reply := call_format.read_reply(output.stdout, mark)) is not None:
                return reply
            said = tail(output.stderr, 8) or tail(output.stdout.partition(mark)[0], 8)
            failure = _did_not_run(self.login.host or "this computer", said)
            if self.caller.patience < math.inf:
                raise failure
            if not pause:
                self.caller.report_obstacle(failure)
            pause = min(2 * pause + 1, _LONGEST_PAUSE_SECONDS)
            self.caller.cancellation.sleep(pause)

    def _discard_expired(self, ages: Reply) -> None:
        entries = pruning.read_entries(ages)
        records = [*self.survey.records, *ages.records()]
        if expired := pruning.expired(entries, records, payload.digest()):
            triples = ((each.folder, each.path, str(each.changed_at)) for each in expired)
            self.call("discard", self.survey.state_dir, *(w for each in triples for w in each))

    def _only_record(self, record_id: str, reply: Reply) -> Record:
        if records := [record for record in reply.records() if record.id == record_id]:
            return records[0]
        raise Failure(
            f"The folder {self.folder(record_id)} has gone.",
            advice=f"If the scheduler still lists its job, cancel it. Unless you named it, that is "
            f"{job_name(record_id)}.",
        )


def _launcher(command: Command) -> Command:
    return ("bash", payload.script_from_session("launcher.sh"), *command)


def _answers(reply: Reply) -> list[Answer]:
    """What each `ask` of a call got."""
    texts = (text for heading, text in reply.sections if heading == "answer")
    statuses = (int(text) for heading, text in reply.sections if heading == "status")
    return list(map(Answer, statuses, texts))


def _did_not_run(host: str, said: str) -> Failure:
    if "fork: " in said:
        what = f"The shell on {host} cannot start a process."
        advice = "You are probably at your limit there (ulimit -u). End some, and try again."
    else:
        what = f"The shell on {host} did not run gpunb's commands."
        advice = (
            "Check that bash is there, that you are not at your limit on processes, and that your "
            "start-up files do not exit, read input or start another shell when the login is not "
            "interactive."
        )
    return Failure(what, evidence=said, advice=advice)


def _unwritable(state_dir: str, error: str) -> Failure:
    elsewhere = "set the site's state_dir to a private folder that the nodes can see."
    if re.search("quota|no space", error, re.I):
        what = f"There is no room in {state_dir}: you are over quota, or the disk is full."
        return Failure(what, evidence=tail(error, 2), advice=f"Free a few MB, or {elsewhere}")
    what = f"gpunb cannot keep its files in {state_dir}."
    return Failure(what, evidence=tail(error, 2), advice=f"Mend that folder, or {elsewhere}")
