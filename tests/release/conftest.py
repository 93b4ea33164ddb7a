import contextlib

import pytest

from tests.release.computer import Computer


@pytest.fixture
def computer(tmp_path):
    with contextlib.closing(Computer(tmp_path)) as computer:
        yield computer
