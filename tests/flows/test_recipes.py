"""Each row of docs/recipes.md: the scheduler gets from gpunb what it gets from the guide's way."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
# The request that the guide makes, as a command or as a script's directives; then gpunb's command.
ROWS = re.findall(r"^\|[^|]*\| `([^`]*)`[^|]*\| `(gpunb [^`]*)` \|$", PAGE, re.M)
# -G asks for GPUs for the job, and --gres for each node. There is one node.
SLURM_FIELDS = (
    "Partition NumTasks cpus-per-task TimeLimit Feature MinMemory tres-per-job tres-per-node"
)


def rows_of(site):
    return [(guide, shlex.split(ours)[1:]) for guide, ours in ROWS if f" {site} " in f"{ours} "]


def slurms_requests(rig):
    fields = ",".join(f"{field}:30" for field in ("Name", *SLURM_FIELDS.split()))
    rows = map(str.split, rig.on("login", f"squeue -h -O {fields}").splitlines())
    return {name: [word for word in request if word != "N/A"] for name, *request in rows}


def grid_engines_requests(rig):
    jobs = ElementTree.fromstring(rig.on("login", "qstat -u alice -s a -r -xml")).iter("job_list")
    return {
        job.findtext("JB_name"): [
            (each.get("name"), each.text) for each in job.iter("hard_request")
        ]
        for job in jobs
    }


def test_every_row_of_the_page_is_checked():
    sites = ("zrek", "grete", "cwru", "sharc", "me@server")

    assert sum(len(rows_of(site)) for site in sites) == PAGE.count("| `gpunb ")


@pytest.mark.parametrize("site", ["zrek", "sharc", "grete", "cwru"])
def test_the_scheduler_gets_the_same_request(rig, site):
    on_slurm = site in ("grete", "cwru")
    requests, mark = (slurms_requests, "#SBATCH") if on_slurm else (grid_engines_requests, "#$")
    if not on_slurm:  # qrsh cannot be held
        rig.on("login", "qmod -d gpu.q")
        rig.undo.callback(rig.on, "login", "qmod -e gpu.q")
    if site == "sharc":
        rig.add_complex("gpu gpu INT <= YES YES 0 0", "besso", "gpu=2")
    rows, clients = dict(enumerate(rows_of(site))), []

    for number, (guide, (verb, _, *rest)) in rows.items():
        flags = re.sub(r"^\S+|--pty|(/bin/)?bash$", "", guide).strip()
        directives = f"{mark} {flags}" if flags else ""
        rig.write("alice", f"{number}/job.sh", f"#!/bin/bash\n{directives}\ntrue\n")
        submit = "sbatch --hold -J" if on_slurm else "qsub -N"
        rig.on("login", f"{submit} guide{number} {number}/job.sh", "alice")
        ours = ["--name", f"row{number}", "--dir", number, *["--scheduler-arg=--hold"] * on_slurm]
        if "--script" in rest:  # its job would be called job.sh
            ours += [f"--scheduler-arg={word}" for word in (submit.split()[-1], f"row{number}")]
        clients.append(rig.start(verb, site, "--host", "login", *ours, *rest))
    wait_for(lambda: len(requests(rig)) == 2 * len(rows), lambda: list(map(str, clients)))

    found = {re.sub(r"^gpunb-|-\w+$", "", name): each for name, each in requests(rig).items()}
    assert [found[f"row{n}"] for n in rows] == [found[f"guide{n}"] for n in rows]
    assert all(found.values())
    rig.interrupt_clients()
    rig.on("login", "scancel -u alice" if on_slurm else "qdel -u alice")
    assert rig.gpunb("list", "login").status == 0  # which removes the cancelled jobs' secrets


def test_a_plain_server_gets_the_port_the_venv_and_the_cards(rig):
    ((_, (verb, _, *rest)),) = rows_of("me@server")
    rig.on("solo", f"ln -s {SOFTWARE}/jupyter .venv", "alice")

    jupyter = rig.jupyter(rig.start(verb, "solo", *rest, "--json", "--no-browser"))

    assert jupyter.url.startswith("http://127.0.0.1:8000/")
    names = "VIRTUAL_ENV", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES"
    found = jupyter.evaluate(f"[os.environ[name] for name in {names}]")
    assert found == ["/home/alice/.venv", "PCI_BUS_ID", "0,2"]
