"""What `init` writes, and the job scripts that `submit` reads."""

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.remote.inspection import FoundEnvironment
from jupyterlab_gpu.client.schedulers import SCHEDULERS, job_script
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from jupyterlab_gpu.client.schedulers.slurm.gpus import parse_pools
from jupyterlab_gpu.client.setup import config_text
from jupyterlab_gpu.client.setup.discovery import Discovery
from jupyterlab_gpu.client.sites import config as config_file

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
    listing = "".join(
        f"{place} idle infinite {sharing} gpu:{kind}:4 gpu:0 (null)\n"
        for place, sharing, kind in [
            ("whole*", "EXCLUSIVE", "A100"),
            ("theirs", "NO", "A100"),
            ("scavenger", "NO", "A100"),
            ("shared", "NO", "A100"),
            ("shared", "NO", "mem"),
        ]
    )
    venv = FoundEnvironment("venv", '/home/me/a "b"\\/.venv', "4.2.0")
    pools = parse_pools(listing)
    found = Discovery(SCHEDULERS["slurm"], pools, ["art", "x\ny"], {"theirs": ["math"]}, [venv])

    config.write_text(
        config_text.site_text(found, config_text.Choices("a.b", "h", None, "art", venv))
    )

    site = config_file.read(config)["a.b"]
    places = {name: profile["partition"] for name, profile in site.profiles.items()}
    assert places == {"a100": "shared", "mem-2": "shared"}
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


def test_directives_are_those_that_the_scheduler_would_read():
    text = "#!/usr/bin/env zsh\n#SBATCH -p a\n\n##SBATCH -p b\n#$ -l k20\nls\n#SBATCH -p c\n#$-V\n"

    assert SCHEDULERS["slurm"].directives(text) == ["#SBATCH -p a"]
    assert SCHEDULERS["gridengine"].directives(text) == ["#$ -l k20", "#$-V"]
    assert job_script.interpreter(text, SCHEDULERS["slurm"]) == ["/usr/bin/env", "zsh"]


@pytest.mark.parametrize(
    ("line", "scheduler"),
    [
        ("#SBATCH --array=1-4", "slurm"),
        ("#$-t 1-4", "gridengine"),
        ("#SBATCH -p a", "none"),
        ("#SBATCH -p a -M other", "slurm"),
        ("#SBATCH -G A100:2", "slurm"),
    ],
)
def test_a_directive_that_would_be_dropped_doubled_or_lose_the_job_is_refused(line, scheduler):
    with pytest.raises(Failure) as failure:
        job_script.check(line, "job", SCHEDULERS[scheduler], Resources(Gpus(None, 1)))

    assert failure.value.evidence == line
