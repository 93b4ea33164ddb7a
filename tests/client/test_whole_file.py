"""A file on this computer is replaced all at once, or not at all."""

import pytest

from jupyterlab_gpu.client.whole_file import write_whole


def test_the_users_own_file_keeps_its_link_and_its_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch()
    real.chmod(0o640)
    link.symlink_to(real)

    write_whole(link, b"new", mode=0o600, is_users_own=True)

    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_file_of_gpunbs_gets_the_mode_that_is_given(tmp_path):
    key = tmp_path / "key"
    key.touch(0o644)

    write_whole(key, b"secret", mode=0o600)

    assert key.stat().st_mode & 0o777 == 0o600


def test_a_failure_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()

    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "folder", b"new")

    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
