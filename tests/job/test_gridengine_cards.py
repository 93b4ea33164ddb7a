"""The cards that Grid Engine names in variables of its own become CUDA_VISIBLE_DEVICES."""

import pytest

from jupyterlab_gpu.job.gridengine import GridEngineJob
from jupyterlab_gpu.job.gridengine_cards import visible_devices

UUID = "GPU-12345678-1234-1234-1234-123456789012"


@pytest.mark.parametrize(
    ("environ", "cards"),
    [
        ({"SGE_HGR_gpu": "2"}, "2"),
        ({"SGE_HGR_gpu": "GPU2"}, "2"),
        ({"SGE_HGR_GPU": " 3  1 "}, "3,1"),
        ({"SGE_HGR_gpu_card": "gpu0 gpu12", "SGE_HGR_TASK_gpu_card": "gpu5"}, "0,12"),
        ({"SGE_HGR_ngpus": "gpu_1 gpu_1"}, "1"),
        ({"SGE_HGR_cuda": "/dev/nvidia3"}, "3"),
        ({"SGE_HGR_a100": "A100-1", "SGE_HGR_k40": "k40_02"}, "1,2"),
        ({"SGE_HGR_accelerator": "cuda1"}, "1"),
        ({"SGE_HGR_gpu": f"{UUID} MIG-{UUID[4:]}"}, f"{UUID},MIG-{UUID[4:]}"),
        ({"SGE_GPU": "2"}, "2"),
        ({"SGE_GPU": "0,2,"}, "0,2"),
        ({"SGE_GPU_IDS": "1 2"}, "1,2"),
        ({"SGE_GPU": "0", "SGE_HGR_gpu": "GPU1"}, "0"),
        ({"SGE_GPU": "undefined", "SGE_HGR_gpu": "1"}, "1"),
        ({"SGE_HGR_gpu": "1", "SGE_HGR_gpu_mem": "8", "SGE_HGR_port": "7"}, "1"),
        ({"SGE_HGR_gpu": "1.000000"}, None),
        ({"SGE_HGR_gpu": "left 1"}, None),
        ({"SGE_HGR_gpu": "K40"}, None),
        ({"SGE_GPU": "-1", "SGE_GPU_LOCKS_DIR": "/tmp/1"}, None),
        ({}, None),
    ],
)
def test_ids_are_read_in_their_several_spellings(tmp_path, environ, cards):
    assert visible_devices(environ, str(tmp_path)) == cards


@pytest.mark.parametrize(
    ("usable", "granted", "cards"),
    [("0123", "2", "2"), ("2", "2", "0"), ("13", "3 1", "0,1"), ("023", "3", "2")],
)
def test_cards_that_are_closed_to_the_job_are_not_counted(tmp_path, usable, granted, cards):
    for number in "0123":
        (tmp_path / f"nvidia{number}").symlink_to("/dev/null" if number in usable else "closed")

    assert visible_devices({"SGE_HGR_gpu": granted}, str(tmp_path)) == cards


@pytest.mark.parametrize("own", ["0", ""])
@pytest.mark.parametrize("runtime", ["CUDA", "ROCR", "HIP"])
def test_the_sites_own_choice_stands(runtime, own):
    environ = {"JOB_ID": "1", "SGE_HGR_gpu": UUID}

    assert GridEngineJob(environ).variables_for_children() == {"CUDA_VISIBLE_DEVICES": UUID}
    environ[f"{runtime}_VISIBLE_DEVICES"] = own
    assert GridEngineJob(environ).variables_for_children() == {}
