"""A user with no config and no Jupyter: init, doctor, install and connect."""

import json
import signal

import pytest
import tomlkit

from tests.cluster.rig import SOFTWARE, STATE
from tests.waiting import wait_for

SITES = {
    "slurm": ("login",),
    "grid": ("login", "--scheduler", "gridengine"),
    "box": ("solo",),
}


@pytest.fixture
def newcomer(rig):
    """The rig, where alice has no Jupyter on PATH or in a module, but pip can install one."""
    (rig.home() / ".local/bin/jupyter-lab").unlink()
    rig.write("alice", ".profile", "export MODULEPATH=/nowhere\n")
    rig.use_local_wheels()
    return rig


def findings(rig, *arguments):
    done = rig.gpunb("doctor", *arguments, "--json")
    return {each["check"]: each for each in json.loads(done.stdout)}


def install(rig, *arguments):
    installing = rig.start("install", *arguments)
    wait_for(lambda: installing.status is not None, installing, 300)
    assert installing.finish().status == 0, installing


def has_sidebar(jupyter):
    in_page = '"name": "jupyterlab-gpu"' in jupyter.request("GET", "lab").text
    return in_page and [gpu["name"] for gpu in jupyter.status()["gpus"]]


@pytest.mark.timeout(480)
@pytest.mark.long
def test_init_install_and_connect_lead_to_the_sidebar(newcomer):
    rig = newcomer
    for name, destination in SITES.items():
        assert f"gpunb install {name}" in rig.gpunb("init", *destination, "--name", name).stdout
    assert "Run 'gpunb install slurm' once" in rig.connect("slurm").failure()
    assert "gpunb install slurm" in findings(rig, "slurm")["jupyter"]["advice"]

    interrupted = rig.start("install", "slurm")
    wait_for(lambda: "Making /home/alice/.gpunb/environment" in interrupted.stderr, interrupted)
    assert "Another 'gpunb install'" in rig.gpunb("install", "box").stderr
    interrupted.signal(signal.SIGINT)
    assert interrupted.finish().status == 130
    assert not (rig.home() / ".gpunb/jupyter").exists()

    install(rig, "slurm", "--prefix", "~/my tools", "--with", "humanize")
    assert "pip could not install" in rig.gpunb("install", "grid", "--with", "no-such").stderr

    for name in SITES:
        jupyter = rig.jupyter(rig.connect(name))
        assert has_sidebar(jupyter)
        assert jupyter.evaluate("sys.prefix", after="import humanize") == "/home/alice/my tools"
    assert "/my tools/lib/" in jupyter.run("!pip --version")
    assert {each["result"] for each in findings(rig, "grid").values()} == {"ok"}


@pytest.mark.thorough
@pytest.mark.timeout(480)
@pytest.mark.long
def test_the_installed_server_serves_old_pythons_a_bare_venv_and_a_container(newcomer):
    rig = newcomer
    install(rig, "login")

    # zrek's modules, whose `python` is a script.
    rig.write("alice", ".profile", "export MODULEPATH=/etc/lmod/modules\n")
    for module, python in (("tf-1.11.0-py36", "python36"), ("tf-0.10.0-py27", "python27")):
        real = f"{SOFTWARE}/{python}"
        rig.write("alice", f"{python}/python", f'#!/bin/sh\nW=1 exec {real}/bin/python "$@"', 0o755)
        wrapped = f"module load apps/gcc/tensorflow/{module[3:]}-gpu; PATH=~/{python}:$PATH"
        pre = f"{wrapped}; export PYTHONHOME={real}"
        client = rig.connect("zrek", "--host", "login", "--module", "", "--pre", pre)
        jupyter = rig.jupyter(client)
        assert has_sidebar(jupyter)
        assert jupyter.evaluate("(sys.prefix, os.environ['W'])") == (real, "1")
        assert f"{real}/lib/" in jupyter.run("!pip --version")
        assert "gpunb" in jupyter.request("GET", "api/kernelspecs").json()["kernelspecs"]

    # A venv with no kernel of its own borrows one, and a container with no server needs none.
    rig.on("solo", "python3 -m venv --without-pip bare", "alice")
    assert (
        rig.jupyter(rig.connect("solo", "--venv", "bare")).evaluate("sys.prefix").endswith("/bare")
    )
    jupyter = rig.jupyter(rig.connect("login", *rig.container(f"{SOFTWARE}/python36")))
    assert has_sidebar(jupyter)
    assert jupyter.evaluate("(os.path.exists('/mark'), sys.version_info[:2])") == (True, (3, 6))


def test_init_asks_only_what_it_cannot_find_and_keeps_the_rest_of_the_config(rig):
    (rig.home() / ".local/bin/jupyter-lab").unlink()
    rig.write("alice", ".profile", "unset BASH_ENV\n")  # so `module` is an exported function alone
    rig.wrap("sacctmgr", 'echo Welcome; exec "$real" "$@"')
    rig.write("alice", ".conda/environments.txt", f"{SOFTWARE}/conda/envs/science\n/gone\n")
    rig.write("alice", "thesis/README", "")
    (rig.home() / "thesis/.venv").symlink_to(SOFTWARE / "jupyter")
    before = "\ufeff# Mine.\r\n[sites.old]\r\nhost = 'x'"
    rig.configure(before)
    terminal = rig.terminal()

    terminal.sendline("gpunb init alice@login")
    terminal.expect(r"(\d)\. physics")
    terminal.answer("Number", terminal.match[1])
    terminal.expect(r"(\d)\. /home/alice/thesis/.venv \(JupyterLab 4")
    terminal.answer("Number", terminal.match[1])
    assert terminal.exit_status() == 0

    file = rig.home("dev") / ".config/gpunb/config.toml"
    assert file.read_bytes().startswith(before.encode())
    site = tomlkit.parse(file.read_text("utf-8-sig"))["sites"]["login"]
    assert (site["account"], site["environment"]) == ("physics", "thesis")
    assert {name: each["gpus"] for name, each in site["profiles"].items()} == {
        "a100": "A100:1",
        "1g.10gb": "1g.10gb:1",
    }
    assert {"jupyterlab", "tensorflow", "science"} <= site["environments"].keys()
    plan = rig.gpunb("connect", "login", "--1g.10gb", "--dry-run").stdout
    share = "--cpus-per-task=8 --mem=31G"
    assert f"--partition=gpu --gres=gpu:1g.10gb:1 {share} --account=physics" in plan
    again = rig.gpunb("init", "alice@login", "--yes")
    assert (again.status, "already a site called login" in again.stderr) == (2, True)
    assert rig.gpunb("init", "login", "--name", "second", "--yes").status == 0


def test_doctor_gives_a_fix_for_each_failure_takes_no_job_and_prints_no_secret(rig):
    assert [each["result"] for each in findings(rig, "nowhere").values()] == [
        "failed",
        *["skipped"] * 5,
    ]
    keys = rig.home() / ".ssh/authorized_keys"
    keys.write_text(f"no-port-forwarding {keys.read_text()}")
    pre = "echo hunter2; false"
    rig.configure(f'[sites.login]\ngpus = "V100"\npython = "/nope"\npre = "{pre}"\n')

    done = rig.gpunb("doctor", "login")

    results = [line.split()[:2] for line in done.stdout.splitlines()[1:] if line[0] != " "]
    failed = [check for result, check in results if result == "failed"]
    assert (done.status, failed) == (1, ["forwarding", "scheduler", "python", "jupyter"])
    assert done.stdout.count("Fix: ") == 4
    assert "hunter2" not in done.stdout + done.stderr
    assert not (rig.home() / ".gpunb/sessions").exists()

    rig.configure(f'[sites.full]\nhost = "login"\nstate_dir = "{STATE}/small/alice"\n')
    rig.on("login", f"cd {STATE}/small; install -d -m 700 -o alice alice; cat /dev/zero >x || :")
    assert "over quota" in findings(rig, "full")["quota"]["message"]


@pytest.mark.thorough
def test_an_index_that_cannot_be_reached_is_not_blamed_on_the_packages(rig):
    closed_port = "[global]\nindex-url = http://127.0.0.1:1/simple\nretries = 1\n"
    rig.write("alice", ".config/pip/pip.conf", closed_port)

    done = rig.gpunb("install", "login")

    assert done.status == 1
    assert "Error: pip could not reach its package index" in done.stderr
