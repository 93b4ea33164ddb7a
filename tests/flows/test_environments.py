"""Modules, conda, venvs, containers and --pre; and the three Pythons."""

import json

import pytest

from tests.cluster.rig import SOFTWARE, STATE

NASTY = "my 'é\" $(touch pwned) `touch pwned`; *"


def test_conda_activates_though_its_hook_is_only_for_interactive_shells(rig):
    hook = f'eval "$({SOFTWARE}/conda/bin/conda shell.bash hook)"'
    rig.write("alice", ".bashrc", f"case $- in *i*) ;; *) return ;; esac\n{hook}\n")
    rig.write("alice", ".profile", ". ~/.bashrc\n")
    rig.write("alice", ".local/bin/micromamba", "#!/bin/sh\nexit 1\n", 0o755)  # never set up

    jupyter = rig.jupyter(rig.connect("login", "--conda", "science"))

    # That environment has no Jupyter server, so the one in ~/.local serves its kernel.
    assert jupyter.evaluate("sys.prefix") == str(SOFTWARE / "conda/envs/science")
    assert jupyter.evaluate("os.environ['CONDA_DEFAULT_ENV']") == "science"
    assert "/lab?" in jupyter.url


@pytest.mark.thorough
def test_a_conda_path_needs_no_conda_and_beats_a_stale_default_kernel(rig):
    stale = '{"argv": ["/gone/python"], "display_name": "Old", "language": "python"}'
    rig.write("alice", ".local/share/jupyter/kernels/python3/kernel.json", stale)
    science = str(SOFTWARE / "conda/envs/science")

    assert rig.jupyter(rig.connect("solo", "--conda", science)).evaluate("sys.prefix") == science


@pytest.mark.parametrize("launch", ["sbatch", "qrsh"])
@pytest.mark.thorough(after=1)
def test_awkward_names_and_paths_stay_text(rig, launch):
    rig.write("alice", f"{NASTY}/work/here.txt", "")
    (rig.home() / NASTY / "venv").symlink_to(SOFTWARE / "jupyter")
    rig.configure(f"[sites.login]\nstate_dir = '''~/{NASTY}/state'''\n")
    own = ["--gres", "k40"] if launch == "qrsh" else [f"--scheduler-arg=--comment={NASTY}"]

    client = rig.connect(
        *("login", "--launch", launch, *own, "--name", NASTY),
        *("--pre", 'export PLACE="$HOME" RAN=$((6 * 7))'),
        *("--venv", f"~/{NASTY}/venv", "--dir", f"$PLACE/{NASTY}/work"),
    )
    jupyter = rig.jupyter(client)

    assert jupyter.request("GET", "api/contents/here.txt").ok
    found = jupyter.evaluate("(os.environ['VIRTUAL_ENV'], os.environ['RAN'])")
    assert found == (f"/home/alice/{NASTY}/venv", "42")
    if launch == "sbatch":
        assert rig.on("login", "squeue -h -o %k") == NASTY
    assert rig.gpunb("stop", "login", NASTY).status == 0
    assert list(rig.home().rglob("pwned")) == []


@pytest.mark.thorough
def test_a_venv_with_no_kernel_says_where_notebooks_will_run(rig):
    rig.on("solo", "python3 -m venv --without-pip bare", "alice")
    client = rig.connect("solo", "--venv", "bare")

    client.event("ready")

    assert "/home/alice/bare/bin/python has no ipykernel" in client.stderr


def test_the_supervisor_runs_on_a_python_3_6_of_the_sites_choosing(rig):
    rig.configure(f'[sites.login]\npython = "{SOFTWARE}/python36/bin/python"\n')

    jupyter = rig.jupyter(rig.connect("login"))

    assert jupyter.evaluate("sys.prefix") == str(SOFTWARE / "jupyter")
    assert any("python36/bin/python -I /home/alice" in line for _, line in rig.processes())
    assert len(jupyter.run("print('x' * 500_000)")) == 500_001


@pytest.mark.thorough
def test_the_supervisor_uses_the_environments_python_if_the_node_has_none(rig):
    rig.on("solo", "mount --bind /dev/null $(readlink -f /usr/bin/python3)")
    rig.undo.callback(rig.on, "solo", "umount $(readlink -f /usr/bin/python3)")
    module = "apps/gcc/tensorflow/1.11.0-py36-gpu"

    client = rig.connect("solo", "--pre", "echo once >>~/ran", "--module", module)

    assert rig.jupyter(client).evaluate("sys.version_info[:2]") == (3, 6)
    assert (rig.home() / "ran").read_text() == "once\n"


def test_a_container_has_the_driver_the_sidebar_and_the_magics_and_none_of_homes_packages(rig):
    # --nv finds the driver by the linker's cache.
    driver = f"{SOFTWARE}/driver/nvml {SOFTWARE}/driver/cuda"
    rig.on("besso", f"ldconfig -X -C /run/ld.so.cache {driver}")
    rig.on("besso", "mount --bind /run/ld.so.cache /etc/ld.so.cache")
    rig.undo.callback(rig.on, "besso", "umount -l /etc/ld.so.cache")
    packages = rig.on("login", "python3 -m site --user-site || :", "alice").removeprefix(
        "/home/alice/"
    )
    rig.write("alice", f"{packages}/stowaway.py", "")
    rig.write("alice", "own/passenger.py", "")
    rig.write("alice", ".profile", "export PYTHONPATH=~/own\n")
    stale = '{"argv": ["/gone/python"], "display_name": "Old", "language": "python"}'
    for name in ("python3", "hosts"):
        rig.write("alice", f".local/share/jupyter/kernels/{name}/kernel.json", stale)

    jupyter = rig.jupyter(rig.connect("login", *rig.container(SOFTWARE / "jupyter")))

    assert jupyter.evaluate("os.path.exists('/mark')")
    assert list(jupyter.request("GET", "api/kernelspecs").json()["kernelspecs"]) == ["python3"]
    # A venv has no user site, so ask the image's other Python.
    probe = "import importlib.util as u; print(u.find_spec('stowaway'), u.find_spec('passenger'))"
    assert jupyter.run(f'!/usr/bin/python3 -c "{probe}"').split() == ["None", "None"]
    assert [gpu["name"] for gpu in jupyter.status()["gpus"]] == ["Simulated A100-SXM4-80GB"]
    assert len(json.loads(jupyter.run("%gpuinfo --json"))["gpus"]) == 1


@pytest.mark.parametrize(
    ("arguments", "headline", "evidence"),
    [
        (
            ("-m", "jupyterlba"),
            "The module jupyterlba could not be loaded",
            "module(s) are unknown",
        ),
        (("--launch=qrsh", "--gres=k40", "-m", "nope"), "The module nope could", "are unknown"),
        (("--pre", "rm ~/.local/bin/jupyter-lab"), "Jupyter was not found", "gpunb install login"),
        (("--pre", "echo too bad; false"), "The --pre command failed with status 1", "too bad"),
        (("--venv", "/home/dev/v"), "no virtual environment at", "this computer's home folder"),
        (("--venv", "~/nope"), "no virtual environment at /home/alice/nope", "--venv"),
        (("--conda", "nope"), "conda was not found", "--module"),
        (
            ("--pre", f"PATH={SOFTWARE}/conda/bin:$PATH", "--conda", "x"),
            "x could not be",
            "Could not find",
        ),
        (("--dir", "/nope"), "The folder /nope cannot be entered", "No such file"),
        (("--dir", "$NOPE/work"), "$NOPE is not set", "--pre"),
        (("--container", "x.sif"), "Neither apptainer nor singularity", "--module"),
    ],
)
@pytest.mark.thorough(after=3)
def test_a_broken_environment_fails_with_the_logs_tail(rig, arguments, headline, evidence):
    said = rig.connect("login", *arguments).failure()

    assert headline in said
    assert evidence in said
    assert rig.jobs() == []


def test_a_jupyter_that_exits_at_once_fails_with_its_words(rig):
    rig.write("alice", "broken/jupyter-lab", "#!/bin/sh\necho No module named zmq\nexit 3\n", 0o755)

    said = rig.connect("login", "--launch", "srun", "--pre", "PATH=~/broken:$PATH").failure()

    assert "Jupyter exited with status 3" in said
    assert "No module named zmq" in said
    assert "No module named zmq" in rig.gpunb("logs", "login").stdout


def test_a_jupyter_too_old_for_tokens_is_refused(rig):
    said = rig.connect("zrek", "--host", "login", "--environment", "tf-0.10.0-py27").failure()

    assert "Jupyter Notebook 4.2.3 is too old to ask for a token" in said


@pytest.mark.thorough
def test_conda_and_a_module_whose_scripts_end_false_are_activated(rig):
    ends_false = "export {}=yes; [ -d /missing ] && export X=1".format
    rig.write("alice", "proj/env/conda-meta/history", "")
    rig.write("alice", "proj/env/etc/conda/activate.d/own.sh", ends_false("BY_CONDA"))
    module = f'execute{{cmd="{ends_false("BY_MODULE")}", modeA={{"load"}}}}\n'
    rig.write("alice", "modules/own/1.lua", module)
    pre = f"module use ~/modules; PATH={SOFTWARE}/conda/bin:$PATH"
    options = ("--pre", pre, "-m", "own", "--dir", "proj", "--conda", "env")

    code = "echo $BY_MODULE $BY_CONDA $CONDA_PREFIX"
    done = rig.gpunb("submit", "solo", "--wait", *options, "--", "sh", "-c", code)

    assert (done.status, done.stdout.splitlines()[-1:]) == (0, ["yes yes /home/alice/proj/env"])


@pytest.mark.thorough
def test_work_runs_on_the_cards_that_grid_engine_names_in_its_own_way(rig):
    # This fork has no resource maps, so the site's starter sets what they would.
    starter = STATE / "sge/cell/starter"
    usual = starter.read_text()
    rig.undo.callback(starter.write_text, usual)
    grant = "unset CUDA_VISIBLE_DEVICES; export SGE_HGR_gpu='GPU2 GPU3'"
    starter.write_text(usual.replace("export CUDA_VISIBLE_DEVICES", grant))
    rig.write("alice", ".profile", "export CUDA_VISIBLE_DEVICES=0\n")
    site, show = ("login", "--scheduler", "gridengine", "--gres", "k40"), "CUDA_VISIBLE_DEVICES"

    client = rig.connect(*site)
    jupyter = rig.jupyter(client)

    assert jupyter.where() == ("besso", "2,3")
    assert client.event("ready")["cuda_visible_devices"] == "2,3"
    for report in (jupyter.status(), json.loads(jupyter.run("%gpuinfo --json"))):
        assert [gpu["smi_index"] for gpu in report["gpus"]] == [2, 3]
    assert rig.gpunb("shell", "login", "--", "printenv", show).stdout == "2,3\n"
    assert "2,3" in rig.gpunb("submit", *site, "--wait", "--", "printenv", show).stdout.split()
