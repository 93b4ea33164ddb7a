"""environment.sh leads where the same steps would by hand. It runs here, in a home of its own."""

import os
import subprocess

import pytest

from jupyterlab_gpu.client.remote.environment import environment_script
from jupyterlab_gpu.client.remote.payload import PACKAGE
from jupyterlab_gpu.client.sites.request import Environment, Request
from tests.client.stand_ins import stand_in

ENDS_FALSE = "export REACHED=yes\n[ -d /missing ] && export X=1\n"
STRICT = "set -euo pipefail; IFS=:\n"


@pytest.fixture
def inside(tmp_path):
    """What shell code prints inside an environment, with `~` for the home; or else the problem."""
    (tmp_path / "session").mkdir()
    environ = {
        "HOME": str(tmp_path),
        "PATH": os.defpath,
        "SHELL": "/bin/false",
        "GPUNB_PAYLOAD": str(PACKAGE.parent),
        "GPUNB_SESSION_DIR": str(tmp_path / "session"),
    }

    def run(code, folder=None, variables=(), **settings):
        script = environment_script(Request("x", environment=Environment(**settings), dir=folder))
        command = ["bash", "-c", script, "environment.sh", "sh", "-c", code]
        done = subprocess.run(
            command, env=environ | dict(variables), capture_output=True, text=True
        )
        problem = tmp_path / "session/problem"
        said = problem.read_text() if problem.exists() else done.stdout or done.stderr
        return said.strip().replace(str(tmp_path), "~")

    return run


def make_environment(folder, script=""):
    """One that passes for a venv and for conda's."""
    stand_in(folder / "bin/python", "")
    (folder / "conda-meta").mkdir()
    (folder / "etc/conda/activate.d").mkdir(parents=True)
    (folder / "etc/conda/activate.d/own.sh").write_text(script)
    (folder / "bin/activate").write_text(script)


@pytest.mark.parametrize("kind", ["venv", "conda"])
@pytest.mark.parametrize("start", ["", STRICT, "cd /; venv=x steps=x\n"])
def test_an_environments_own_script_may_end_false_or_change_the_shell(
    tmp_path, inside, kind, start
):
    make_environment(tmp_path / "proj/env", start + ENDS_FALSE)

    said = inside("echo $REACHED $PWD $(command -v python)", "proj", **{kind: "env"})

    assert said == "yes ~/proj ~/proj/env/bin/python"


def test_a_venvs_script_may_declare_its_exports(tmp_path, inside):
    make_environment(tmp_path / "env", 'declare -x REACHED="yes$#"\n')

    assert inside("echo $REACHED", venv="env") == "yes0"


def test_a_profile_or_pre_may_leave_the_shell_strict(tmp_path, inside):
    (tmp_path / ".profile").write_text(STRICT + ENDS_FALSE)
    make_environment(tmp_path / "env", "export ALSO=so$UNSET\n")

    assert inside("echo $REACHED $ALSO", pre=STRICT, venv="env") == "yes so"


@pytest.mark.parametrize(("kind", "variable"), [("venv", "VIRTUAL_ENV"), ("conda", "CONDA_PREFIX")])
def test_a_relative_environment_is_from_dir_or_else_from_home(tmp_path, inside, kind, variable):
    for place in ("proj/envs/a", "envs/a", "envs/b"):
        make_environment(tmp_path / place)
    (tmp_path / "proj/envs/b").mkdir()

    assert inside(f"echo ${variable}", "proj", **{kind: "./envs/a"}) == "~/proj/envs/a"
    assert inside(f"echo ${variable}", "~/proj", **{kind: "envs/b"}) == "~/envs/b"
    assert inside(f"echo ${variable}", **{kind: "envs/a"}) == "~/envs/a"
    assert "~/proj/envs/c" in inside("true", "proj", **{kind: "envs/c"})


def test_a_relative_image_and_binds_are_from_dir(tmp_path, inside):
    stand_in(tmp_path / "tools/apptainer", 'shift 6; echo "$@"')
    for name in ("proj/x.sif", "proj/data", "data", "models"):
        stand_in(tmp_path / name, "")
    binds = ("data:/data:ro,models", "/scratch")

    said = inside("true", "proj", pre="PATH=~/tools:$PATH", container="x.sif", binds=binds)

    assert said == "--bind ~/proj/data:/data:ro,~/models --bind /scratch ~/proj/x.sif sh -c true"


@pytest.mark.parametrize(
    ("assigned", "kept"),
    [
        ({"ROCR_VISIBLE_DEVICES": "2"}, "2|-|-"),
        ({"ROCR_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}, "0|-|0"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "-|-|"),
        ({}, "7|7|7"),
    ],
)
def test_a_profile_cannot_change_the_gpus_that_a_job_was_given(tmp_path, inside, assigned, kept):
    names = [f"{runtime}_VISIBLE_DEVICES" for runtime in ("ROCR", "HIP", "CUDA")]
    (tmp_path / ".profile").write_text(STRICT + "".join(f"export {name}=7\n" for name in names))
    show = "|".join(f"${{{name}--}}" for name in names)

    assert inside(f'echo "{show}"', variables=assigned) == kept


@pytest.mark.parametrize(
    ("files", "variables", "option"),
    [
        ([], {}, "--nv"),
        (["dev/kfd"], {"CUDA_VISIBLE_DEVICES": "0"}, "--rocm"),
        (["dev/kfd", "sys/module/nvidia"], {}, "--nv"),
        (["dev/kfd", "sys/module/nvidia"], {"ROCR_VISIBLE_DEVICES": "0"}, "--rocm"),
    ],
)
def test_a_container_gets_the_gpus_that_the_node_has(tmp_path, inside, files, variables, option):
    stand_in(tmp_path / "tools/apptainer", 'echo "$1 $2 $3"')
    for name in ("x.sif", *files):
        stand_in(tmp_path / name)
    variables = {**variables, "GPUNB_SYSTEM_ROOT": str(tmp_path)}

    said = inside("true", variables=variables, pre="PATH=~/tools:$PATH", container="x.sif")

    assert said == f"exec {option} --bind"
