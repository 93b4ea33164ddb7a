"""Formats %gpuinfo's table: as HTML for a notebook, and as text for a terminal."""

from typing import List

from ..gpu.report import Gpu, Report
from . import output
from .formatting import size

_HEADINGS = ["Device", "nvidia-smi", "Name", "Memory", "This kernel", "Utilisation", ""]


def mime_bundle(status: Report) -> output.MimeBundle:
    rows = [_row(gpu, status["current_device"]) for gpu in status["gpus"]]
    tables = [output.Table(_HEADINGS, rows)] if rows else []
    return output.mime_bundle([*tables, *_notes(status)])


def _row(gpu: Gpu, current: int) -> List[str]:
    index, total = gpu["cuda_index"], gpu["memory_total"]
    marks = {
        "current": index is not None and index == current,
        "throttled": gpu["throttled"],
        "shared": gpu["shared"],
        "lost": gpu["lost"],
    }
    return [
        "hidden" if index is None else f"cuda:{index}",
        "-" if gpu["smi_index"] is None else str(gpu["smi_index"]),
        gpu["name"] or "-",
        f"{size(gpu['memory_used'])} / {size(total)}" if total else "-",
        size(gpu["kernel_memory"]),
        "-" if gpu["utilization"] is None else f"{gpu['utilization']}%",
        ", ".join(mark for mark, holds in marks.items() if holds),
    ]


def _notes(status: Report) -> List[str]:
    """The lines below the table: warnings, any problem, and versions."""
    notes = [f"Warning: {warning}" for warning in status["warnings"]]
    if status["problem"]:
        notes.append(f"{status['problem']} {status['advice']}")
    versions = [f"{name} {version}" for name, version in status["frameworks"].items()]
    if status["driver"]:
        newest = f" (for CUDA up to {status['cuda']})" if status["cuda"] else ""
        versions.insert(0, f"Driver {status['driver']}{newest}")
    return [*notes, ", ".join(versions)] if versions else notes
