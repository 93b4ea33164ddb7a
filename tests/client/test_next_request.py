"""The request of a session's next job."""

import json
from dataclasses import replace

import pytest

from jupyterlab_gpu.client.sites import settings
from jupyterlab_gpu.client.sites.renewal import next_request
from jupyterlab_gpu.client.sites.site import find_site, known_sites
from jupyterlab_gpu.record.contents import Description

SLICE = {"partition": "grete:interactive", "gpus": "1g.10gb:1", "launch": "srun"}


def site(name, flags):
    checked = {key: settings.ALL[key].check(value) for key, value in flags.items()}
    return find_site(name, checked, known_sites())


def described(request):
    return Description(
        site=request.site,
        profile=request.profile,
        request=json.loads(json.dumps(request.identity())),
        first_port=request.port,
        idle_timeout=request.idle_timeout,
        keep_variables=request.keep_variables * 2**20,
    )


def test_with_no_options_it_is_the_same_whatever_this_computers_settings(config):
    flags = {"profile": "mig", "name": "exp", "modules": ["a", "b"], "mem": "8G", "dir": "~/w"}
    flags |= {"idle_timeout": "1h", "port": 8000, "scheduler_args": ["--nice"], "time": "2h"}
    first = replace(site("grete", flags).request(), keep_variables=5, check_forwarding=False)
    config.write_text('[sites.grete]\naccount = "other"\nconda = "other"\n')

    assert next_request(site("grete", {}), described(first)) == first


@pytest.mark.parametrize(
    ("first", "changes", "expected"),
    [
        ({"profile": "mig"}, {"time": "1h"}, {**SLICE, "time": 3600}),
        ({"profile": "mig"}, {"gpus": "1g.10gb:2"}, {**SLICE, "gpus": "1g.10gb:2"}),
        ({"profile": "mig"}, {"gpus": "1g.20gb"}, {**SLICE, "gpus": "1g.20gb:1"}),
        ({"profile": "mig"}, {"gpus": "A100:2"}, {"partition": "grete:shared", "gpus": "A100:2"}),
        ({}, {"gpus": "1g.10gb"}, SLICE),
        (
            {"profile": "mig", "partition": "own", "cpus": 4},
            {"gpus": "A100:2"},
            {"partition": "own", "gpus": "A100:2", "cpus": 4},
        ),
        ({"profile": "a100-80gb", "mem": "1G"}, {"profile": "mig"}, {**SLICE, "mem": 1024}),
        ({"profile": "mig", "gpus": "1g.10gb:2"}, {"profile": "mig"}, SLICE),
        ({"profile": "mig", "qos": "short"}, {"qos": ""}, SLICE),
    ],
)
def test_another_kind_of_gpu_brings_its_partition_and_the_rest_stays(
    config, first, changes, expected
):
    request = next_request(site("grete", changes), described(site("grete", first).request()))

    assert request.identity() == {"scheduler": "slurm", "modules": ("miniforge3",), **expected}


def test_a_type_replaces_grid_engines_resource(config):
    request = next_request(site("zrek", {"gpus": "k20"}), described(site("zrek", {}).request()))

    assert (request.resources.gres, str(request.resources.gpus)) == (None, "k20:1")
