"""Lists the GPUs in KFD's topology, in the order in which ROCr numbers them. Opens no device."""

import os
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional

from . import sysfs

KFD_DEVICE = "dev/kfd"
KFD_FOLDER = "sys/class/kfd/kfd"
PCI_FOLDER = "sys/bus/pci/devices"


class Device(NamedTuple):
    """A card, or one compute partition of a card."""

    uuid: str  # ROCm's own, with more after it where that does not tell two devices apart
    unique_id: int  # 0 on older cards; a card's partitions share one
    smi_index: int
    gpu_id: Optional[int]  # what KFD calls it in a process's files
    address: str  # its card's, on the PCI bus
    card: Path  # its card's folder, which has the readings
    had_folder: bool  # a sandbox may show the topology alone
    render_node: Path
    memory: Optional[int]  # bytes, as HIP counts them
    properties: Dict[str, int]

    @property
    def architecture(self) -> Optional[str]:
        """The chip's name, such as gfx90a. Older kernels do not say."""
        version = self.properties.get("gfx_target_version")
        if not version:
            return None
        return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"


class Topology(NamedTuple):
    devices: List[Device]  # those that this process may know of, and that have a render node
    left_out: int  # how many others there are: ROCr passes over them, and does not count them

    @property
    def has_gpus(self) -> bool:
        return bool(self.devices or self.left_out)


def read(root: Path) -> Topology:
    nodes = {n: sysfs.properties(n) for n in sysfs.numbered(root / KFD_FOLDER / "topology/nodes")}
    # A CPU has no SIMDs. Reading a GPU that is outside the job's cgroup fails with EPERM.
    gpus = {node: facts for node, facts in nodes.items() if facts.get("simd_count")}
    forbidden = sum(not facts for facts in nodes.values())
    by_address = sorted(gpus, key=lambda node: _address(gpus[node]))
    ids = [facts.get("unique_id", 0) for facts in gpus.values()]
    devices = [_device(root, node, gpus[node], by_address.index(node), ids) for node in gpus]
    present = [device for device in devices if os.path.exists(str(device.render_node))]
    return Topology(present, forbidden + len(devices) - len(present))


def _device(
    root: Path, node: Path, facts: Dict[str, int], smi_index: int, all_ids: List[int]
) -> Device:
    minor, unique_id = facts.get("drm_render_minor", 0), facts.get("unique_id", 0)
    is_unique = unique_id and all_ids.count(unique_id) == 1
    card = root / f"sys/class/drm/renderD{minor}/device"
    if not sysfs.text(card / "vendor"):  # each partition but the first is a bare platform device
        card = root / PCI_FOLDER / f"{_address(facts)}.0"
    return Device(
        uuid=f"GPU-{unique_id:016x}" + ("" if is_unique else f"-{minor}"),
        unique_id=unique_id,
        smi_index=smi_index,
        gpu_id=sysfs.number(node / "gpu_id"),
        address=_address(facts),
        card=card,
        had_folder=os.path.exists(str(card)),
        render_node=root / f"dev/dri/renderD{minor}",
        memory=sysfs.properties(node / "mem_banks/0").get("size_in_bytes"),
        properties=facts,
    )


def _address(facts: Dict[str, int]) -> str:
    """The card's PCI domain, bus and device, without the bits that may number a partition."""
    location = facts.get("location_id", 0)
    return f"{facts.get('domain', 0):04x}:{location >> 8 & 0xFF:02x}:{location >> 3 & 0x1F:02x}"
