"""Lays out %gpumem's answer: a table for each GPU in use, or else one of the tensors on the CPU."""

from typing import Any, List, Optional

from ...gpu.reader import why_unread
from ...gpu.report import Gpu
from .. import allocators
from ..kernel import KernelGpus
from ..output import Block, Picture, Table
from . import accounts, processes, survey
from .accounts import Row, size
from .arrays import CPU

_BAR_PIXELS, _BAR_CHARACTERS = 80, 10


def make(shell: Any, kernel: KernelGpus) -> List[Block]:
    holdings, allocations = survey.take(shell).holdings, allocators.read()
    status = kernel.status()
    gpus, problem = accounts.by_device(status), why_unread(status)
    devices = {*gpus, *holdings, *(f"cuda:{each.device}" for each in allocations)} - {CPU}
    blocks: List[Block] = []
    listed: List[Row] = []
    for device in sorted(devices, key=lambda name: (len(name), name)):
        gpu = gpus.get(device)
        others = processes.others_on(gpu) if gpu else processes.Others(0, [])
        ours = gpu["kernel_memory"] if gpu else None
        rows = accounts.rows(device, holdings.get(device, []), allocations, ours, others.children)
        if rows:
            blocks += [_heading(device, gpu, sum(row.size for row in rows)), _table(rows)]
        if others.outside:
            each = ", ".join(f"{name} {size(memory)}" for name, memory in others.outside)
            blocks.append(f"{'Also on' if rows else 'On'} {device}: {each}.")
        listed += rows

    if not listed:
        listed = accounts.rows(CPU, holdings.get(CPU, []), [], None, 0)
        is_unsure = bool(problem) or any(gpu["kernel_memory"] is None for gpu in gpus.values())
        blocks[:0] = _cpu_listing(listed, is_unsure)
    if problem:
        blocks.insert(0, f"Warning: the driver's figures are missing. {problem}")
    freeable = [row for row in listed if row.is_freeable]
    if freeable:
        names = accounts.list_names(list(dict.fromkeys(row.name for row in freeable)))
        most = size(sum(row.size for row in freeable))
        blocks.append(f"%gpumem --free gives back up to {most}, from {names}.")
    return blocks


def _heading(device: str, gpu: Optional[Gpu], counted: int) -> str:
    ours = gpu and gpu["kernel_memory"]
    if not ours:
        told = f"{size(counted)} found. The driver gives no figure for this kernel"
    elif ours < counted:
        told = f"{size(counted)} found, though the driver counts only {size(ours)} for this kernel"
    else:
        told = f"this kernel holds {size(ours)}"
    if not gpu:
        return f"{device}: {told}."
    heading = f"{device} ({gpu['name']}): {told}."
    if gpu["memory_total"] and gpu["memory_used"] is not None:
        heading += f" The GPU has {size(gpu['memory_used'])} of {size(gpu['memory_total'])} in use."
    return heading


def _cpu_listing(rows: List[Row], is_unsure: bool) -> List[Block]:
    none = "No framework has memory on a GPU" if is_unsure else "This kernel holds no GPU memory"
    if not rows:
        return [f"{none}, and no variable holds a tensor or array of torch, JAX or CuPy."]
    total = size(sum(row.size for row in rows))
    return [f"{none}. These {total} are on the CPU, not on a GPU:", _table(rows)]


def _table(rows: List[Row]) -> Table:
    total = sum(row.size for row in rows)
    cells = [(row.name, size(row.size), _bar(row, row.size / total), row.note) for row in rows]
    return Table(("Held by", "Size", "Share", ""), cells, numeric=(1,))


def _bar(row: Row, share: float) -> Picture:
    variable, plain = ("warn", "#f57c00") if row.is_freeable else ("brand", "#1976d2")
    # An untrusted notebook's page drops what uses var(), and is left with the plain colour.
    style = (
        f"display: inline-block; height: 9px; width: {max(1, round(share * _BAR_PIXELS))}px; "
        f"background-color: {plain}; background: var(--jp-{variable}-color1, {plain})"
    )
    percent = f"{share:.0%}"
    return Picture(
        f'<span style="white-space: nowrap"><span style="{style}"></span> {percent}</span>',
        f"{percent:>4} {'#' * round(share * _BAR_CHARACTERS)}",
    )
