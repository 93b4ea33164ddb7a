"""Reads one device's name, its sensors, and the processes that use it."""

import os
import re
from pathlib import Path
from typing import Optional

from ... import proc
from ..model import MemoryByPid, Problem, Reading
from . import sysfs
from .topology import KFD_FOLDER, Device

_MI300A = 0x74A0
# libdrm's table of names: that of AMD's own packages, and the distribution's.
_NAME_TABLES = ("opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids")


def name(root: Path, device: Device) -> str:
    """The card's name from libdrm's table, or else its own, with any partition mode."""
    chip, revision = device.properties.get("device_id", 0), sysfs.number(device.card / "revision")
    tables = "\n".join(sysfs.text(root / table) for table in _NAME_TABLES)
    listed = re.search(rf"^{chip:04X},\s*{revision or 0:02X},\s*(.+)", tables, re.M)
    card = listed.group(1) if listed else sysfs.text(device.card / "product_name")
    card = card or f"AMD {device.architecture or 'GPU'}"
    mode = _partition_mode(device)
    return f"{card} ({mode} partition)" if mode else card


def read(root: Path, device: Device) -> Reading:
    if device.had_folder and not os.path.exists(str(device.card)):
        cause = f"amd-smi's GPU {device.smi_index} is lost: the driver no longer lists it."
        return Reading(lost=True, fault=Problem(cause, "Try another node, and tell the site."))
    processes = _processes(root, device)
    reading = _sensors(device)._replace(compute_processes=processes)
    if _has_unified_memory(device):
        reading = reading._replace(system_memory=proc.system_memory(str(root / "proc/meminfo")))
    elif _partition_mode(device):
        used = None if processes is None else sum(filter(None, processes.values()))
        reading = reading._replace(memory_used=used, memory_total=device.memory)
    else:
        reading = reading._replace(
            memory_used=sysfs.number(device.card / "mem_info_vram_used"),
            memory_total=sysfs.number(device.card / "mem_info_vram_total") or device.memory,
        )
    return reading


def _sensors(device: Device) -> Reading:
    """Reads the whole card's sensors. A partition gets no utilisation: that may be others' work."""
    hwmon = next(iter(sysfs.entries(device.card / "hwmon")), device.card / "hwmon")

    def sensor(per_unit: int, *names: str) -> Optional[float]:
        # 0 is no reading: the second die of an MI250 gives that for its power.
        values = filter(None, (sysfs.number(hwmon / name) for name in names))
        return next((value / per_unit for value in values), None)

    # The edge's temperature. An MI300 has only a hotspot's.
    degrees = sensor(1000, "temp1_input", "temp2_input")
    megahertz = sensor(10**6, "freq1_input")
    busy = None if _partition_mode(device) else sysfs.number(device.card / "gpu_busy_percent")
    return Reading(
        utilization=busy,
        temperature=None if degrees is None else round(degrees),
        power=sensor(10**6, "power1_average", "power1_input"),
        power_limit=sensor(10**6, "power1_cap"),
        clock=None if megahertz is None else round(megahertz),
        clock_max=device.properties.get("max_engine_clk_fcompute") or None,
    )


def _partition_mode(device: Device) -> Optional[str]:
    """The mode in which the card is split, such as CPX. None for a whole card."""
    mode = sysfs.text(device.card / "current_compute_partition")
    return mode if mode.endswith("PX") and mode != "SPX" else None


def _has_unified_memory(device: Device) -> bool:
    """Whether the GPU computes in the system's memory, as an APU does.

    An APU's own VRAM is nothing, or a small part of the memory that HIP can use.
    """
    own = sysfs.number(device.card / "mem_info_vram_total")
    is_small_part = own is not None and (device.memory or 0) > own
    return is_small_part or device.properties.get("device_id") == _MI300A


def _processes(root: Path, device: Device) -> Optional[MemoryByPid]:
    """The processes with memory or a queue on the device. Each has a vram_ file for every GPU."""
    folder = root / KFD_FOLDER / "proc"
    if device.gpu_id is None or not os.access(str(folder), os.R_OK):
        return None
    found: MemoryByPid = {}
    for process in sysfs.numbered(folder):
        memory = sysfs.number(process / f"vram_{device.gpu_id}")
        queues = (sysfs.number(queue / "gpuid") for queue in sysfs.entries(process / "queues"))
        if memory or device.gpu_id in queues:
            found[int(process.name)] = memory or None  # an MI300A counts none
    return found
