"""A job script's output can be read in the session's folder, also while a scheduler holds it."""

import pytest

from jupyterlab_gpu.job.pbs import PbsJob
from jupyterlab_gpu.node import script_output
from jupyterlab_gpu.node.script_output import ScriptOutput
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.folder import Folder


@pytest.fixture
def spool(tmp_path):
    with (tmp_path / "12.server.OU").open("ab", buffering=0) as file:
        yield file


def show(tmp_path, file):
    """As for a job whose errors are joined to its output."""
    descriptors = dict.fromkeys([files.STDOUT, files.STDERR], file.fileno())
    return ScriptOutput(Folder(str(tmp_path)), PbsJob.spool_pattern, descriptors)


def test_a_file_in_its_real_place_is_linked_to(tmp_path):
    with (tmp_path / "train.o12").open("w") as file:
        show(tmp_path, file).catch_up()

    assert (tmp_path / files.STDOUT).readlink().name == "train.o12"


def test_a_spool_is_copied_as_it_grows_and_the_copy_outlasts_it(tmp_path, spool):
    output, copy = show(tmp_path, spool), tmp_path / files.STDOUT
    for line in (b"one\n", b"", b"two\n"):
        spool.write(line)
        output.catch_up()
    (tmp_path / "12.server.OU").unlink()

    assert (copy.read_text(), copy.stat().st_mode & 0o077) == ("one\ntwo\n", 0)
    assert not (tmp_path / files.STDERR).exists()


def test_a_copy_that_is_cut_short_says_so_once(tmp_path, spool, monkeypatch):
    monkeypatch.setattr(script_output, "_MOST_BYTES", 4)
    output = show(tmp_path, spool)
    for text in (b"1234", b"56", b"78"):
        spool.write(text)
        output.catch_up()

    kept, remark = (tmp_path / files.STDOUT).read_text().splitlines()
    assert kept == "1234"
    assert "the rest is only in" in remark
