"""Builds the commands that submit a job to Grid Engine.

It launches with qrsh by default, because a stock qsub waits up to 15 s for a scheduling pass.
"""

import re
import shlex
from dataclasses import replace

from ... import shell
from ...errors import bad_input
from ..asking import Ask, Command
from ..resources import Gpus, Resources
from ..scheduler import RUN_JOB, RefusedDirective, Scheduler
from .inventory import GridEngineInventory, site_complexes
from .queue import GridEngineQueue

# Grid Engine has no GPUs of its own. Sites count them in a resource, often with such a name.
_GPU_COUNTER = re.compile(r"n?gpus?|gpu_card|num_?gpus?|nvidia_gpu|cuda", re.I)


class GridEngine(GridEngineQueue, GridEngineInventory, Scheduler):
    name = "gridengine"
    title = "Grid Engine"
    commands = ("qsub", "qconf")
    cluster_name_script = (
        'cat "${SGE_ROOT:-/var/lib/gridengine}/${SGE_CELL:-default}/common/act_qmaster" 2>/dev/null'
    )
    launchers = ("qrsh", "qsub")
    default_launcher = "qrsh"
    batch_launcher = "qsub"
    directive_prefix = "#$"
    gres_option = "-l"

    def with_defaults(self, resources: Resources, ask: Ask) -> Resources:
        self._refuse_devices(resources)
        by_hand = "Each site has its own name for it: pass that on, as in --scheduler-arg"
        self._refuse(resources, f"{by_hand}=-pe --scheduler-arg=smp --scheduler-arg=4.", "cpus")
        self._refuse(resources, f"{by_hand}=-l --scheduler-arg=mem_free=20G.", "mem")
        self._refuse(resources, "Choose a queue with --partition instead.", "qos")
        gpus = resources.gpus
        if resources.gres and gpus and gpus.number:
            raise bad_input("--gpus and --gres both ask for GPUs.", advice="Give only one of them.")
        if resources.gres or (gpus and gpus.number == 0):
            return resources
        if gpus and gpus.kind:
            return replace(resources, gpus=None, gres=f"{gpus.kind}={gpus.number}")
        if gpus is None and "-l" in resources.scheduler_args:
            return resources
        return replace(resources, gpus=None, gres=self._gpu_counter(gpus or Gpus(None, 1), ask))

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        request = [*_options(resources, job_name), "-cwd"]
        # No shell comes before the job's own, so the user's start-up files cannot disturb it.
        if launcher == "qsub":
            direct = ("-b", "y", "-shell", "no")
            return ("qsub", *request, "-r", "n", "-j", "y", "-o", "log", *direct, *RUN_JOB)
        return ("qrsh", "-now", "y", *request, "-noshell", *RUN_JOB)

    def launch_script(self, command: Command) -> str | None:
        """If no slot is free at once, qrsh.sh goes on to wait for one."""
        return "gridengine/qrsh.sh" if command[0] == "qrsh" else None

    def submit_script_command(self, resources: Resources, job_name: str, path: str) -> Command:
        as_a_script = ("-b", "n", "-S", "/bin/bash")
        return ("qsub", *_options(resources, job_name), "-r", "n", *as_a_script, path)

    def account_directives(self, account: str) -> list[str]:
        return [f"#$ -A {shell.word(account)}"]

    def refused_directives(self, resources: Resources) -> list[RefusedDirective]:
        return [self._array_directive(r"[\s$]-t\s")]

    def script_shell(self, script: str) -> list[str]:
        shells = re.findall(r"^#\$(?:.*?\s)?-S\s+(\S+)", script, re.M)
        return shlex.split(shells[-1]) if shells else []

    def _gpu_counter(self, gpus: Gpus, ask: Ask) -> str:
        """The request for that many GPUs, if the site has just one resource that counts them."""
        complexes = site_complexes(ask)
        counters = [
            c.name for c in complexes if _GPU_COUNTER.fullmatch(c.name) and c.form == "counter"
        ]
        if len(counters) == 1:
            return f"{counters[0]}={gpus.number}"
        raise bad_input(
            "gpunb cannot tell how this Grid Engine site asks for GPUs.",
            evidence=f"Its own resources: {', '.join(c.name for c in complexes) or 'none'}",
            advice="Give what its guide writes after 'qrsh -l' to --gres, or ask for --gpus 0.",
        )


def _options(resources: Resources, job_name: str) -> list[str]:
    wanted = [resources.gres, resources.constraint, resources.time and f"h_rt={resources.time}"]
    options = [("-l", each) for each in wanted]
    options += [("-q", resources.partition), ("-A", resources.account)]
    # Without -w e, a request that no queue can ever meet waits for ever.
    request = ["-w", "e", *(w for flag, value in options if value for w in (flag, str(value)))]
    return [*request, *resources.scheduler_args, "-N", job_name]
