"""Builds Grid Engine's commands, and reads their output.

It launches with qrsh by default, because a stock qsub waits up to 15 s for a scheduling pass.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from xml.etree import ElementTree

from ... import shell
from ...errors import bad_input
from ..gpu_pools import GpuPool, match_case
from ..resources import Gpus, Resources
from ..scheduler import RUN_JOB, Answer, Ask, Command, Job, RefusedDirective, Scheduler, State
from .gpus import Complex, likely_gpus, parse_complexes, parse_pools, pools_query

# Grid Engine has no GPUs of its own. Sites count them in a resource, often with such a name.
_GPU_COUNTER = re.compile(r"n?gpus?|gpu_card|num_?gpus?|nvidia_gpu|cuda", re.I)


class GridEngine(Scheduler):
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

    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        name, equals, count = (resources.gres or "").partition("=")
        if not equals:
            return resources
        name = match_case(name, (each.name for each in _site_complexes(ask)))
        return replace(resources, gres=f"{name}={count}")

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        complexes = likely_gpus(_site_complexes(ask, labels=True))
        answer = ask(pools_query(complexes))
        listing = _listing(answer)
        if listing is None:
            raise self._no_answer(answer)
        return parse_pools(listing, complexes)

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        # These override the same options in ~/.sge_qstat, which may also hold filters.
        root = _listing(ask(("qstat", "-xml", "-u", user, "-s", "a")))
        if root is None:
            return None
        return [job for job in map(_job, root.iter("job_list")) if job.name in names]

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"Your job (\d+)", output)
        return found[1] if found else None

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        record = ask(("qstat", "-j", id)).text
        if not re.search(rf"^(cwd|sge_o_workdir): .*{re.escape(folder)}$", record, re.M):
            return None
        if re.search(r"^error reason", record, re.M):
            return Job(
                id, "", State.QUEUED, can_never_start=True, waiting_for="it is in an error state"
            )
        if re.search(r"^usage\s", record, re.M):
            return Job(id, "", State.RUNNING)
        return Job(id, "", State.QUEUED, waiting_for="waiting for a free slot")

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return ("qdel", job.id)

    def explain_wait(self, job: Job, ask: Ask) -> Job:
        details = ask(("qstat", "-j", job.id)).text
        if error := re.search(r"^error reason\s*\d*:\s*(.*)", details, re.M):
            return replace(job, waiting_for=f"{job.waiting_for}: {error[1].strip()}")
        if job.can_never_start or "hold" in job.waiting_for:
            return job
        if "because it is full" in details or "offers only" in details:
            return replace(job, waiting_for="waiting for a GPU to come free (the queue is full)")
        if re.search("because it is (disabled|temporarily not available)", details):
            return replace(job, waiting_for="the queue is closed for now")
        return job

    def describe_choices(self, ask: Ask) -> str:
        queues = [line for line in ask(("qconf", "-sql")).text.splitlines() if " " not in line]
        choices = {"--gres": [c.name for c in _site_complexes(ask)], "--partition": queues}
        return "\n".join(f"{flag} {', '.join(names)}" for flag, names in choices.items() if names)

    def _gpu_counter(self, gpus: Gpus, ask: Ask) -> str:
        """The request for that many GPUs, if the site has just one resource that counts them."""
        complexes = _site_complexes(ask)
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


def _listing(answer: Answer) -> ElementTree.Element | None:
    """The XML that qstat printed, amid whatever a wrapper added. None if there is none."""
    listing = re.search(r"<job_info.*</job_info>", answer.text, re.S)
    if answer.status or not listing:
        return None
    try:
        # Other jobs' names can hold bytes that are not XML. Ours are ASCII.
        return ElementTree.fromstring(re.sub(r"[^\n -~]", "?", listing[0]))
    except ElementTree.ParseError:
        return None


def _job(element: ElementTree.Element) -> Job:
    job = Job(element.findtext("JB_job_number", ""), element.findtext("JB_name", ""), State.QUEUED)
    letters = element.findtext("state", "")
    node = element.findtext("queue_name", "").partition("@")[2].partition(".")[0] or None
    if "d" in letters:
        return replace(job, state=State.ENDED, node=node, leaving=True)
    if "E" in letters:
        return replace(job, can_never_start=True, waiting_for=f"it is in the error state {letters}")
    if "q" not in letters:
        return replace(job, state=State.RUNNING, node=node)
    if "h" in letters:
        return replace(job, waiting_for="it is on hold until someone runs 'qrls'")
    return replace(job, waiting_for="waiting for a free slot")


def _site_complexes(ask: Ask, labels: bool = False) -> list[Complex]:
    found = parse_complexes(ask(("qconf", "-sc")).text)
    return [each for each in found if labels or each.form != "label"]
