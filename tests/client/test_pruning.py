"""Which old records and payloads are cleared away, as docs/sessions.md promises."""

import json
import os
import time

import pytest

from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.remote.pruning import Entry, expired
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import FORMAT, Description, to_json
from jupyterlab_gpu.record.snapshot import Record

DAY = 86400
OLD, OWN, OTHER = "0123456789abcdef", "f" * 16, "a" * 16
CLOSED, PAYLOAD = f"sessions/s/{files.CLOSED}", f"payload/{OLD}"

USES_IT = to_json(Description(FORMAT, payload=OLD))
USES_ANOTHER = to_json(Description(FORMAT, payload=OTHER))
NEWER = json.dumps({"format": FORMAT + 1, "code": {"digest": OLD}})
DAMAGED = USES_IT[:-10]
UNREADABLE = object()  # it is in the listing, and could not be opened
MISSING = None

#: The case, the age of each path, the session.json of the session "s", and the folders that go.
POLICY = [
    ("closed for 14 days", {CLOSED: 14 * DAY}, USES_IT, {"sessions/s"}),
    ("closed for less", {CLOSED: 14 * DAY - 1}, USES_IT, set()),
    ("closed in the future", {CLOSED: -99 * DAY}, USES_IT, set()),
    ("closed, in a newer format", {CLOSED: 99 * DAY}, NEWER, set()),
    ("closed and damaged", {CLOSED: 99 * DAY}, DAMAGED, set()),
    ("closed and unreadable", {CLOSED: 99 * DAY}, UNREADABLE, set()),
    ("payload unused for 7 days", {PAYLOAD: 7 * DAY}, USES_ANOTHER, {PAYLOAD}),
    ("payload unused for less", {PAYLOAD: 7 * DAY - 1}, USES_ANOTHER, set()),
    ("payload of a live record", {PAYLOAD: 99 * DAY}, USES_IT, set()),
    ("payload of a newer record", {PAYLOAD: 99 * DAY}, NEWER, set()),
    ("payload of a damaged record", {PAYLOAD: 99 * DAY}, DAMAGED, set()),
    ("payload beside an unreadable record", {PAYLOAD: 99 * DAY}, UNREADABLE, set()),
    ("payload beside an emptied record", {PAYLOAD: 99 * DAY}, "", {PAYLOAD}),
    ("payload beside a folder that is no record", {PAYLOAD: 99 * DAY}, MISSING, {PAYLOAD}),
    ("payload of a closed record", {PAYLOAD: 99 * DAY, CLOSED: 0}, USES_IT, {PAYLOAD}),
    ("our own payload", {f"payload/{OWN}": 99 * DAY}, USES_ANOTHER, set()),
    ("the user's files", {"payload/notes": 99 * DAY, f"{PAYLOAD}.bak": 99 * DAY}, MISSING, set()),
    ("half an upload", {"payload/.draft-a": DAY}, UNREADABLE, {"payload/.draft-a"}),
    ("an upload under way", {"sessions/.draft-a": DAY - 1}, MISSING, set()),
]


@pytest.mark.parametrize(
    ("ages", "description", "gone"), [pytest.param(*row, id=case) for case, *row in POLICY]
)
def test_only_what_is_old_and_surely_unused_goes(ages, description, gone):
    entries = [Entry(path, 0, age) for path, age in ages.items()]
    texts = {files.DESCRIPTION: description} if isinstance(description, str) else {}
    record = Record("s", 0, texts, "" if description is MISSING else files.DESCRIPTION)

    assert {entry.folder for entry in expired(entries, [record], OWN)} == gone


def make_old(path):
    long_ago = time.time() - 30 * DAY
    os.utime(path, (long_ago, long_ago))


def old_folder(path):
    path.mkdir(parents=True)
    (path / "file").touch()
    make_old(path)
    return path


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_a_new_session_clears_old_things_away_and_leaves_no_trace(slurm):
    record = old_folder(slurm.state_dir / "sessions/s")
    (record / files.DESCRIPTION).write_text(USES_IT)
    (record / files.CLOSED).write_text("{}")
    make_old(record / files.CLOSED)
    old_folder(slurm.state_dir / PAYLOAD)
    old_folder(slurm.state_dir / "sessions/.draft-cut short")

    session = slurm.submit()

    assert names_in(slurm.state_dir / "sessions") == {session.id}
    assert names_in(slurm.state_dir / "payload") == {payload.digest()}


def test_a_payload_that_is_touched_after_its_age_was_read_is_spared(slurm):
    touched = old_folder(slurm.state_dir / PAYLOAD)
    old_folder(slurm.state_dir / "payload" / OTHER)
    slurm.before("discard", touched.touch)  # as another gpunb's survey does

    slurm.new_owner()[0].login_node().prune()

    assert names_in(slurm.state_dir / "payload") == {OLD, payload.digest()}
    assert names_in(touched) == {"file"}
