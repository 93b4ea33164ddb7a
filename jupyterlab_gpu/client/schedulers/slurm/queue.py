"""Finds and cancels Slurm's jobs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..asking import Ask, Command, for_each, only_lines
from ..queue import Job, Queue, State, Submission, one_job_per_key, session_at
from .queries import UNFILTERED, cluster_option, marked_format, marked_rows
from .states import USUAL_SUBMIT_LINES, Row, read_job

# The fields of a Row after its name.
_COLUMNS = ("%T", "%B", "%S", "%P", "%D", "%r")
_DETAILS = "(JobId|JobState|ExitCode|StartTime|Partition|BatchHost|NumNodes|Command|WorkDir)=|error"
# One argument may be no longer than 128 KiB.
_MOST_NAMES = 1000
# Accounting can hang while the controller is well, and all that it adds is a reason.
_ACCOUNTING_SECONDS = 15
# How far the controller's clock may be behind the login node's.
_CLOCK_SKEW_SECONDS = 120


class SlurmQueue(Queue):
    usual_submit_lines = USUAL_SUBMIT_LINES

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"(?:Submitted batch|srun:) job (\d+)", output)
        return found[1] if found else None

    def query_arguments(self, arguments: Command) -> Command:
        return cluster_option(arguments)

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        query = _squeue(user, arguments, "%i", "%j", *_COLUMNS)
        if len(names) > _MOST_NAMES:
            answer = ask(query)
        else:
            answer = ask((*query, f"--name={','.join(names)}"))
        return None if answer.status else [read_job(Row(*row)) for row in marked_rows(answer, 8)]

    def trace_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job] | None:
        query = _squeue(user, arguments, "%i", *_COLUMNS, "%Z", "%o")
        answer = ask(only_lines("/sessions/", query))
        if answer.status:
            return None
        wanted = {each.session_id for each in submissions}
        found = one_job_per_key(
            (session, read_job(Row(id, "", *facts)))
            for id, *facts, folder, script in marked_rows(answer, 9)
            if (session := session_at(script) or session_at(folder)) and session in wanted
        )
        missing = [each for each in submissions if each.session_id not in found]
        shown = _jobs_by_id(missing, arguments, ask)
        return None if shown is None else found | shown

    def past_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job]:
        ids = ",".join(each.job_id for each in submissions if each.job_id)
        if not ids:
            return {}
        query = ("sacct", "--noheader", "--parsable2", "--allocations", "--duplicates")
        columns = "--format=JobIDRaw,Submit,State,ExitCode,NNodes,NodeList"
        chosen = (f"--user={user}", f"--jobs={ids}", *cluster_option(arguments), columns)
        text = ask(("timeout", str(_ACCOUNTING_SECONDS), *UNFILTERED, *query, *chosen)).text
        row = r"^(\d+)\|(\d+)\|([A-Z_]+)[^|\n]*\|(\d+:\d+)\|(\d+)\|(.*)$"
        histories: dict[str, list[tuple[int, Job]]] = {}
        for id, submitted, state, exit_code, count, nodes in re.findall(row, text, re.M):
            node = nodes if re.fullmatch(r"[\w.-]+", nodes) else ""
            job = _with_exit_code(read_job(Row(id, "", state, node, node_count=count)), exit_code)
            histories.setdefault(id, []).append((int(submitted), job))
        found = {}
        for each in submissions:
            # Ids are reused, so ours is the first to have had this one since the session began.
            history = sorted(histories.get(each.job_id or "", []), key=lambda pair: pair[0])
            ours = next((job for at, job in history if at >= each.at - _CLOCK_SKEW_SECONDS), None)
            if ours and ours.state is State.ENDED:
                found[each.session_id] = ours
        return found

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return (*UNFILTERED, "scancel", *cluster_option(arguments), job.id)


def _squeue(user: str, arguments: Command, *columns: str) -> Command:
    query = ("squeue", "--noheader", "--all", "--states=all", f"--user={user}")
    return (*UNFILTERED, *query, *cluster_option(arguments), marked_format(*columns))


def _jobs_by_id(
    submissions: Sequence[Submission], arguments: Command, ask: Ask
) -> dict[str, Job] | None:
    """Finds jobs with scontrol, by session, as a site's squeue may answer from a cache."""
    wanted = {(each.job_id, each.session_id) for each in submissions if each.job_id}
    if not wanted:
        return {}
    scontrol = (*UNFILTERED, "scontrol", *cluster_option(arguments))
    ids = sorted({id for id, _ in wanted})
    show = for_each(ids, (*scontrol, "show", "job", "{}"))
    text = ask(only_lines(_DETAILS, show)).text
    if re.search("^slurm_load_jobs error: .*(Unable to contact|timed out)", text, re.M):
        return None
    found, unplaced = {}, {}
    for record in re.split(r"^(?=JobId=)", text, flags=re.M)[1:]:
        facts = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", record))
        keys = ("JobName", "JobState", "BatchHost", "StartTime", "Partition", "NumNodes", "Reason")
        job = read_job(Row(facts["JobId"], *(facts.get(key, "") for key in keys)))
        job = _with_exit_code(job, facts.get("ExitCode", ""))
        paths = re.findall(r"^ *(?:Command|WorkDir)=(.*)", record, re.M)
        if (session := next(filter(None, map(session_at, paths)), None)) is None:
            unplaced[job.id] = job
        elif (job.id, session) in wanted:
            found[session] = job
    # A site's sbatch may have submitted a copy of the script, which still names the folder.
    if unplaced:
        write = for_each(unplaced, (*scontrol, "write", "batch_script", "{}", "-"))
        lines = ask(only_lines("^cd .*/sessions/", write)).text
        named = set(re.findall(r"/sessions/([^/' ]+)'? ", lines))
        found |= {each: unplaced[id] for id, each in wanted if id in unplaced and each in named}
    return found


def _with_exit_code(job: Job, exit_code: str) -> Job:
    """Adds what `status:signal` says of a job that has ended."""
    code = re.fullmatch(r"(\d+):(\d+)", exit_code)
    if not (code and job.state is State.ENDED):
        return job
    status, signal = map(int, code.groups())
    # Slurm puts codes of its own there too, such as 125 for memory, and 0:0 if nothing ran.
    if signal:
        return replace(job, signal=signal if signal <= 64 else None)
    return replace(job, exit_status=status if status or job.ending == "completed" else None)
