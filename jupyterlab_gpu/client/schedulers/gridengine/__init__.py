"""Builds the commands that submit a job to Grid Engine.

It launches with qrsh by default, because a stock qsub waits up to 15 s for a scheduling pass.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from ..asking import Ask, Command
from ..options import Option, last_value, words_without
from ..resources import Gpus, Resources, gpus_asked_twice
from ..scheduler import RUN_JOB, Scheduler
from . import options
from .gpu_request import counter_request, may_be_gpu, requests_gpu
from .inventory import GridEngineInventory
from .queue import GridEngineQueue
from .rules import RULES, script_faults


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
    name_option, account_option = "-N", "-A"
    rules = RULES
    directives = staticmethod(options.directive_lines)
    script_options = staticmethod(options.script_options)
    script_faults = staticmethod(script_faults)

    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        self._refuse_devices(resources)
        by_hand = "Each site has its own name for it: pass that on, as in --scheduler-arg"
        self._refuse(resources, f"{by_hand}=-pe --scheduler-arg=smp --scheduler-arg=4.", "cpus")
        self._refuse(resources, f"{by_hand}=-l --scheduler-arg=mem_free=20G.", "mem")
        self._refuse(resources, "Choose a queue with --partition instead.", "qos")
        gpus, others = resources.gpus, resources.gres
        names_gpu = any(map(may_be_gpu, options.resource_names(others or "")))
        if names_gpu and gpus and gpus.number:
            raise gpus_asked_twice()
        if names_gpu or (gpus.number == 0 if gpus else not wants_gpu):
            return resources
        passed = options.requested_resources(options.read_options(resources.scheduler_args))
        if gpus is None and requests_gpu(list(passed), ask):
            return resources
        gpus = gpus or Gpus(None, 1)
        request = f"{gpus.kind}={gpus.number}" if gpus.kind else counter_request(gpus.number, ask)
        return replace(resources, gpus=None, gres=",".join(filter(None, [request, others])))

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        request = [*_options(resources, job_name), "-cwd"]
        # No shell comes before the job's own, so the user's start-up files cannot disturb it.
        if launcher == "qsub":
            direct = ("-b", "y", "-shell", "no")
            return ("qsub", *request, "-r", "n", "-j", "y", "-o", "log", *direct, *RUN_JOB)
        return ("qrsh", "-now", "y", *request, "-noshell", *RUN_JOB)

    def start_after(self, job_id: str) -> Command:
        return ("-hold_jid", job_id)

    def launch_script(self, launcher: str | None) -> str | None:
        return f"gridengine/{launcher}.sh"

    def read_options(self, words: Sequence[str], launcher: str | None) -> list[Option]:
        return options.read_options(words)

    def submit_script_command(
        self, resources: Resources, job_name: str, path: str, script: str
    ) -> Command:
        as_a_script = ("-b", "n", "-S", "/bin/bash")
        return ("qsub", *_options(resources, job_name), "-r", "n", *as_a_script, path)

    def script_shell(self, resources: Resources, script: str) -> list[str]:
        shell = _for_any_host(last_value(self._users_options(resources, "qsub", script), "-S"))
        return [shell] if shell else []

    def output_files(self, resources: Resources, script: str) -> list[str]:
        """A relative path is from the home folder, unless -cwd or -wd says otherwise."""
        given = self._users_options(resources, "qsub", script)
        is_joined = (last_value(given, "-j") or "n")[:1].lower() == "y"
        names = ["-o"] if is_joined else ["-o", "-e"]
        paths = [_for_any_host(last_value(given, name)) for name in names]
        folder = last_value(given, "-cwd", "-wd")
        return [posixpath.join("~" if folder is None else folder, path) for path in paths if path]

    def accepts_name(self, name: str) -> bool:
        return bool(re.fullmatch(r"[A-Za-z_][\w.+-]*", name, re.A))


def _options(resources: Resources, job_name: str) -> list[str]:
    wanted = [resources.gres, resources.constraint, resources.time and f"h_rt={resources.time}"]
    pairs = [("-l", each) for each in wanted]
    pairs += [("-q", resources.partition), ("-A", resources.account)]
    # Without -w e, a request that no queue can ever meet waits for ever.
    request = ["-w", "e", *(w for flag, value in pairs if value for w in (flag, str(value)))]
    passed = options.read_options(resources.scheduler_args)
    # It is meant for the site's defaults, but would drop all that comes before it.
    clear = ["-clear"] if last_value(passed, "-clear") is not None else []
    return [*clear, *request, *words_without(passed, "-clear"), "-N", job_name]


def _for_any_host(paths: str | None) -> str | None:
    """Of a list of `[[host]:]path`, the one that is not for a particular host."""
    entries = (entry.rpartition(":") for entry in (paths or "").split(","))
    return next((path for host, _, path in entries if not host), None)
