"""A session's folder on the cluster, as read at one moment. docs/architecture.md has the format."""

import json
import re
import secrets
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from ..sites.request import Request

FORMAT = 1

Facts = dict[str, Any]
#: A reply from the login node: each part's name and text.
Sections = list[tuple[str, str]]


def new_id(request: Request) -> str:
    """Safe as a folder, in a URL and in a job name, whatever the user called the session."""
    label = request.name or request.profile or request.site.rpartition("@")[2].partition(".")[0]
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain))[:24].rstrip("-")
    return f"{slug or 'session'}-{secrets.token_hex(2)}"


def job_name(session_id: str) -> str:
    return f"gpunb-{session_id}"


def read_problem(text: str) -> tuple[str, str] | None:
    """What went wrong on the cluster, and what to do next."""
    what, _, advice = text.strip().rpartition("\n")
    return (what, advice) if what else None


def describe(session_id: str, request: Request, **circumstances: object) -> str:
    """The text of session.json."""
    facts = {
        "format": FORMAT,
        "id": session_id,
        "site": request.site,
        "profile": request.profile,
        "scheduler": request.scheduler,
        "request": request.essence(),
        "fingerprint": request.fingerprint(),
        "summary": request.describe(),
        "first_port": request.port,
        "idle_timeout": request.idle_timeout,
        **circumstances,
        "nonce": secrets.token_hex(8),
    }
    return json.dumps(facts, indent=2) + "\n"


@dataclass(frozen=True)
class Record:
    id: str
    read_at: float  # by the cluster's clock
    files: dict[str, str] = field(default_factory=dict, repr=False)  # secrets among them

    @property
    def session(self) -> Facts:
        return self._facts("session.json") or {}

    @property
    def readable(self) -> bool:
        """False for a damaged record, or one that a newer gpunb wrote."""
        needed = {"scheduler", "cluster", "request", "fingerprint", "created"}
        return self.session.get("format") == FORMAT and needed <= self.session.keys()

    @property
    def scheduler(self) -> str:
        return str(self.session.get("scheduler"))

    @property
    def request(self) -> Facts:
        return dict(self.session.get("request", {})) if self.readable else {}

    @property
    def scheduler_args(self) -> tuple[str, ...]:
        return tuple(self.request.get("scheduler_args", ()))

    @property
    def kind(self) -> str | None:
        return self.request.get("kind")

    @property
    def devices(self) -> str | None:
        """On a plain server, those that were named or picked."""
        return self.session.get("devices") or self.request.get("devices")

    @property
    def exit_status(self) -> int | None:
        """Of a batch job's command, if it ran to its own end."""
        return None if self.problem else (self.ended or {}).get("status")

    @property
    def idle_timeout(self) -> int | None:
        return self.session.get("idle_timeout")

    @property
    def time_left(self) -> float | None:
        """By the limit as it stood at the start. None if a job has outlived that."""
        ready = self.ready or {}
        if not ready.get("time_limit"):
            return None
        ends_at = ready.get("ends_at") or (self.started or ready)["at"] + ready["time_limit"]
        left: float = min(ends_at - self.read_at, ready["time_limit"])
        return round(left) if left > 0 else None

    def offers(self, target: str) -> bool:
        return target in (self.ready or {}).get("targets", ())

    @property
    def created(self) -> float:
        return float(self.session["created"]) if self.readable else self.read_at

    @property
    def started(self) -> Facts | None:
        return self._facts("started.json")

    @property
    def ready(self) -> Facts | None:
        return self._facts("ready.json")

    @property
    def ended(self) -> Facts | None:
        """Written by the supervisor, if it had the chance."""
        return self._facts("ended.json")

    @property
    def closed(self) -> Facts | None:
        """Written by the first client to see that the job has gone."""
        return self._facts("closed.json")

    @property
    def credentials(self) -> tuple[str, str]:
        """The token and the key; empty unless the session is ready and has not ended."""
        return self.files.get("token", ""), self.files.get("key.pem", "")

    @property
    def problem(self) -> tuple[str, str] | None:
        return read_problem(self.files.get("problem", ""))

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self.files.get("warnings", "").splitlines()))

    @property
    def stop_request(self) -> str | None:
        """Empty when the user asked; otherwise the failure that made a client give up."""
        return self.files.get("stop")

    @property
    def finishing(self) -> bool:
        return not self.files.keys().isdisjoint({"ended.json", "closed.json", "problem", "stop"})

    @property
    def activated(self) -> bool:
        return "activated" in self.listing.split()

    @property
    def is_on_first_try(self) -> bool:
        """Whether qrsh is asking to start at once. If it cannot, another job takes its place."""
        return "immediate" in self.listing.split() and not self.started

    @property
    def listing(self) -> str:
        return self.files.get("listing", "")

    @property
    def launcher_state(self) -> str:
        """alive, dead, elsewhere (on another login node), or empty if it is not there yet."""
        return self.files.get("launcher_state", "").strip()

    @property
    def launcher_exit(self) -> int | None:
        status = self.files.get("launcher.exit", "").strip()
        return int(status) if status.isdecimal() else None

    @property
    def job_id(self) -> str | None:
        """On a plain server, the launcher's process id."""
        if self.scheduler == "none":
            return next(iter(self.files.get("launcher", "").split()[1:]), None)
        return (self.started or {}).get("job_id") or (self.closed or {}).get("job_id")

    def _facts(self, name: str) -> Facts | None:
        try:
            facts = json.loads(self.files[name])
        except (KeyError, ValueError):
            return None
        return facts if isinstance(facts, dict) else None


def records_in(sections: Sections) -> list[Record]:
    records: list[Record] = []
    now = 0.0
    for name, text in sections:
        if name == "now":
            now = float(text)
        elif name == "record":
            records.append(Record(text, now))
        elif records:
            records[-1].files[name] = text
    return records
