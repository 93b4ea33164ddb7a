"""What every scheduler in the registry must do inside a job. tests/client has the other half."""

import pytest

from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.job import JOB_TYPES, find, gpu_grant
from jupyterlab_gpu.job.current import GpuGrant, Limits
from tests.client.stand_ins import folder_of_tools, stand_in

pytestmark = pytest.mark.parametrize("kind", JOB_TYPES.values(), ids=list(JOB_TYPES))


def variables_of(kind):
    return {**dict.fromkeys(kind.telltale_variables, "set"), kind.id_variable: "4711"}


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The only folder on PATH, even in a login shell."""
    folder = folder_of_tools(tmp_path / "bin")
    (tmp_path / ".bash_profile").write_text(f"PATH='{folder}'\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(folder))
    return folder


def test_it_is_found_from_its_variables(kind):
    environ = {**variables_of(kind), kind.cluster_variable: "test"}
    job = find(environ)

    assert (type(job), job.id, job.cluster) == (kind, "4711", "test")
    assert SCHEDULERS[job.scheduler].has_queue


def test_it_is_not_found_without_any_one_of_them(kind):
    for missing in variables_of(kind):
        assert find({name: "1" for name in variables_of(kind) if name != missing}) is None


def test_among_other_schedulers_variables_it_is_found_by_name(kind):
    others = [other for other in JOB_TYPES.values() if other is not kind]
    theirs = {name: "1" for other in others for name in variables_of(other)}

    assert type(find({**theirs, **variables_of(kind)}, kind.scheduler)) is kind
    assert find(theirs, kind.scheduler) is None


def test_it_says_nothing_of_gpus_outside_its_jobs(kind):
    assert kind.gpu_grant({}) == kind.gpu_grant({"CUDA_VISIBLE_DEVICES": "0"}) == GpuGrant()


def test_it_can_tell_a_job_with_no_gpu_exactly_if_the_client_counts_on_that(kind):
    assert gpu_grant(variables_of(kind)).none == SCHEDULERS[kind.scheduler].tells_job_of_no_gpu


def test_with_its_commands_missing_it_has_no_limits_and_cannot_cancel(kind, tools):
    job = kind(variables_of(kind))

    assert job.limits() == Limits()
    assert "not found" in job.cancel()


@pytest.mark.parametrize("status", [0, 1])
def test_with_its_commands_silent_it_has_no_limits(kind, tools, tmp_path, status):
    # bash calls this in place of any command that it cannot find, so none need be named here.
    with (tmp_path / ".bash_profile").open("a") as profile:
        profile.write(f"command_not_found_handle() {{ : >~/asked; return {status}; }}\n")

    assert kind(variables_of(kind)).limits() == Limits()
    assert (tmp_path / "asked").exists()


def test_its_cancel_command_is_run_and_names_the_job(kind, tools, tmp_path):
    job = kind(variables_of(kind))
    stand_in(tools / job.cancel_command()[0], 'echo "$@" >"$HOME/cancelled"')

    assert job.cancel() is None
    assert "4711" in (tmp_path / "cancelled").read_text().split()
