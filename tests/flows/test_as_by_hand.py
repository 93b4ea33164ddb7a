"""The same work goes through the scheduler by hand and through gpunb, and finds the same job."""

import json
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

import pytest

from tests.waiting import wait_for

#: The variables that the manual says differ. A `*` stands for any ending.
IN_EVERY_JOB = "GPUNB_* PYTHONUNBUFFERED CUDA_DEVICE_ORDER LANG"
WITH_NO_SCRIPT = """SLURM_NTASKS SLURM_NPROCS PMI_* PMIX_* SLURM_JOB_NAME JOB_NAME REQUEST REQNAME
    SLURM_SUBMIT_DIR SGE_O_WORKDIR SGE_CWD_PATH SGE_STDOUT_PATH SGE_STDERR_PATH SLURM_OPEN_MODE"""
#: What also differs between two jobs that are both made by hand.
OF_EACH_JOB = """SLURM_JOB_ID SLURM_JOBID SLURM_TASK_PID SLURM_JOB_START_TIME SLURM_JOB_END_TIME
    SLURM_*_PORT SSH_C* SHLVL _ OLDPWD JOB_ID JOB_SCRIPT SGE_JOB_SPOOL_DIR TMP TMPDIR QRSH_PORT"""

MANUAL = Path(__file__).parents[2] / "docs/batch.md"
GRID_ENGINE = ("login", "--scheduler", "gridengine")
PROBE = 'python3 ~/probe.py 7 "$@"; exit $?'
# gpunb reads the login profile on the node, as a script does that begins with `#!/bin/bash -l`.
WITH_PROFILE = ("/bin/bash", "-lc", 'exec "$@"', "bash")
WORDS = ("a b", "$(é) '", "")


@pytest.fixture
def probe(rig):
    rig.write("alice", "probe.py", Path(__file__).with_name("probe.py").read_text())
    rig.write("alice", ".profile", "export MINE='from the profile'; umask 027\n")
    rig.write("alice", "work/.keep", "")


def by_hand(rig, *command):
    """Runs it in a login shell on the login node. Returns its status and all that it printed."""
    line = (
        f"cd work; {shlex.join(command)} </dev/null; echo status $?; cat out 2>/dev/null; rm -f out"
    )
    said = rig.control("laptop", "ssh", "-n", "login", shlex.join(["bash", "-lc", line]))
    return int(re.search(r"status (\d+)", said)[1]), said


def assert_alike(by_hand, through_gpunb, has_script):
    (status, said), done = by_hand, through_gpunb
    assert (status, done.status) == (7, 7), f"{said}\n{done}"
    theirs, ours = (json.loads(re.search("facts (.*)", text)[1]) for text in (said, done.stdout))
    variables = f"{IN_EVERY_JOB} {OF_EACH_JOB} {'' if has_script else WITH_NO_SCRIPT}".split()
    excused = [f"${name}" for name in variables] + ([] if has_script else ["JobName", "job_name"])
    differences = [
        f"{name}: {theirs.get(name)} by hand, and {ours.get(name)}"
        for name in theirs.keys() | ours.keys()
        if theirs.get(name) != ours.get(name) and not any(fnmatch(name, each) for each in excused)
    ]
    assert not differences, "\n".join(differences)


def test_the_manual_states_each_difference():
    section = MANUAL.read_text().partition("## As by hand")[2]

    for name in f"{IN_EVERY_JOB} {WITH_NO_SCRIPT}".split():
        assert f"`{name}`" in section


@pytest.mark.parametrize(
    ("launcher", "options", "passed"),
    [
        ("sbatch", "--gres=gpu:A100:2 -c 2 --mem=1G -t 5", "--nice=3 --comment=x"),
        ("srun", "--gres=gpu:A100:2 -c 2 --mem=1G -t 5", ""),
        ("sbatch", "--gres=gpu:A100:2 -c 2 --mem=1G -t 5", "--ntasks-per-node=2 --export=NONE"),
    ],
    ids=["sbatch", "srun", "tasks"],
)
@pytest.mark.each_slurm
@pytest.mark.thorough(after=1)
def test_a_command_on_slurm_gets_the_same_job(rig, probe, launcher, options, passed):
    program = ["sh", "-c", PROBE, "probe", *WORDS]
    rest = [*WITH_PROFILE, *program]
    in_a_batch = ["-W", "-o", "out", "--wrap", shlex.join(rest)]
    rest = in_a_batch if launcher == "sbatch" else ["-n1", *rest]
    theirs = by_hand(rig, launcher, "-N1", *options.split(), *passed.split(), *rest)

    request = ("-G", "A100:2", "-c", 2, "--mem", "1G", "-t", "5m", "--launch", launcher)
    request += tuple(f"--scheduler-arg={word}" for word in passed.split())
    ours = rig.gpunb("submit", "login", *request, "--dir", "work", "--wait", "--", *program)

    assert_alike(theirs, ours, has_script=False)


@pytest.mark.thorough
def test_a_command_on_grid_engine_gets_the_same_job(rig, probe):
    program = ["/bin/sh", "-c", PROBE, "probe", *WORDS[:2]]
    options = "-sync y -cwd -j y -o out -l k20,h_rt=300 -l mem_free=10M -A lab -b y -shell no"
    rig.write("alice", "work/run", f"#!/bin/bash -l\nexec {shlex.join(program)}\n", 0o755)
    theirs = by_hand(rig, "qsub", *options.split(), "./run")

    passed = ("--scheduler-arg=-l", "--scheduler-arg=mem_free=10M")
    request = ("--gres", "k20", "-t", "5m", "-A", "lab", *passed, "--dir", "work")
    ours = rig.gpunb("submit", *GRID_ENGINE, *request, "--wait", "--", "./run")

    assert_alike(theirs, ours, has_script=False)


SCRIPTS = {
    "slurm": "#SBATCH -o out -G A100:1 # a\n#SBATCH -n2 --comment='a#b' --mem\n#SBATCH 1G",
    "pbs-lines": "#PBS -N from-pbs -o out -j oe\n#PBS -l walltime=00:07:00\n#SBATCH -G A100:1",
    "gridengine": "#$ -S /bin/bash\n#$ -cwd -j y -o out # here\n#$ -l k20,mf=10M\n#$ -v EXTRA=1",
}


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=pytest.mark.each_slurm) for kind in ("slurm", "pbs-lines")]
    + ["gridengine"],
)
@pytest.mark.thorough(after=1)
def test_a_job_script_gets_the_same_job(rig, probe, kind):
    rig.write("alice", "work/job.sh", f"#!/bin/bash -l\n{SCRIPTS[kind]}\n{PROBE}\n")
    is_slurm = kind != "gridengine"
    site, submit = (("login",), "sbatch -W") if is_slurm else (GRID_ENGINE, "qsub -sync y")
    theirs = by_hand(rig, *submit.split(), "job.sh", "one", "2")

    ours = rig.gpunb("submit", *site, "--script", "work/job.sh", "--wait", "--", "one", "2")

    assert_alike(theirs, ours, has_script=True)


TRAPS = """#!/bin/bash
#SBATCH -o out
listen() {
    for name in USR1 USR2 TERM INT HUP; do trap "echo $1 $name >>heard" $name; done
    echo "$1 listens" >>heard
    until [[ -e finish ]]; do sleep 0.05; done
}
export -f listen
env --default-signal bash -c 'listen worker' &
listen shell
wait; exit 7
"""


@pytest.mark.each_slurm
@pytest.mark.thorough
@pytest.mark.parametrize("whom", ["--batch", "--full", None], ids=["batch", "full", "cancel"])
def test_signals_reach_the_same_processes(rig, whom):
    rig.write("alice", "work/job.sh", TRAPS)
    heard, finish = rig.home() / "work/heard", rig.home() / "work/finish"

    def signalled():
        rig.wait_for_file(heard, lambda text: text.count("listens") == 2)
        for name in ("USR1", "TERM", "INT", "HUP", "USR2") if whom else ["TERM"]:
            how = f"{whom} --signal={name}" if whom else ""
            rig.on("login", f"scancel {how} --name=job.sh", "alice")
            rig.wait_for_file(heard, lambda text, name=name: f"shell {name}" in text)
        finish.touch()
        wait_for(lambda: not rig.on("login", "squeue -h"), "the job to end")
        lines = set(heard.read_text().splitlines())
        heard.unlink()
        finish.unlink()
        return lines

    rig.on("login", "cd work; sbatch job.sh", "alice")
    theirs = signalled()
    waiting = rig.start("submit", "login", "--script", "work/job.sh", "--wait")

    assert (signalled(), waiting.finish().status) == (theirs, 7 if whom else 1)
