"""Builds the commands that submit a job to LSF.

bsub gets job.sh on its standard input, because only there does it read directives. LSF then also
runs a copy of its own, so no path of ours passes through its shell.

Here "LSF's relatives" are OpenLava and its descendants, such as volclava. They lack many of the
options of IBM's LSF.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from ....record import files
from ..asking import Ask, Command, no_answer
from ..options import Option, last_value, words_without
from ..resources import Gpus, Resources, gres_names_gpu
from ..scheduler import Scheduler
from . import configuration, options, request
from .configuration import Configuration
from .gpu_request import asks_for_gpus
from .inventory import LsfInventory
from .queue import LsfQueue
from .rules import ERRORS, OUTPUT, RERUN, RULES

#: In the session's folder: LSF's report on a job, which it would otherwise send by mail.
REPORT = "lsf.out"
_MAIL = ("-u", "-N", "-Ne")

# volclava may start a new job before its periodic look at dependencies, which can be a minute away.
_START_LATER = ' -b "$(date -d "2 minutes" +%H:%M)"'
# volclava's bsub cuts the home folder off the start of $PWD, and at random garbles a long rest. The
# job would then start in /tmp, and never find its session.
_HIDE_HOME = 'export PWD="/.$PWD"; '


class Lsf(LsfQueue, LsfInventory, Scheduler):
    name = "lsf"
    title = "LSF"
    commands = ("bsub", "bjobs", "bqueues")  # Slurm's imitations stop short of the last
    cluster_name_script = configuration.CLUSTER_NAME
    launchers = ("bsub",)
    default_launcher = batch_launcher = "bsub"
    name_option, account_option = "-J", "-P"
    allots_cores_and_memory = True
    # bsub passes all of its environment on. Most of these would be those of an enclosing job.
    unset_variables = (
        *("CUDA_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES_ORIG"),
        *("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
        *("LSB_JOBID", "LSB_JOBINDEX", "LSB_INTERACTIVE", "LSB_OUTPUTFILE", "LSB_ERRORFILE"),
        *("LSB_HOSTS", "LSB_MCPU_HOSTS", "LSB_DJOB_NUMPROC", "LSB_GPU_ALLOC_INFO"),
        *("LSB_EFFECTIVE_RSRCREQ", "LSB_SUB_RES_REQ", "LS_SUBCWD"),
        "BSUB_BLOCK",  # bsub would wait for the job
        "BSUB_QUIET",  # it would not print the job's id
    )
    rules = RULES

    def needs_fit(self, resources: Resources) -> bool:
        return True

    def at_site(self, ask: Ask, resources: Resources) -> "Lsf":
        return Lsf(configuration.read_configuration(ask))

    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        self._refuse_devices(resources)
        advice = "Choose a queue with --partition, or pass on a service class (-sla) or a "
        self._refuse(resources, f"{advice}profile (-app) with --scheduler-arg.", "qos")
        request.check(resources)
        has_said = resources.gpus or (resources.gres and gres_names_gpu(resources.gres))
        has_said = has_said or asks_for_gpus(options.read_options(resources.scheduler_args))
        return replace(resources, gpus=Gpus(None, 1)) if wants_gpu and not has_said else resources

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        # The job writes to the log itself, as LSF may hold its output back until the end.
        words = self._bsub_options(resources, job_name, [], *OUTPUT, *ERRORS, "-outdir")
        is_ibm_lsf = (self.site or Configuration()).is_ibm_lsf
        must_start_later = "-w" in words and "-b" not in words and not is_ibm_lsf
        begin = _START_LATER if must_start_later else ""
        words += ["-o", REPORT, "-e", files.LOG]
        first = "" if is_ibm_lsf else _HIDE_HOME
        return _bsub(files.JOB_SCRIPT, *words, first=first, last=begin)

    def start_after(self, job_id: str) -> Command:
        return ("-w", f"ended({job_id})")

    def arguments_for_next_job(self, arguments: Command) -> Command:
        """Drops the dependencies, which were met. LSF refuses one on a job that it forgot."""
        passed = options.read_options(arguments)
        return arguments if last_value(passed, "-w") is None else tuple(words_without(passed, "-w"))

    def job_set_up(self, resources: Resources, launcher: str | None) -> list[str]:
        """Enters the session's folder. A site can start jobs elsewhere, and LSF may use /tmp."""
        return ['cd "${LS_SUBCWD:?}" || exit']

    def read_options(self, words: Sequence[str], launcher: str | None) -> list[Option]:
        return options.check_values(options.read_options(words))

    def submit_script_command(
        self, resources: Resources, job_name: str, path: str, script: str
    ) -> Command:
        words = self._bsub_options(resources, job_name, self.script_options(script))
        given = self._users_options(resources, "bsub", script)
        if last_value(given, *OUTPUT, *_MAIL) is None:
            words += ["-o", posixpath.join(posixpath.dirname(path), REPORT)]
        return _bsub(path, *words)

    @staticmethod
    def directives(script: str) -> list[str]:
        return [options.directive_without(line, RERUN) for line in options.directive_lines(script)]

    @staticmethod
    def script_options(script: str) -> list[Option]:
        return options.check_values(options.script_options(script))

    def script_as_run(self, script: str) -> str:
        return options.with_directives_unfolded(script)

    def output_files(self, resources: Resources, script: str) -> list[str]:
        given = self._users_options(resources, "bsub", script)
        if last_value(given, "-outdir"):  # which LSF makes
            return []
        paths = [last_value(given, *names) for names in (OUTPUT, ERRORS)]
        return [posixpath.join(last_value(given, "-cwd") or "", path) for path in paths if path]

    def accepts_name(self, name: str) -> bool:
        """A name of digits would be taken for an id, and brackets would make an array."""
        return bool(re.fullmatch(r"[A-Za-z_][\w.+-]*", name, re.A))

    def _bsub_options(
        self, resources: Resources, job_name: str, directives: Sequence[Option], *left_out: str
    ) -> list[str]:
        """bsub's options for this request, without those named in `left_out`."""
        site = self.site or Configuration()
        if site.failure:
            raise no_answer(self.title, site.failure)
        left_out = (*left_out, *RERUN, "-rn", "-J")
        asked = request.request_options(resources, directives, site)
        words = [word for each in asked if each.name not in left_out for word in each.words]
        # A queue can make its jobs rerunnable. Only IBM's bsub can say no to that.
        return [*words, "-J", job_name, *["-rn"] * site.is_ibm_lsf]


def _bsub(script: str, *words: str, first: str = "", last: str = "") -> Command:
    """Runs bsub with `script` on its standard input.

    `first` is shell to run before it. `last` is shell for options that the login node works out.
    """
    return ("/bin/sh", "-c", f'{first}exec "$@"{last} <"$0"', script, "bsub", *words)
