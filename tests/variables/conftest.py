import os
import shutil

import pytest

from tests.server.lab import Session
from tests.variables.jobs import Jobs


@pytest.fixture(scope="package")
def session(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    config = home / ".config/gpunb/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('[sites.local]\nkeep_variables = "200M"\n')
    with Session(home, {"PATH": os.defpath, "HOME": str(home)}) as started:
        yield started


@pytest.fixture
def jobs(session):
    jobs = Jobs(session)
    yield jobs
    jobs.shut_down()
    shutil.rmtree(jobs.folder, ignore_errors=True)
