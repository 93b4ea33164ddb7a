"""How the user's Jupyter program is run, with one slow import put off."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "jupyterlab_gpu"
SLOW = "print('imported'); OTHER = 7\ndef is_valid_syntax(term, value): return term + value"


def run_program(tmp_path, code):
    (tmp_path / "program").write_text(code)
    command = [sys.executable, "-S", PACKAGE / "hooks/run_server.py", tmp_path / "program", "-x"]
    return subprocess.run(command, capture_output=True, text=True, env={})


def test_the_program_runs_as_if_it_had_been_started_itself(tmp_path):
    done = run_program(tmp_path, "import sys; print(__name__, sys.argv, sys.path[0]); sys.exit(3)")

    arguments = [str(tmp_path / "program"), "-x"]
    assert (done.returncode, done.stdout) == (3, f"__main__ {arguments} {tmp_path}\n")


def test_top_and_pgrep_know_it_by_the_programs_name(tmp_path):
    assert run_program(tmp_path, "print(open('/proc/self/comm').read())").stdout.split() == [
        "program"
    ]


@pytest.mark.parametrize(
    ("use", "result"), [("is_valid_syntax('a', 'b')", "ab"), ("slow.OTHER", "7")]
)
def test_the_slow_package_is_imported_on_first_use(tmp_path, use, result):
    (tmp_path / "rfc3987_syntax.py").write_text(SLOW)
    imports = "import rfc3987_syntax as slow; from rfc3987_syntax import is_valid_syntax"

    done = run_program(tmp_path, f"{imports}; print('started'); print({use}); print({use})")

    assert done.stdout.split() == ["started", "imported", result, result]


def test_an_environment_without_it_still_lacks_it(tmp_path):
    assert "ModuleNotFoundError" in run_program(tmp_path, "import rfc3987_syntax").stderr


@pytest.mark.parametrize(
    ("first_line", "python"),
    [
        (f"#!{sys.executable}", sys.executable),
        (f"#!{sys.executable} -s", ""),
        ("#!/usr/bin/env python3", ""),
        ("#!/bin/sh", ""),
        ("#!/gone/bin/python3", ""),
    ],
)
def test_only_a_program_that_plainly_names_its_python_is_run_so(tmp_path, first_line, python):
    (tmp_path / "program").write_text(f"{first_line}\n")
    script = '. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"; python_of program'
    environ = {**os.environ, "GPUNB_PAYLOAD": str(PACKAGE.parent)}

    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environ, capture_output=True)

    assert (done.stdout.decode().strip(), done.returncode) == (python, 0 if python else 1)
