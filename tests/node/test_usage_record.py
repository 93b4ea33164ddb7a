"""A job's samples take the same room however long it runs, and their figures stay right."""

import json
import os
import pickle
import random

import pytest

from jupyterlab_gpu.node.usage import pace
from jupyterlab_gpu.node.usage.series import Series, step_for
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.folder import Folder
from jupyterlab_gpu.record.usage import (
    MOST_POINTS,
    GpuUsage,
    Measure,
    Usage,
    latest_usage,
    usage_to_json,
)


def readings(seed):
    """From a moment to ten years of them, with gaps, failures and a rare spike."""
    rng = random.Random(seed)
    pause, age = 10 ** rng.uniform(-1, 5), 0.0
    for _ in range(round(10 ** rng.uniform(0, 3.5))):
        start = age + (pause * rng.uniform(0, 50) if rng.random() < 0.02 else 0)
        age = start + pause * rng.uniform(0.7, 1.3)
        value = rng.choices([0, rng.randrange(101), 10**12, None], [20, 70, 0.2, 10])[0]
        yield start, age, value


@pytest.mark.parametrize("seed", range(60))
def test_means_peaks_and_charts_are_those_of_every_reading_in_bounded_room(seed):
    everything = list(readings(seed))
    means, peaks = Series(charts_peaks=False), Series(charts_peaks=True)
    for reading in everything:
        means.add(*reading)
        peaks.add(*reading)
    age, read = everything[-1][1], [each for each in everything if each[2] is not None]

    def between(first, last):
        parts = ((min(end, last) - max(start, first), value) for start, end, value in read)
        parts = [(seconds, value) for seconds, value in parts if seconds > 0]
        if not parts:
            return None, None
        mean = sum(seconds * value for seconds, value in parts) / sum(each[0] for each in parts)
        return pytest.approx(mean, rel=1e-6, abs=0.006), max(value for _, value in parts)

    measure, step = means.measure(age), step_for(age)
    assert (measure.mean, measure.peak, measure.samples) == (*between(0, age), len(read))
    wanted = [between(n * step, (n + 1) * step) for n in range(len(measure.points))]
    assert list(zip(measure.points, peaks.measure(age).points, strict=True)) == wanted
    if read:
        assert min(age, MOST_POINTS / 2) <= len(measure.points) <= MOST_POINTS
    assert len(pickle.dumps(means)) < 3000
    assert len(usage_to_json(Usage(age, step, cores=measure))) < 1700


def test_the_folder_keeps_two_files_of_samples_and_then_one_that_fits_the_room_set_aside(tmp_path):
    folder = Folder(str(tmp_path))
    busy = Measure(33.333, 99.5, 10**8, 10**7, [33.33] * MOST_POINTS)
    memory = busy._replace(points=[200 * 2**30] * MOST_POINTS)
    gpu = GpuUsage(7, "NVIDIA H200 NVL", 200 * 2**30, utilization=busy, memory=memory)
    usage = Usage(10**8, 2**21, cores=busy, memory=memory, gpus=[gpu] * 8)
    folder.set_space_aside_for_usage()
    (room,) = (path.stat().st_size for path in tmp_path.iterdir())

    for number in range(1, 50):
        folder.write_usage_so_far(number, usage._replace(seconds=number))

    kept = sorted((tmp_path / files.SAMPLES).iterdir())
    assert [path.name for path in kept] == ["48", "49"]
    assert latest_usage(path.read_text() for path in kept).seconds == 49
    folder.write_usage(usage)
    assert os.listdir(tmp_path) == [files.USAGE]
    text = (tmp_path / files.USAGE).read_text()
    assert (latest_usage([text]), len(text) < room) == (usage, True)


@pytest.mark.parametrize(
    "text", ["", "[]", "null", '{"seconds": 9, "gpus": 3}', '{"seconds": 9, "step": 0}', "[" * 9999]
)
def test_a_damaged_file_gives_way_to_the_one_before(text):
    assert latest_usage([usage_to_json(Usage(5)), text]).seconds == 5


def test_a_field_of_the_wrong_type_reads_as_not_measured():
    fields = {
        "seconds": 5,
        "cores": {"mean": float("nan"), "points": ["x"]},
        "memory": [1],
        "x": {},
    }

    assert latest_usage([json.dumps(fields)]) == Usage(5)


@pytest.mark.parametrize("cost", [0.0001, 0.002, 0.05, 1])
def test_costly_samples_come_less_often_and_one_slow_start_changes_nothing(cost, monkeypatch):
    monkeypatch.setattr(pace.time, "clock_gettime", lambda _: 0)
    steady, spent, age = pace.Pace(0.001), 30.0, 0.0
    steady.note_sample(spent)
    assert steady.next_pause(age) < 1.5

    for _ in range(1000):
        spent += cost
        steady.note_sample(spent)
        age += steady.next_pause(age)

    assert (spent - 30) / age < 0.00105
    assert age / 1000 < max(5.5, 1100 * cost)
