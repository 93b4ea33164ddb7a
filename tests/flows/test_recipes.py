"""Each row of docs/recipes.md: the scheduler gets from gpunb what it gets from the guide's way."""

import re
import shlex
import signal
from pathlib import Path

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
# The request that the guide makes, as a command or as a script's directives; then gpunb's command.
ROWS = re.findall(r"^\|[^|]*\| `([^`]*)`[^|]*\| `(gpunb [^`]*)` \|$", PAGE, re.M)
SLURM_FIELDS = "Partition,NumNodes,NumTasks,cpus-per-task,TimeLimit,Feature,MinMemory"


def rows_of(site):
    return [(guide, shlex.split(ours)[1:]) for guide, ours in ROWS if f" {site} " in f"{ours} "]


def slurms_view(rig):
    """-G asks for GPUs for the job, and --gres for each node. There is one node."""
    fields = ",".join(f"{field}:30" for field in SLURM_FIELDS.split(","))
    row = rig.on("login", f"squeue -h -u alice -O {fields},tres-per-job:30,tres-per-node:30")
    return row and [word for word in row.split() if word != "N/A"]


def grid_engines_view(rig):
    listing = rig.on("login", "qstat -u alice -s a -r -xml")
    asked = re.findall(r'<hard_request name="(\w+)"[^>]*>(\w+)', listing)
    return "<job_list" in listing and [
        (name, value.replace("TRUE", "1")) for name, value in asked
    ] + [()]


def test_every_row_of_the_page_is_checked():
    sites = ("zrek", "grete", "cwru", "sharc", "me@server")

    assert sum(len(rows_of(site)) for site in sites) == PAGE.count("| `gpunb ")


@pytest.mark.parametrize("site", ["zrek", "sharc", "grete", "cwru"])
def test_the_scheduler_gets_the_same_request(rig, site):
    on_slurm = site in ("grete", "cwru")
    view, hold = (slurms_view, "--hold") if on_slurm else (grid_engines_view, "-h")
    cancel = "scancel -u alice" if on_slurm else "qdel -u alice"
    if not on_slurm:  # qrsh cannot be held
        rig.on("login", "qmod -d gpu.q")
        rig.undo.callback(rig.on, "login", "qmod -e gpu.q")
    if site == "sharc":
        rig.add_complex("gpu gpu INT <= YES YES 0 0", "besso", "gpu=2")

    for guide, (verb, _, *rest) in rows_of(site):
        start, _, flags = guide.partition(" ")
        flags = re.sub(r"--pty|(/bin/)?bash$", "", flags)
        mark = "#SBATCH" if on_slurm else "#$"
        (rig.home() / "job.sh").write_text(
            f"#!/bin/bash\n{mark} {flags}\ntrue\n" if flags.strip() else "#!/bin/bash\n"
        )
        assert start in ("srun", "qrsh", "qrshx", mark)
        rig.on("login", f"{'sbatch' if on_slurm else 'qsub'} {hold} job.sh", "alice")
        expected = wait_for(lambda: view(rig), "the guide's job")
        rig.on("login", cancel)
        wait_for(lambda: not view(rig), "the queue to empty")

        held = [f"--scheduler-arg={hold}"] * on_slurm
        client = rig.start(verb, site, "--host", "login", *held, *rest)
        assert wait_for(lambda: view(rig), client) == expected, rest
        rig.on("login", cancel)
        client.signal(signal.SIGINT)
        client.finish()
        wait_for(lambda: not view(rig), "the queue to empty")
    assert rig.gpunb("list", "login").status == 0  # which removes the cancelled jobs' secrets


def test_a_plain_server_gets_the_port_the_venv_and_the_cards(rig):
    ((_, (verb, _, *rest)),) = rows_of("me@server")
    rig.on("solo", f"ln -s {SOFTWARE}/jupyter .venv", "alice")

    jupyter = rig.jupyter(rig.start(verb, "solo", *rest, "--json", "--no-browser"))

    assert jupyter.url.startswith("http://127.0.0.1:8000/")
    names = "VIRTUAL_ENV", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES"
    found = jupyter.evaluate(f"[os.environ[name] for name in {names}]")
    assert found == ["/home/alice/.venv", "PCI_BUS_ID", "0,2"]
