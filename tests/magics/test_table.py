"""What %gpuinfo's table says where the driver's figures are partial, odd or missing."""

import re

from tests.driver.simulator import MIB, card, job_on_a_node_without_gres


def test_memory_that_the_list_leaves_out_is_shown_and_is_never_this_kernels_0(gpus, start_kernel):
    gpus.set(card(unlisted=1), card(managed_over=500), card())
    kernel = start_kernel()
    kernel.run("import workload; workload.hold(8192, 0); workload.hold(8192, 1)")

    found = kernel.status()["gpus"]
    text = kernel.shown("%gpuinfo")

    assert [gpu["kernel_memory"] for gpu in found] == [None, 500 * MIB, 0]
    assert re.search(r"cuda:0 .* 8.0 GiB / 16.0 GiB +- ", text)
    assert re.findall(r"(\S+ GiB) on (\S+) is unattributed", text) == [
        ("8.0 GiB", "cuda:0"),
        ("7.5 GiB", "cuda:1"),
    ]


def test_unified_memory_is_named_as_the_systems_and_each_fault_is_told(gpus, start_kernel):
    gpus.set(card(jetson=1, memory=None), card(ecc_errors=1), card(error=15))
    kernel = start_kernel()
    kernel.run("import workload; workload.hold(300)")

    text = kernel.shown("%gpuinfo")

    assert re.search(r"cuda:0 .* / [\d.]+ GiB \(the system's\) +300 MiB", text)
    assert re.search(r"cuda:1 .* faulty\n.* lost\n", text)
    assert text.count("(ECC) error on nvidia-smi's GPU 1") == 1
    assert text.count("has lost nvidia-smi's GPU 2") == 1
    assert "Warning" not in text


def test_every_card_of_a_whole_node_with_no_gres_is_the_jobs(gpus, start_kernel, tmp_path):
    gpus.set(card(), card())
    kernel = start_kernel(**job_on_a_node_without_gres(tmp_path))
    kernel.run("os.environ['CUDA_VISIBLE_DEVICES'] = '1'; import workload; workload.hold(1)")

    status = kernel.status()

    assert [(gpu["cuda_index"], gpu["smi_index"]) for gpu in status["gpus"]] == [(0, 1), (None, 0)]
    assert (status["problem"], status["warnings"]) == (None, [])
