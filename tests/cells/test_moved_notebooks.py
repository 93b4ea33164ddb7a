"""Which runs belong to a notebook that has another path than when they ran."""

import json
import uuid

import pytest

from jupyterlab_gpu.server.recording.moved_notebooks import runs_under_old_names
from tests.cells.kernel import Kernel

CELL = str(uuid.UUID(int=1))


def is_taken_over(old, cell, code="work()"):
    run = Kernel().request(cell)
    run.update_facts(path=str(old))
    return runs_under_old_names([run], "/new.ipynb", {cell: code}) == {run}


@pytest.mark.parametrize(
    ("in_old_file", "expected"),
    [(None, True), (str(uuid.UUID(int=2)), True), (CELL, False)],
    ids=["renamed", "its name reused", "copied"],
)
def test_a_run_follows_its_cell_unless_the_old_file_still_has_it(tmp_path, in_old_file, expected):
    old = tmp_path / "Untitled.ipynb"
    if in_old_file:
        old.write_text(json.dumps({"cells": [{"id": in_old_file}]}))

    assert is_taken_over(old, CELL, "edited()") == expected


def test_a_cell_that_is_only_numbered_needs_the_same_code_too(tmp_path):
    assert is_taken_over(tmp_path / "gone.ipynb", "0")
    assert not is_taken_over(tmp_path / "gone.ipynb", "0", "other()")
