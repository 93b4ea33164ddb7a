"""A call whose answer nobody reads, as after Ctrl-C, leaves no file on the login node."""

import os
import shlex
import signal
import subprocess

import pytest

from jupyterlab_gpu.client.remote import call_format, payload


@pytest.fixture
def left_by(tmp_path):
    def run(command, script=b""):
        (tmp_path / "tmp").mkdir()
        environ = {"PATH": os.defpath, "HOME": str(tmp_path), "TMPDIR": str(tmp_path / "tmp")}
        gone, output = os.pipe()
        os.close(gone)
        done = subprocess.run(command, input=script, stdout=output, env=environ)
        os.close(output)
        assert done.returncode == -signal.SIGPIPE
        return os.listdir(tmp_path / "tmp")

    return run


def test_a_look_inside_the_environment(left_by, tmp_path):
    call = shlex.join(["inside", str(tmp_path), "digest", "bash", f"touch {tmp_path}/ran"])
    script = call_format.script_for(call, "mark", run_profile=False)

    assert left_by(["bash"], script + b'SECRET=set-by-pre exec "$@"\n') == []
    assert (tmp_path / "ran").exists()


def test_a_look_at_the_login_profile(left_by, tmp_path):
    (tmp_path / ".profile").write_text("touch ~/ran\n")

    assert left_by(["bash", payload.PACKAGE / "scripts/inspect-login.sh", tmp_path]) == []
    assert (tmp_path / "ran").exists()
