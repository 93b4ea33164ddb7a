"""Streams that are opened ahead of a page's connections."""

import io

import pytest

from jupyterlab_gpu.client.tunnel import spare_streams
from jupyterlab_gpu.client.tunnel.spare_streams import COUNT, SpareStreams
from tests.waiting import PATIENCE, wait_for


@pytest.fixture
def opened():
    return []


@pytest.fixture
def spares(opened):
    def open_one():
        opened.append(stream := io.BytesIO())
        return stream

    return SpareStreams(open_one)


def test_each_spare_is_given_out_once_and_then_new_ones_are_opened(spares, opened, monkeypatch):
    monkeypatch.setattr(spare_streams, "_SECONDS", PATIENCE)
    spares.prepare()
    spares.prepare()

    taken = {spares.take() for _ in range(COUNT + 1)}

    assert len(taken) == len(opened) == COUNT + 1


def test_one_that_is_not_taken_soon_is_closed(spares, opened, monkeypatch):
    monkeypatch.setattr(spare_streams, "_SECONDS", 0)

    spares.prepare()

    wait_for(lambda: sum(stream.closed for stream in opened) == COUNT, "them to close")
    assert not spares.take().closed
