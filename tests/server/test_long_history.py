"""What the recorder does again and again costs no more after many cells than after a few."""

import asyncio
import gc
import itertools
import logging
import sys
import tracemalloc
from types import SimpleNamespace
from unittest import mock

import pytest

from jupyterlab_gpu.cells import journal
from jupyterlab_gpu.cells.run import Run
from jupyterlab_gpu.server.recording.kernel_runs import KernelRuns
from jupyterlab_gpu.server.recording.other_sessions import OtherSessions
from jupyterlab_gpu.server.recording.recorder import Recorder

DATES = itertools.count(1)


def run_cell(runs, name, ends=True, code="work()"):
    """Runs a cell that shows one display, whose id is the run's name."""
    request = {"header": {"msg_id": name}, "content": {"code": code}, "metadata": {"cellId": "a"}}
    run = runs.on_request(request, "/n.ipynb")
    show(runs, name, "display_data", name)
    if ends:
        runs.on_message("status", next(DATES), name, {"execution_state": "idle"})
    return run


def show(runs, parent, kind, display):
    content = {"data": {"text/plain": "1"}, "transient": {"display_id": display}}
    runs.on_message(kind, next(DATES), parent, content)


def steps(work):
    """The number of lines, calls and returns that Python goes through for it."""
    counter, before = itertools.count(), sys.gettrace()

    def trace(*_):
        next(counter)
        return trace

    gc.collect()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return next(counter)


@pytest.fixture
def recorded(tmp_path):
    """Makes a recorder that has written the record of that many cells."""
    recorders = []

    def record(cells, **options):
        folder = tmp_path / str(len(recorders))
        folder.mkdir()
        recorder = Recorder(mock.Mock(), str(folder), logging.getLogger(__name__))
        recorders.append(recorder)
        runs = KernelRuns("kernel", recorder.journal)
        for number in range(cells):
            run_cell(runs, str(number), **options)
        recorder._tick()
        recorder._writer._writing.result()
        return SimpleNamespace(runs=runs, tick=recorder._tick, journal=recorder.journal)

    yield record
    for recorder in recorders:
        asyncio.run(recorder.close())


def test_an_idle_recorder_does_as_little_after_30_000_cells_as_after_30(recorded):
    few, many = recorded(30), recorded(30_000)

    assert len(many.journal.runs) == 30_000
    assert steps(many.tick) == steps(few.tick)


def test_an_idle_recorder_does_little_though_queued_cells_overfill_the_record(recorded):
    full = recorded(300, ends=False, code="#" * 100_000)

    assert full.journal.size > journal.MAX_BYTES
    assert steps(full.tick) < 2 * steps(recorded(30).tick)


@pytest.mark.parametrize("code", ["work()", "#" * 10_000], ids=["with room", "full"])
def test_a_new_cell_and_an_update_cost_the_same_however_many_came_before(recorded, code):
    def work_for(session):
        def work():
            run_cell(session.runs, "new", code=code)
            show(session.runs, "new", "update_display_data", "new")
            session.tick()

        return steps(work)

    assert work_for(recorded(3000, code=code)) < 1.5 * work_for(recorded(20, code=code))


def test_the_size_stays_true_as_runs_are_changed_cut_and_dropped(recorded):
    session = recorded(2500, code="#" * 10_000)
    dropped = run_cell(session.runs, "seen")
    dropped.update_facts(seen=dropped.changed)
    run_cell(session.runs, "large", ends=False)
    session.runs.on_message("stream", next(DATES), "large", {"name": "stdout", "text": "x" * 3**14})
    session.journal.trim()
    dropped.update_facts(saved=dropped.changed)

    assert session.journal.runs["large"].is_cut
    assert session.journal.size == sum(run.size for run in session.journal.runs.values())
    assert b'"id":"seen"' not in b"".join(session.journal.take_unwritten(everything=False))


def test_displays_that_were_cleared_take_no_memory(recorded):
    session = recorded(1)
    animation = run_cell(session.runs, "animation", ends=False)
    tracemalloc.start()
    try:
        for frame in range(3000):
            session.runs.on_message("clear_output", next(DATES), "animation", {"wait": True})
            show(session.runs, "animation", "display_data", f"frame {frame}")
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    show(session.runs, "animation", "update_display_data", "frame 2999")

    assert held < 100_000
    assert [entry.kind for entry in animation.entries()][-1] == "update_display_data"


def test_of_another_sessions_growing_record_only_what_could_be_offered_is_held(tmp_path):
    def runs_held():
        gc.collect()
        return sum(type(each) is Run for each in gc.get_objects())

    file, theirs = tmp_path / "other/cells.1.jsonl", journal.Journal()
    file.parent.mkdir()
    runs, others = KernelRuns("kernel", theirs), OtherSessions(tmp_path / "own")
    before = runs_held()

    for name in map(str, range(5)):
        for number in range(100):
            run = run_cell(runs, f"{name}-{number}")
            run.update_facts(seen=run.changed)
        with file.open("ab") as lines:
            lines.writelines(theirs.take_unwritten(everything=False))
        assert [run.id for _, run in others.unseen_or_unsaved("/n.ipynb")] == [f"{name}-99"]

    assert runs_held() - before <= len(theirs.runs) + 1
