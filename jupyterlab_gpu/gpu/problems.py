"""What can be wrong with a job's request for GPUs, whatever their make."""

from .model import Problem

ASK_FOR_A_GPU = "Start a session that asks for one, as in: gpunb connect SITE --gpus 1"
NOT_REQUESTED = Problem("This job did not ask for a GPU.", ASK_FOR_A_GPU)
#: What schedulers and people set the likes of CUDA_VISIBLE_DEVICES to, to mean no GPU.
NO_GPU_VALUES = ("", "-1", "NoDevFiles")


def all_hidden(variable: str, value: str) -> Problem:
    return Problem(f'{variable} is "{value}", which hides every GPU.', ASK_FOR_A_GPU)


def unnamed_by(scheduler: str) -> Problem:
    return Problem(
        f"{scheduler} did not say which GPUs are this job's, so all are shown.",
        "See the site's guide for how to choose among them.",
    )
