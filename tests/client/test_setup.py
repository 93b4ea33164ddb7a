"""What `init` writes."""

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.remote.inspection import FoundEnvironment
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.setup import config_text
from jupyterlab_gpu.client.setup.discovery import Discovery, find_profiles
from jupyterlab_gpu.client.sites import config as config_file
from tests.client.described_cluster import DescribedCluster

NEW = '[sites.new]\nhost = "é"\n'


@pytest.mark.parametrize(
    ("destination", "name"),
    [
        ("me@login01.hpc.example.org", "example"),
        ("ssh://me@Hawk.uni.edu:2222", "hawk"),
        ("10.0.0.1", "cluster"),
        ("box", "box"),
        ("zrek.example.org", "zrek-2"),
    ],
)
def test_a_site_is_named_after_the_telling_part_of_its_host(destination, name):
    assert config_text.name_for(destination, taken=["zrek"]) == name


def test_a_profile_is_in_a_shared_partition_that_admits_us_and_odd_names_stay_text(config):
    cluster = DescribedCluster()
    cluster.keep_only("grete", "funded", "grete:shared", "joneslab")
    cluster.change("grete", Default="YES")
    cluster.partitions["scavenger"] = cluster.partitions.pop("joneslab")
    cluster.nodes["scavenger"] = cluster.nodes["grete"]
    cluster.nodes["grete:shared"] = "gpu:A100:2,gpu:mem:2 gpu:0 (null) 64 256000"
    cluster.trial = lambda line: 'Down\n[sites."x"]' * ("gpu:mem" in line)
    venv = FoundEnvironment("venv", '/home/me/a "b"\\/.venv', "4.2.0")
    slurm = SCHEDULERS["slurm"]
    found = Discovery(slurm, (), slurm.gpu_pools(cluster), [], ["art", "x\ny"], [venv])
    profiles = find_profiles(found, "art", "me", cluster)

    config.write_text(
        config_text.site_text(found, profiles, config_text.Choices("a.b", "h", None, "art", venv))
    )

    assert list(config_file.read(config)) == ["a.b"]
    site = config_file.read(config)["a.b"]
    places = {name: profile["partition"] for name, profile in site.profiles.items()}
    assert places == {"a100": "grete:shared", "mem-2": "grete:shared"}
    assert (site.profiles["a100"]["cpus"], site.profiles["a100"]["mem"]) == (16, 62 * 1024)
    assert site.environments[site.settings["environment"]]["venv"] == venv.place


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("old", ["", "# Mine", '[sites.a]\r\nhost = "a"  # é\r\n'])
def test_adding_a_site_keeps_every_byte_the_mode_and_a_link(config, tmp_path, encoding, old):
    real = tmp_path / "dotfiles.toml"
    real.write_bytes(old.encode(encoding))
    real.chmod(0o600)
    config.symlink_to(real)

    config_file.append(config, NEW)

    assert real.read_bytes().startswith(old.encode(encoding))
    assert config_file.read(config)["new"].settings == {"host": "é"}
    assert (config.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)


def test_a_site_that_cannot_be_added_is_shown_and_the_file_left_alone(config):
    config.write_text(NEW)

    with pytest.raises(Failure) as failure:
        config_file.append(config, NEW)

    assert (config.read_text(), failure.value.evidence) == (NEW, NEW.strip())
