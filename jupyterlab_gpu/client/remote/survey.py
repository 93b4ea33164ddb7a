"""The first call of every command, which learns in one round trip what the login node has."""

from dataclasses import dataclass, field

from ...record.snapshot import Record
from .. import shell
from ..errors import bad_input
from ..schedulers import PLAIN, SCHEDULERS, SIGNS_OF_OTHER_SCHEDULERS
from . import payload
from .call_format import Reply

_OTHER = "other"
_LOOKALIKE = "like-"


@dataclass(frozen=True)
class Survey:
    """What the login node had at one moment."""

    state_dir: str  # as a full path
    home: str
    user: str
    now: float
    #: The cluster's name under each scheduler that is installed; empty if it would not say.
    cluster_names: dict[str, str]
    has_payload: bool
    records: list[Record]  # those that are not closed
    other_scheduler_command: str | None = None  # the first sign of another that it has
    #: The name of another scheduler, under that of the known one whose commands it shares.
    lookalikes: dict[str, str] = field(default_factory=dict)

    @property
    def host(self) -> str:
        return self.cluster_names[PLAIN.name]


def detection_script() -> str:
    """The shell that must run before `survey_call`, to look for each scheduler."""
    detections = [(s.name, s.cluster_name_script, *s.commands) for s in SCHEDULERS.values()]
    detections += [
        (_LOOKALIKE + each.name, each.lookalike_script, *each.commands)
        for each in SCHEDULERS.values()
        if each.lookalike_script
    ]
    detections += [(_OTHER, f"echo {sign}", sign) for sign in SIGNS_OF_OTHER_SCHEDULERS]
    return "; ".join(f"detect {shell.words(words)}" for words in detections)


def survey_call(state_dir: str) -> str:
    rest = shell.words([payload.digest(), *shell.variables(state_dir)])
    return f"survey {shell.path(state_dir)} {rest}"


def read_survey(reply: Reply) -> Survey:
    if unset := reply.get("unset"):
        raise bad_input(
            f"The site's state_dir uses ${unset}, which is not set there.",
            advice="Correct state_dir in the config file.",
        )
    detected = dict(reply.each("scheduler"))
    others = [text.strip() for name, text in reply.each("scheduler") if name == _OTHER]
    said = {name: detected.get(_LOOKALIKE + name, "").strip() for name in SCHEDULERS}
    lookalikes = {name: other for name, other in said.items() if other}
    installed = [name for name in detected if name in SCHEDULERS and name not in lookalikes]
    return Survey(
        state_dir=reply["state_dir"],
        home=reply["home"],
        user=reply["user"].strip(),
        now=float(reply["now"]),
        cluster_names={name: _cluster_name(detected[name]) for name in installed},
        has_payload=reply.has("payload"),
        records=reply.records(),
        other_scheduler_command=next(iter(others), None),
        lookalikes=lookalikes,
    )


def _cluster_name(text: str) -> str:
    """Joins the values of `Key=value` lines, or takes a bare name: `cluster@controller`, `host`."""
    lines = (line.partition("#")[0].rpartition("=")[2].strip() for line in text.splitlines())
    return "@".join(filter(None, lines))
