"""A machine with AMD's GPUs: a tree of files, laid out as the amdgpu driver lays out /sys and /dev.

    machine = AmdMachine(tmp_path / "amd")
    card = machine.add_card(used=900)
    lab = start_lab(**machine.variables)
    kernel.run(machine.hip_code(card))    # the kernel starts HIP, and sees that card
    card.hold(pid, 900)
    card.set(utilization=80)

Sizes are in MiB. Processes that are already running see each change.
"""

import shutil
import subprocess
from pathlib import Path

MIB = 2**20
MI210 = {"device_id": 0x740F, "gfx_target_version": 90010}
MI300A = {"device_id": 0x74A0, "gfx_target_version": 90402}
MI300X = {"device_id": 0x74A1, "gfx_target_version": 90402}
INTEGRATED = {"device_id": 0x164E, "gfx_target_version": 100306, "unique_id": 0}

READINGS = {
    "memory": 65536,
    "used": 10,
    "utilization": 0,
    "temperature": 40,
    "power": 42,
    "power_limit": 300,
    "clock": 800,
}
# Each reading's file in a card's folder, and how many of the file's units make one of ours.
FILES = {
    "memory": ("mem_info_vram_total", MIB),
    "used": ("mem_info_vram_used", MIB),
    "utilization": ("gpu_busy_percent", 1),
    "temperature": ("hwmon/hwmon3/temp1_input", 1000),
    "hotspot": ("hwmon/hwmon3/temp2_input", 1000),
    "power": ("hwmon/hwmon3/power1_average", 10**6),
    "power_now": ("hwmon/hwmon3/power1_input", 10**6),
    "power_limit": ("hwmon/hwmon3/power1_cap", 10**6),
    "clock": ("hwmon/hwmon3/freq1_input", 10**6),
}


def write(path, value):
    """All at once, as a reader of sysfs sees it. None removes the file."""
    if value is None:
        path.unlink(missing_ok=True)
        return
    if isinstance(value, dict):
        value = "\n".join(f"{name} {each}" for name, each in value.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(f"{value}\n")
    draft.replace(path)


class AmdMachine:
    def __init__(self, root):
        self.root = root
        self.variables = {"GPUNB_SYSTEM_ROOT": str(root)}
        self.kfd = root / "sys/class/kfd/kfd"
        self.gpus = []
        (self.kfd / "proc").mkdir(parents=True)
        write(root / "dev/kfd", "")
        write(root / "sys/module/amdgpu/version", "6.8.5")
        write(root / "proc/meminfo", "MemTotal:  134217728 kB\nMemAvailable:  100663296 kB")
        for socket in range(2):
            cpu = {"cpu_cores_count": 64, "simd_count": 0, "drm_render_minor": 0}
            write(self.kfd / f"topology/nodes/{socket}/properties", cpu)
            write(self.kfd / f"topology/nodes/{socket}/gpu_id", 0)

    def add_card(self, *arguments, **changes):
        return self.add_partitions(1, *arguments, **changes)[0]

    def add_partitions(self, count, chip=MI210, *, bus=None, name="Simulated MI210", **readings):
        """Adds one card, and returns each of the GPUs that it is split into."""
        bus = 0x10 + len(self.gpus) if bus is None else bus
        card = self.add_pci_device(bus, vendor=0x1002, kind=0x038000)
        write(card / "product_name", name)
        write(card / "current_compute_partition", "CPX" if count > 1 else None)
        readings = {**READINGS, **readings}
        usable = readings.pop("usable", readings["memory"]) * MIB // count
        for part in range(count):
            gpu = Gpu(self, card, len(self.gpus))
            self.gpus.append(gpu)
            facts = {"cpu_cores_count": 0, "simd_count": 416, "max_engine_clk_fcompute": 1700}
            place = {"domain": 0, "location_id": bus << 8 | part, "drm_render_minor": gpu.minor}
            unique = {"unique_id": 0xAB00_0000_0000_CAFE | bus << 48}
            write(gpu.node / "properties", {**facts, **place, **unique, **chip})
            write(gpu.node / "gpu_id", gpu.id)
            write(gpu.node / "mem_banks/0/properties", {"heap_type": 1, "size_in_bytes": usable})
            write(gpu.render_node, "")
            platform = self.root / f"sys/devices/platform/amdgpu_xcp_{gpu.minor}"
            platform.mkdir(parents=True)
            link = self.root / f"sys/class/drm/renderD{gpu.minor}/device"
            link.parent.mkdir(parents=True)
            link.symlink_to(platform if part else card)
        gpu.set(**readings)
        return self.gpus[-count:]

    def add_pci_device(self, bus, vendor, kind):
        folder = self.root / f"sys/bus/pci/devices/0000:{bus:02x}:00.0"
        for file, value in {"vendor": vendor, "class": kind, "revision": 2}.items():
            write(folder / file, f"{value:#04x}")
        return folder

    def hip_code(self, *gpus, start=True):
        """Python that loads a stand-in for HIP as `hip`, and starts it with these GPUs."""
        hip, rocr = self.root / "libamdhip64.so.6", self.root / "libhsa-runtime64.so.1"
        if not hip.exists():
            source = Path(__file__).with_name("hip.c")
            subprocess.run(["cc", "-shared", "-fPIC", "-o", hip, source], check=True)
            shutil.copy(hip, rocr)
        lines = [f"import ctypes; ctypes.CDLL({str(rocr)!r}); hip = ctypes.CDLL({str(hip)!r})"]
        lines += [f"_ = hip.simulated_add({gpu.card.name.encode()!r})" for gpu in gpus]
        lines += [f"_ = hip.simulated_start({bytes(self.root / 'dev/kfd')!r})"] * start
        return "\n".join(lines)


class Gpu:
    """A card or a partition."""

    def __init__(self, machine, card, place):
        self._machine = machine
        self.card = card
        self.id, self.minor = 50000 + place, 128 + place
        self.node = machine.kfd / f"topology/nodes/{2 + place}"
        self.render_node = machine.root / f"dev/dri/renderD{self.minor}"

    def set(self, **readings):
        """Its card's. None takes a reading away."""
        for name, value in readings.items():
            file, units = FILES[name]
            write(self.card / file, None if value is None else value * units)

    def hold(self, pid, memory):
        """Gives a process a queue and memory here. Like the driver, lists it for every GPU."""
        process = self._machine.kfd / f"proc/{pid}"
        for gpu in self._machine.gpus:
            if not (process / f"vram_{gpu.id}").exists():
                write(process / f"vram_{gpu.id}", 0)
        write(process / f"vram_{self.id}", memory * MIB)
        write(process / f"queues/{self.minor}/gpuid", self.id)

    def release(self, pid):
        shutil.rmtree(self._machine.kfd / f"proc/{pid}")

    def forbid(self):
        """As for a card outside the job's cgroup, the files are there and reading them fails."""
        for file in (self.node / "properties", self.node / "gpu_id"):
            file.unlink()
            file.mkdir()

    def lose(self):
        shutil.rmtree(self.card)
