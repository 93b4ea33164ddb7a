"""Decides which old records and payloads to clear away from the cluster."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...record import files
from ...record.contents import FORMAT
from ...record.snapshot import Record
from .. import shell
from .call_format import Reply

_DAY = 86400
#: After this a closed record is shelved. It has an hour to spare for a file server's clock.
RECENT_SECONDS = _DAY + 3600
CLOSED_RECORD_SECONDS = 14 * _DAY
UNUSED_PAYLOAD_SECONDS = 7 * _DAY
#: For an upload or an installation that was cut short.
UNFINISHED_SECONDS = _DAY


@dataclass(frozen=True)
class Entry:
    """Something in the state folder: a record's closed.json, a payload, or half an upload."""

    path: str  # from the state folder
    changed_at: int
    age: int  # seconds

    @property
    def folder(self) -> str:
        return self.path.removesuffix(f"/{files.CLOSED}")

    @property
    def name(self) -> str:
        return self.folder.rpartition("/")[2]


def ages_call(state_dir: str) -> str:
    """Shelves records that are no longer recent, and asks for what `read_entries` reads."""
    minutes = (str(seconds // 60) for seconds in (RECENT_SECONDS, CLOSED_RECORD_SECONDS))
    return shell.words(["show_ages", state_dir, *minutes])


def read_entries(reply: Reply) -> list[Entry]:
    """Reads the reply of `show_ages`."""
    now = int(reply.get("clock") or 0)
    times = ((path, text.strip()) for path, text in reply.each("changed"))
    return [Entry(path, int(at), now - int(at)) for path, at in times if at.isdecimal()]


def expired(entries: Sequence[Entry], records: Sequence[Record], own_payload: str) -> list[Entry]:
    """Those whose folders should go.

    `records` are those that are open, and those that have an entry.
    A record that is not closed may be running on another cluster, so it keeps its payload. One in
    another format is left for the gpunb that knows it.
    """
    closed = {entry.name for entry in entries if entry.path != entry.folder}
    may_be_live = [record for record in records if record.id not in closed]
    in_our_format = {record.id for record in records if record.description.format == FORMAT}

    def should_go(entry: Entry) -> bool:
        if entry.name.startswith(".draft-"):
            return entry.age >= UNFINISHED_SECONDS
        if entry.path != entry.folder:
            return entry.age >= CLOSED_RECORD_SECONDS and entry.name in in_our_format
        is_payload = re.fullmatch(r"[0-9a-f]{16}", entry.name) and entry.name != own_payload
        in_use = any(record.may_use_payload(entry.name) for record in may_be_live)
        return bool(is_payload) and not in_use and entry.age >= UNUSED_PAYLOAD_SECONDS

    return list(filter(should_go, entries))
