"""Puts a job's report into words and charts, whole or as one line."""

import itertools
import math
import textwrap
from collections.abc import Iterator

from ...record.usage import MOST_POINTS, GpuUsage, Measure, Usage
from ..errors import printable
from ..events import Notice, View
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..sessions.advice import advice_for
from ..sessions.report import JobReport, last_report
from ..sessions.session import Session
from ..state.short_commands import command_for
from ..units import format_duration, format_memory
from .charts import chart

_WIDTH = 80
_WHOLE_JOBS = 3  # the current one, the one before it, and one that is queued
_LABEL = 9  # with the longest chart and its scale, this fills the width
# The figures are written down every half minute, and a node's clock may differ.
_LATE_SECONDS = 120


def show_one_line(view: View, node: LoginNode, session_id: str) -> None:
    """Says how a job that has just ended went, if it can."""
    report = last_report(node, session_id)
    if report and report.usage:
        more = command_for(node.login, "report", session_id)
        view.show(Notice(f"{_one_line(report, report.usage)} More: {more}"))


def _one_line(report: JobReport, usage: Usage) -> str:
    gpus, parts = usage.gpus or (), []
    means = [gpu.utilization.mean for gpu in gpus if gpu.utilization.mean is not None]
    peaks = [gpu.memory.peak for gpu in gpus if gpu.memory.peak is not None]
    facts = [f"{sum(means) / len(means):.0f}% busy"] if means else []
    facts += [f"peak {format_memory(max(peaks))}"] if peaks else []
    if facts:
        parts.append(f"{'GPU' if len(gpus) == 1 else f'{len(gpus)} GPUs'} {', '.join(facts)}")
    if usage.cores.mean is not None:
        parts.append(f"cores {usage.cores.mean:.1f}{_of(report.cores_allotted)}")
    if report.peak_memory is not None:
        parts.append(f"RAM peak {_bytes_of(report.peak_memory, report.memory_allotted)}")
    subject = "Its last job ran" if report.job.record.number > 1 else "Ran"
    where = f" (first of {usage.node_count} nodes)" if usage.node_count > 1 else ""
    return f"{subject} {_ran(report)}{where}{': ' * bool(parts)}{'; '.join(parts)}."


def heading(session: Session, site: str, last_error: str | None) -> str:
    first = session.all_jobs[0].record.description
    kind = {None: "A notebook session", "shell": "A shell session"}.get(first.asked.kind)
    lines = [f"{session.id} on {site}", *_field("Command", session.command or kind)]
    if first.commit:
        changes = ", with uncommitted changes" if first.uncommitted else ""
        lines += _field("Code", f"Commit {first.commit[:12]}{changes}")
    return "\n".join([*lines, *_field("Error", last_error and f"In a cell: {last_error}")])


def jobs_text(reports: list[JobReport], wanted: str | None, marks: str) -> str:
    """A section for each of the latest jobs and for the `wanted` one. The others get a line."""
    older = [each for each in reports[:-_WHOLE_JOBS] if not wanted or each.job.job_id != wanted]
    lines = [_title(each) for each in older]
    lines += ["For one of these in full, give SITE and its job id."] if older else []
    sections = [job_text(each, marks) for each in reports if each not in older]
    return "\n\n".join(filter(None, ["\n".join(lines), *sections]))


def _title(report: JobReport) -> str:
    job = report.job
    ending = "renewed" if report.was_renewed else report.reason
    state = ending or ("suspended" if job.suspension else job.state.value)
    where = f" on {job.node}" if job.node else ""
    return f"Job {job.job_id or '(not submitted)'}{where}: {state}"


def job_text(report: JobReport, marks: str) -> str:
    job, usage = report.job, report.usage
    lines = [_title(report)]
    lines += _field("Time", _times(report))
    lines += _field("Waiting", job.job.waiting_for if job.job and not report.reason else None)
    lines += _field("Error", report.failure)
    for note in _notes(report):
        lines += _field("Note", note)
    if usage:
        for gpu in usage.gpus or ():
            lines += ["", *_gpu(gpu, usage, marks)]
        lines += _cores_and_memory(report, usage, marks)
    if advice := advice_for(report):
        lines += ["", "Advice", *(line for each in advice for line in _wrapped("  - ", each))]
    return "\n".join(lines)


def _times(report: JobReport) -> str | None:
    parts = [] if report.queued is None else [f"queued {format_duration(report.queued)}"]
    if report.ran is not None:
        limit = report.time_limit and format_duration(report.time_limit)
        parts.append(f"{'ran' if report.reason else 'running'} {_ran(report)}{_of(limit)}")
    return ", ".join(parts).capitalize()


def _ran(report: JobReport) -> str:
    return f"{'at least ' * report.was_cut_off}{format_duration(report.ran or 0)}"


def _notes(report: JobReport) -> Iterator[str]:
    """What was not measured, and why."""
    job, usage = report.job, report.usage
    if not usage:
        if job.record.started and not job.record.description.is_sampled:
            yield "An older gpunb started this job, so it has no samples."
        elif job.record.started and job.state is State.ENDED:
            yield "It has no samples: it ended at once, or its disk was full."
        elif job.record.started:
            yield "It has no samples yet."
        return
    if usage.node_count > 1:
        yield f"Only the first of its {usage.node_count} nodes was measured."
    if (report.ran or 0) > usage.seconds + _LATE_SECONDS:
        yield f"The samples cover only its first {format_duration(usage.seconds)}."
    if usage.gpus is None:
        yield f"Its GPUs were not read. {usage.gpu_problem or ''}"
    elif not usage.gpus:
        yield usage.gpu_problem or "It had no GPU."
    elif usage.gpu_problem and any(gpu.memory.peak is None for gpu in usage.gpus):
        yield usage.gpu_problem


def _gpu(gpu: GpuUsage, usage: Usage, marks: str) -> Iterator[str]:
    number = "" if gpu.cuda_index is None else f" {gpu.cuda_index}"
    yield from _wrapped(f"GPU{number}: ", gpu.name or "")
    busy, memory = gpu.utilization, gpu.memory
    if busy.mean is None:
        yield from _field("Busy", "A MIG slice does not say" if gpu.is_slice else "Not measured")
    else:
        yield from _field("Busy", f"{busy.mean:.0f}% on average{_coverage(busy, usage)}")
        yield _chart(busy, 100, "100%", marks)
    if memory.peak is None:
        yield from _field("Memory", "Not measured")
    else:
        top = gpu.memory_total or memory.peak
        yield from _field("Memory", f"Peak {_bytes_of(memory.peak, gpu.memory_total)}")
        yield _chart(memory, top, format_memory(top), marks)
    if gpu.had_others:
        yield from _field("Note", "Other work was on this GPU too. It is left out here.")


def _cores_and_memory(report: JobReport, usage: Usage, marks: str) -> Iterator[str]:
    cores, memory, peak = usage.cores, usage.memory, report.peak_memory
    if cores.mean is None:
        return
    yield from ("", "Node")
    top: float = max(report.cores_allotted or 1, round(max(filter(None, cores.points), default=0)))
    yield from _field("Cores", f"{cores.mean:.1f}{_of(report.cores_allotted)} on average")
    yield _chart(cores, top, str(top), marks)
    if peak is not None:
        top = max(report.memory_allotted or 0, peak)
        summed = "" if usage.memory_is_exact else ", as the sum of its processes"
        yield from _field("RAM", f"Peak {_bytes_of(peak, report.memory_allotted)}{summed}")
        yield _chart(memory, top, format_memory(top), marks)
    marks_drawn = min(math.ceil(usage.seconds / usage.step), MOST_POINTS)
    end = format_duration(usage.seconds)
    yield f"{'':{_LABEL + 1}}0 {end:>{max(0, marks_drawn - 2)}}"


def _coverage(measure: Measure, usage: Usage) -> str:
    is_partial = measure.seconds < 0.75 * usage.seconds
    return f", in the {format_duration(measure.seconds)} that it was read" if is_partial else ""


def _chart(measure: Measure, top: float, scale: str, marks: str) -> str:
    return f"{'':{_LABEL}}|{chart(measure.points, top, marks)}| {scale}"


def _field(label: str, text: str | None) -> list[str]:
    labels = itertools.chain([label], itertools.repeat(""))
    parts = zip(labels, (text or "").splitlines(), strict=False)
    return [line for name, part in parts for line in _wrapped(f"  {name:{_LABEL - 1}}", part)]


def _wrapped(start: str, text: str) -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, start, " " * len(start), break_on_hyphens=False)
    return wrapper.wrap(printable(text)) or [start.rstrip(": ")]


def _of(whole: object) -> str:
    return f" of {whole}" if whole else ""


def _bytes_of(part: float, whole: int | None) -> str:
    return f"{format_memory(part)}{_of(whole and format_memory(whole))}"
