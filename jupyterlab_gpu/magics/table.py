"""Formats %gpuinfo's table: as HTML for a notebook, and as text for a terminal."""

from typing import List

from ..gpu.report import Gpu, Report
from . import output
from .formatting import size


def mime_bundle(status: Report) -> output.MimeBundle:
    tool = "amd-smi" if status["vendor"] == "amd" else "nvidia-smi"
    headings = ["Device", tool, "Name", "Memory", "This kernel", "Utilisation", ""]
    rows = [_row(gpu, status["current_device"]) for gpu in status["gpus"]]
    tables = [output.Table(headings, rows)] if rows else []
    return output.mime_bundle([*tables, *_notes(status)])


def _row(gpu: Gpu, current: int) -> List[str]:
    index = gpu["cuda_index"]
    marks = {
        "current device": index is not None and index == current,
        "throttled": gpu["throttled"],
        "shared": gpu["shared"],
        "lost": gpu["lost"],
        "faulty": gpu["fault"] and not gpu["lost"],
    }
    return [
        "hidden" if index is None else f"cuda:{index}",
        "-" if gpu["smi_index"] is None else str(gpu["smi_index"]),
        gpu["name"] or "-",
        _memory(gpu),
        size(gpu["kernel_memory"]),
        "-" if gpu["utilization"] is None else f"{gpu['utilization']}%",
        ", ".join(mark for mark, holds in marks.items() if holds),
    ]


def _memory(gpu: Gpu) -> str:
    system = gpu["system_memory"]
    if system:
        return f"{size(system['used'])} / {size(system['total'])} (the system's)"
    total = gpu["memory_total"]
    return f"{size(gpu['memory_used'])} / {size(total)}" if total else "-"


def _unattributed_note(gpu: Gpu) -> str:
    amount = size(gpu["memory_unattributed"])
    if gpu["cuda_index"] is None:
        return f"{amount} on a hidden GPU is unattributed: the driver lists no process for it."
    return (
        f"{amount} on cuda:{gpu['cuda_index']} is unattributed: the driver lists no process for "
        "it. It may be this kernel's, as managed memory or in a container."
    )


def _notes(status: Report) -> List[str]:
    """The lines below the table: unattributed memory, warnings, problems and versions."""
    notes = [_unattributed_note(gpu) for gpu in status["gpus"] if gpu["memory_unattributed"]]
    notes += [f"Warning: {warning}" for warning in status["warnings"]]
    faults = {gpu["fault"] for gpu in status["gpus"]} - {None, status["problem"]}
    notes += sorted(faults)
    if status["problem"]:
        notes.append(f"{status['problem']} {status['advice']}")
    versions = [f"{name} {version}" for name, version in status["frameworks"].items()]
    if status["driver"]:
        newest = f" (for CUDA up to {status['cuda']})" if status["cuda"] else ""
        versions.insert(0, f"Driver {status['driver']}{newest}")
    return [*notes, ", ".join(versions)] if versions else notes
