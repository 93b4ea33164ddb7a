"""The magics in a real kernel, on a generated tree of AMD's files.

A ROCm wheel of torch is gigabytes, so a small package stands in for its description of itself.
"""

import json

import pytest

from tests.driver.amd import MI300X, MIB, AmdMachine

ROCR, HIP, CUDA = (f"{runtime}_VISIBLE_DEVICES" for runtime in ("ROCR", "HIP", "CUDA"))
WHEEL = """
import os
from types import SimpleNamespace as Fields
open("tried", "w").close()
__version__, version = "9.9", Fields(cuda={cuda!r}, hip={hip!r})
def ones(*_, **__):
    {computing}
    return type("Tensor", (), dict(__add__=lambda s, _: s, item=lambda s: 2))()
cuda = Fields(
    device_count=lambda: {count},
    get_device_properties=lambda _: Fields(name="MI210", gcnArchName="gfx90a:sramecc+:xnack-"),
    get_arch_list=lambda: {built!r},
)
"""
ROCM = {"cuda": None, "hip": "6.4", "count": 1, "built": ["gfx90a", "gfx942"], "computing": "pass"}
FAILS = "raise RuntimeError('HIP error: it broke\\nand more')"


@pytest.fixture
def machine(tmp_path):
    """Cards A to D, which amd-smi counts backwards."""
    machine = AmdMachine(tmp_path / "amd")
    for place, name in enumerate("ABCD"):
        machine.add_card(name=name, bus=0x40 - place)
    return machine


@pytest.fixture
def start(machine, start_kernel, tmp_path):
    (tmp_path / "wheel").mkdir()
    path = str(tmp_path / "wheel")
    return lambda **variables: start_kernel(PYTHONPATH=path, **machine.variables, **variables)


def numbering(kernel):
    return {gpu["name"]: gpu["cuda_index"] for gpu in kernel.status()["gpus"]}


def why(kernel):
    said = kernel.run("%gpuinfo --why").text
    assert not kernel.evaluate("'torch' in sys.modules")
    return said


def test_gpuinfo_has_the_jobs_cards_and_this_kernels_share(machine, start):
    _, b, c, _ = machine.gpus
    kernel = start(**{ROCR: "2,1"})
    kernel.run(machine.hip_code(c, b) + "\nhip.hipSetDevice(1)")
    b.hold(kernel.evaluate("os.getpid()"), 900)

    found = kernel.status()

    rows = [(gpu["name"], gpu["smi_index"], gpu["kernel_memory"]) for gpu in found["gpus"]]
    assert rows == [("C", 1, 0), ("B", 2, 900 * MIB)]
    assert (found["current_device"], found["warnings"]) == (1, [])
    assert "amd-smi" in kernel.shown("%gpuinfo")


def test_gpuselect_counts_within_the_jobs_cards_until_hip_starts(machine, start):
    kernel = start(**{ROCR: "1,2,3", HIP: "2,0"})
    kernel.run(machine.hip_code(start=False))  # as after `import torch`

    assert kernel.run("%gpuselect 1").text == "cuda:0 is B (GPU 2 in amd-smi)\n"
    assert kernel.evaluate(f"[os.environ.get(n) for n in {[ROCR, HIP, CUDA]}]") == [
        "1,2,3",
        "0",
        None,
    ]
    assert "It has 0 (GPU 0 in amd-smi), 1 (GPU 2 in amd-smi)" in kernel.refuse("%gpuselect 2")

    kernel.run(machine.hip_code(machine.gpus[1]))
    kernel.run("%gpuselect 1")
    assert "HIP has already started" in kernel.refuse("%gpuselect all")
    kernel.run(f"os.environ[{HIP!r}] = '2'")
    assert numbering(kernel) == {"B": 0, "D": None}
    assert why(kernel).startswith(f"{HIP} was changed after HIP had started")


def test_gpuselect_is_refused_on_partitions_too_once_hip_has_started(machine, start):
    parts = machine.add_partitions(2, MI300X)
    kernel = start(**{ROCR: "4,5"})
    kernel.run(machine.hip_code(*parts))

    assert "HIP has already started" in kernel.refuse("%gpuselect 1")
    assert [gpu["cuda_index"] for gpu in kernel.status()["gpus"]] == [0, 1]


def test_gpuselect_brings_back_cards_that_were_filtered_twice(start, tmp_path):
    (tmp_path / "wheel/torch.py").write_text(WHEEL.format(**ROCM))
    kernel = start(visible="2,3", **{ROCR: "2,3"})
    assert "Fix: Run %gpuselect all" in why(kernel)

    kernel.run("%gpuselect all")

    assert numbering(kernel) == {"C": 0, "D": 1}
    assert kernel.evaluate(f"[os.environ[n] for n in {[HIP, CUDA]}]") == ["0,1"] * 2
    assert why(kernel).startswith("Nothing is wrong")


def test_a_session_of_an_older_release_passes_on_only_cudas_variables(start):
    kernel = start(GPUNB_JOB_DEVICES=json.dumps({CUDA: None}), **{ROCR: "3"})

    assert (numbering(kernel), kernel.status()["warnings"]) == ({"D": 0}, [])


def test_torch_is_never_tried_on_someone_elses_card(start, tmp_path):
    (tmp_path / "wheel/torch.py").write_text(WHEEL.format(**ROCM))
    kernel = start(**{ROCR: "3"})

    kernel.run(f"os.environ[{ROCR!r}] = '0'")
    assert why(kernel).startswith(f"{ROCR} gave cuda:0 to a card (A) that is not one of the job's")
    kernel.run(f"os.environ.update({ROCR}='3', {CUDA}='3')")
    assert "HIP applies the second to what the first leaves" in why(kernel)
    kernel.run(f"os.environ[{CUDA!r}] = ''")
    assert why(kernel).startswith(f'{CUDA} is "", which hides every GPU')
    assert not (tmp_path / "tried").exists()


def test_why_judges_the_build_of_torch(start, tmp_path):
    kernel = start(PYTHONDONTWRITEBYTECODE="1")

    def with_wheel(**changes):
        (tmp_path / "wheel/torch.py").write_text(WHEEL.format(**{**ROCM, **changes}))
        return why(kernel)

    assert with_wheel().startswith("Nothing is wrong in a new process: torch 9.9 computes")
    assert with_wheel(built=["gfx9-generic"]).startswith("Nothing is wrong")
    assert "is a CUDA build" in (said := with_wheel(hip=None, cuda="13.0"))
    assert "Fix: Install a ROCm build" in said
    assert "is a CPU build" in with_wheel(hip=None)
    assert "not built for the MI210 (gfx90a). It has gfx942." in with_wheel(
        built=["gfx942"], computing="os._exit(139)"
    )
    assert "sees no GPU" in with_wheel(count=0, computing=FAILS)
    assert "fails on the GPU: HIP error: it broke\nFix" in with_wheel(computing=FAILS)
    assert "torch cannot be imported" in with_wheel(computing="(")
    kernel.run("os.environ['HSA_OVERRIDE_GFX_VERSION'] = 'gfx1030'")
    assert "stops ROCm from starting" in with_wheel()


@pytest.mark.thorough
def test_why_says_that_jax_is_on_the_cpu(start, tmp_path):
    (tmp_path / "wheel/sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")

    assert "has no ROCm plugin" in start().run("%gpuinfo --why").text


def test_a_lost_card_cannot_be_chosen(machine, start):
    kernel = start(**{ROCR: "0,1"})
    kernel.status()

    machine.gpus[0].lose()

    assert "GPU 0 is lost, and cannot be used. Choose from: 1." in kernel.refuse("%gpuselect 0")
    assert "is lost" in why(kernel)
    assert kernel.run("%gpuselect all").text == "cuda:0 is B (GPU 2 in amd-smi)\n"


def test_timing_does_not_deny_a_gpu_that_it_cannot_wait_for(machine, start):
    kernel = start()
    machine.gpus[0].hold(kernel.evaluate("os.getpid()"), 800)

    said = kernel.run("%gputime -n1 -r1 pass").said

    assert "This kernel uses a GPU, but through no framework that gpunb can wait for" in said
