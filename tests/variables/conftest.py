import os
import shutil

import pytest

from tests.server.lab import Session
from tests.variables.jobs import Jobs


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with Session(home, {"PATH": os.defpath, "HOME": str(home)}) as started:
        yield started


@pytest.fixture
def jobs(session):
    jobs = Jobs(session)
    yield jobs
    jobs.shut_down()
    shutil.rmtree(jobs.folder, ignore_errors=True)
