"""Formats %gpuinfo's table: as HTML for a notebook, and as text for a terminal."""

import html
from typing import Dict, List

from ..gpu.report import Gpu, Report
from .formatting import size

_HEADINGS = ["Device", "nvidia-smi", "Name", "Memory", "This kernel", "Utilisation", ""]


def mime_bundle(status: Report) -> Dict[str, str]:
    rows = [_row(gpu, status["current_device"]) for gpu in status["gpus"]]
    table = [_HEADINGS, *rows] if rows else []
    notes = _notes(status)
    return {"text/plain": _text(table, notes), "text/html": _html(table, notes)}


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


def _text(table: List[List[str]], notes: List[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), *notes])


def _html(table: List[List[str]], notes: List[str]) -> str:
    def line(tag: str, cells: List[str]) -> str:
        each = (f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(each)}</tr>"

    head = "".join(line("th", row) for row in table[:1])
    body = "".join(line("td", row) for row in table[1:])
    grid = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>" if table else ""
    paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    # Jupyter's classes, which an output gets by itself and a widget does not.
    return f'<div class="jp-RenderedHTMLCommon rendered_html">{grid}{paragraphs}</div>'
