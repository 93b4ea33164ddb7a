"""Which of a session's jobs speaks for it."""

import json

import pytest

from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.sessions.session import Session, by_session
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.snapshot import Record
from tests.client.test_session import FORMAT_1


def job(number, state, ended_at=None, stop=None):
    texts = {files.DESCRIPTION: json.dumps(FORMAT_1)}
    if ended_at:
        texts[files.ENDED] = json.dumps({"reason": "signal", "at": ended_at})
    if stop is not None:
        texts[files.STOP] = stop
    record = Record("a-12ab" + (f".{number}" if number > 1 else ""), 9000, texts)
    return Session(record, Job(str(number), "", State(state)))


@pytest.mark.parametrize(
    ("jobs", "current", "following"),
    [
        ([job(1, "running"), job(2, "queued")], "1", "2"),
        ([job(1, "running"), job(2, "running")], "1", "2"),
        ([job(1, "unknown"), job(2, "unknown")], "1", "2"),
        ([job(1, "running", 10), job(2, "running")], "2", None),
        ([job(1, "running"), job(2, "ended", 10)], "1", "2"),
        ([job(1, "running"), job(2, "queued", stop=files.WITHDRAWN)], "1", None),
        ([job(9, "running"), job(10, "queued"), job(11, "ended", 10)], "9", "10"),
        ([job(1, "ended", 20), job(2, "ended", 10)], "1", "2"),
        ([job(1, "ended", 10), job(2, "ended", 20)], "2", None),
        ([job(1, "ended", 10), job(2, "ended", 20, files.WITHDRAWN)], "1", None),
    ],
)
def test_it_is_the_first_that_is_live_or_else_the_last_to_end(jobs, current, following):
    (session,) = by_session(reversed(jobs))

    assert (session.id, session.job_id) == ("a-12ab", current)
    assert (session.next and session.next.job_id) == following
    assert all(session.is_called(each.job_id) for each in jobs)
