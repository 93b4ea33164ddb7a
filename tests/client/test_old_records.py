"""A command's cost follows the live sessions, and old ones can still be found."""

import json
import os
import time

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sessions.choose import choose
from jupyterlab_gpu.client.sessions.past import recent_sessions
from jupyterlab_gpu.record import files
from tests.client.stand_in_cluster import REQUEST
from tests.client.test_session import FORMAT_1

DAY = 86400


def write_record(slurm, id, days, closed=True, job_id="5", request=(), **described):
    """As the first release wrote one, that many days ago."""
    folder, at = slurm.state_dir / "sessions" / id, time.time() - days * DAY
    folder.mkdir(mode=0o700)
    request = {**FORMAT_1["request"], **dict(request)}
    facts = {**FORMAT_1, "id": id, "cluster": "test", "created": at - 60, "request": request}
    contents = {
        files.DESCRIPTION: facts | described,
        files.STARTED: {"job_id": job_id, "node": "besso", "at": at - 50},
        **({files.CLOSED: {"job_id": job_id, "ending": None, "at": at}} if closed else {}),
    }
    for name, content in contents.items():
        (folder / name).write_text(json.dumps(content))
    if not closed:
        (folder / files.TOKEN).write_text("secret")
    for path in (*folder.iterdir(), folder):
        os.utime(path, (at, at))
    return folder


def list_sessions(slurm):
    node = slurm.log_in()
    sessions = recent_sessions(node)
    node.prune()
    return sessions


def connect(slurm):
    owner = slurm.new_owner()[0]
    session = owner.start(REQUEST, new=False)
    owner.stop()
    os.rename(slurm.folder(session), slurm.state_dir / session.id)
    slurm.forget_job()


def cost(slurm, command):
    calls, size = len(slurm.calls), slurm.bytes_moved
    command(slurm)
    return len(slurm.calls) - calls, slurm.bytes_moved - size


@pytest.mark.parametrize(("command", "days"), [(list_sessions, 3), (connect, 3), (connect, 0.1)])
def test_closed_records_add_no_calls_and_no_bytes(slurm, command, days):
    calls, size = cost(slurm, command)
    for number in range(300):
        write_record(slurm, f"old-{number}", days)

    for _ in ("before they are shelved", "and after"):
        assert cost(slurm, command) == (calls, pytest.approx(size, abs=900))  # 3 bytes a record


def test_any_number_of_jobs_that_have_just_gone_take_the_same_calls(slurm):
    def finish(numbers):
        for n in numbers:
            request = {"scheduler_args": [f"--dependency=after:{n}"]}
            named = {"job_name": "train"} if n % 2 else {}
            write_record(slurm, f"gone-{n}", 0, False, str(100 + n), request, **named)
        return cost(slurm, list_sessions)[0]

    assert finish(range(2)) == finish(range(2, 100))
    assert len(list(slurm.state_dir.glob(f"sessions/*/{files.CLOSED}"))) == 100
    assert not list(slurm.state_dir.glob(f"sessions/*/{files.TOKEN}"))


def test_the_list_has_the_live_and_the_last_days_in_order(slurm):
    for id, days in {"old": 3, "yesterday": 1.01, "early": 0.9, "late": 0.1}.items():
        write_record(slurm, id, days)
    write_record(slurm, "unseen", 40, closed=False)
    live = slurm.submit()

    assert [each.id for each in list_sessions(slurm)] == ["unseen", "early", "late", live.id]


def test_an_old_session_is_found_by_its_id_name_job_or_profile(slurm):
    for number in range(60):
        write_record(slurm, f"other-{number}", 3 + number / 100)
    write_record(slurm, "cafe-0001", 9, job_id="71", request={"name": "Café"}, profile="mig")
    write_record(slurm, "cafe-0002", 8, request={"name": "Café"})
    write_record(slurm, "cafe-0003", 7, request={"name": "Café"}, cluster="another")
    write_record(slurm, "latest", 2.5)
    long_running = write_record(slurm, "long", 2, created=time.time() - 6 * DAY)
    list_sessions(slurm)

    def chosen(wanted, profile=None):
        return choose(slurm.log_in(), "logs", wanted, profile).id

    assert long_running.stat().st_mode & 0o7777 == 0o1700
    assert chosen("cafe-0001") == chosen("71") == chosen(None, "mig") == "cafe-0001"
    assert chosen("Café") == "cafe-0002"
    assert chosen(None) == "latest"
    for wrong in ("cafe", "cafe-0003", "../sessions/latest", "*"):
        with pytest.raises(Failure, match="no session called"):
            chosen(wrong)


def test_a_shelved_record_is_cleared_away_in_its_time(slurm):
    kept, old = write_record(slurm, "kept", 13), write_record(slurm, "old", 13)
    list_sessions(slurm)
    for path in (old / files.CLOSED, old):
        os.utime(path, (0, time.time() - 14.1 * DAY))

    list_sessions(slurm)

    assert list(kept.parent.iterdir()) == [kept]
