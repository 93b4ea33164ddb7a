"""What gpunb adds to the words with which a scheduler refuses a job."""

from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.sessions.refusals import never_starts, rejected
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.record.contents import Description
from tests.client.described_cluster import DescribedCluster

RECORD = SimpleNamespace(description=Description(scheduler="slurm"), number=1)


@pytest.fixture
def node():
    survey, login = SimpleNamespace(user="alice"), LoginSettings("lab", "login")
    return SimpleNamespace(ask=DescribedCluster(), survey=survey, login=login)


@pytest.mark.parametrize(
    "words",
    [
        "sbatch: error: Batch job submission failed: Invalid partition name specified",
        "srun: error: Unable to allocate resources: Requested node configuration is not available",
        "srun: error: Unable to allocate resources: Invalid generic resource (gres) specification",
        "sbatch: error: Batch job submission failed: Requested time limit is invalid",
        'Unable to run job: unknown resource "k80"',
        "error: no suitable queues",
        "Too many processors requested. Job not submitted.",
    ],
)
def test_a_rejection_over_resources_lists_what_the_cluster_offers(node, words):
    assert "This cluster offers:\n--partition" in rejected(node, RECORD, words).evidence


@pytest.mark.parametrize(
    "words",
    [
        "sbatch: unrecognized option '--mial-type=all'",
        "srun: error: Unable to allocate resources: Job dependency problem",
        "sbatch: error: Unable to open file /home/alice/.gpunb/sessions/a/job.sh",
        "qsub: Bad UID for job execution",
    ],
)
def test_any_other_rejection_has_the_schedulers_words_alone(node, words):
    assert rejected(node, RECORD, words).evidence == words


@pytest.mark.parametrize(
    ("why", "has_offers"),
    [
        ("it asks for more time than the partition allows", True),
        ("a job that it depends on did not end in the way that it needs", False),
    ],
)
def test_the_same_holds_for_a_job_that_can_never_start(node, why, has_offers):
    job = Job("17", "", State.QUEUED, waiting_for=why, can_never_start=True)

    assert ("This cluster offers" in never_starts(node, RECORD, job).evidence) == has_offers
