import os

import pytest

from tests.client.fakes import Clock
from tests.client.stand_in_cluster import StandInCluster


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, in which the client also keeps its state."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def slurm(tmp_path, home, clock, monkeypatch):
    """A login node with real bash and a stand-in for Slurm, on the fake clock."""
    cluster = StandInCluster(tmp_path, home, clock, monkeypatch)
    yield cluster
    cluster.release_sbatch()
