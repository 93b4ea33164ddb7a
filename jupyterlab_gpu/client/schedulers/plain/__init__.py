"""A plain server, which is `--scheduler none`. The job is the launcher's own process."""

from collections.abc import Sequence
from dataclasses import fields

from ....record.contents import NO_SCHEDULER
from ...errors import bad_input
from ..asking import Ask, Command
from ..queue import Job
from ..resources import Resources
from ..scheduler import RUN_JOB, Scheduler


class PlainServer(Scheduler):
    name = NO_SCHEDULER
    title = "a machine with no scheduler"
    cluster_name_script = "uname -n"
    has_queue = False

    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        others = [each.name for each in fields(resources) if each.name not in ("gpus", "devices")]
        self._refuse(resources, "Leave it out, or name the scheduler with --scheduler.", *others)
        if resources.gpus and resources.devices:
            raise bad_input(
                "--gpus and --devices both choose GPUs.", advice="Give only one of them."
            )
        return resources

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        return RUN_JOB

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        return []

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return ()
