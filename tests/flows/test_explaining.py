"""What the user is told of a job that is suspended, fails, lingers or is too small."""

import json
import re
import shlex

import pytest

from tests.flows.cases import ZREK
from tests.waiting import wait_for


@pytest.mark.parametrize(
    ("site", "suspend", "resume"),
    [
        (("login",), "scontrol suspend", "scontrol resume"),
        ((*ZREK, "--launch", "qsub"), "qmod -sj", "qmod -usj"),
    ],
    ids=["slurm", "gridengine"],
)
@pytest.mark.thorough
def test_a_suspended_job_is_called_that_and_is_waited_for(rig, site, suspend, resume):
    first = rig.connect(*site)
    rig.jupyter(first).run("answer = 42")
    job, site = first.event("ready")["job_id"], site[:3]

    rig.on("login", f"{suspend} {job}")

    wait_for(lambda: f"Job {job} is suspended" in first.stderr, first)
    assert re.search(rf" suspended +{job} ", rig.gpunb("list", *site).stdout)
    assert (rig.sessions()[-1]["state"], rig.sessions()[-1]["suspended"]) == ("running", True)
    second = rig.start("attach", *site, "--json", "--no-browser")
    shell = rig.start("shell", *site, "--", "echo", "awake")
    told = (second, shell, rig.start("logs", *site, "-f"))
    wait_for(lambda: all(f"Job {job} is suspended" in each.stderr for each in told), second)

    rig.on("login", f"{resume} {job}")

    first.event("ready", number=2)
    assert rig.jupyter(second).evaluate("answer") == 42
    assert shell.finish().stdout == "awake\n"
    assert "No route" not in first.stderr + second.stderr

    rig.on("login", f"{suspend} {job}")
    assert "Its job has ended" in rig.gpunb("stop", *site).stdout
    assert first.event("ended")["reason"] == "stopped"
    if site == ("login",):  # Slurm kills all of a suspended job at once, so nothing can tidy up
        rig.remove_private_folders("besso")


@pytest.mark.thorough
@pytest.mark.each_slurm
def test_a_small_job_is_warned_of_and_an_ending_offers_the_whole_request_again(rig):
    rig.wrap("sbatch", 'echo "sbatch: your allocation is 90% used" >&2; exec "$real" "$@"')
    options = ("--mig", "--launch", "sbatch", "--time", "1h30m")
    options += ("--name", "my work", "--scheduler-arg=--nice=5")
    client = rig.connect("grete", "--host", "login", *options)
    ready = client.event("ready")

    assert (ready["cpus"], ready["memory"]) == (1, 1000 * 2**20)
    assert "may starve its GPU. Ask for more with: --cpus 4 --mem 16G" in client.stderr
    assert "Warning: sbatch: your allocation is 90% used" in client.stderr
    assert "Submitted batch job" not in client.stderr
    missing = rig.gpunb("shell", "grete", "--host", "login", "--", "nvidia-smi -L")
    assert (missing.status, "there is no program 'nvidia-smi -L'" in missing.stderr) == (127, True)

    rig.on("login", f"scancel {ready['job_id']}")

    offered = client.event("ended")["advice"].partition("again: ")[2]
    assert {"--mig", "1h30m", "my work", "--scheduler-arg=--nice=5"} < set(shlex.split(offered))
    # Under this name the site has no preset, as on a computer with another config file.
    said = rig.start("attach", "login", "--json").failure()
    again = rig.start(*shlex.split(said.partition("again: gpunb ")[2]), "--detach", "--json")
    records = [rig.folder(s["session"]) / "session.json" for s in (ready, again.event("submitted"))]
    assert len({json.loads(path.read_text())["fingerprint"] for path in records}) == 1
    assert rig.gpunb("stop", "login").status == 0


@pytest.mark.thorough
def test_a_failed_batch_job_has_its_signal_or_its_last_error(rig):
    crash = "import ctypes; ctypes.string_at(0)"
    crashed = rig.gpunb("submit", "login", "--wait", "--", "python3", "-c", crash)
    raised = rig.gpunb("submit", "login", "--wait", "--", "python3", "-c", "{}['lr']")

    assert (crashed.status, raised.status) == (139, 1)
    table = rig.gpunb("list", "login").stdout
    assert all("killed by SIGSEGV" in text for text in (crashed.stderr, table))
    logs = rig.gpunb("logs", "login", "-f")
    assert all("log says: KeyError: 'lr'" in text for text in (raised.stderr, table, logs.stderr))


def test_stop_all_ends_what_runs_and_what_waits_at_every_site(rig):
    for site in (("login", "--scheduler-arg=--hold"), ("login",), ("solo",)):
        assert rig.gpunb("submit", *site, "--", "sleep", "600").status == 0

    done = rig.gpunb("stop", "--all")

    assert (done.status, done.stdout.count("Its job has ended")) == (0, 3)
    assert rig.jobs() == []
    assert rig.gpunb("stop", "login", "--all").stdout == "No session is live.\n"


@pytest.mark.each_slurm
@pytest.mark.thorough
def test_memory_is_blamed_only_for_an_end_that_it_brought_about(rig, cgroups):
    hog = "python3 -c 'b = b\"x\" * 2**31'"
    client = rig.connect("login")
    client.event("ready")
    assert rig.gpunb("shell", "login", "--", *shlex.split(hog)).status == 137

    assert rig.gpunb("stop", "login").status == 0

    assert (client.event("ended")["reason"], client.finish().status) == ("stopped", 0)
    survived = rig.gpunb("submit", "login", "--wait", "--", "sh", "-c", f"{hog}; true")
    assert (survived.status, rig.sessions("login")[-1]["reason"]) == (0, "completed")
    died = rig.gpunb("submit", "login", "--wait", "--", *shlex.split(hog))
    assert (died.status, rig.sessions("login")[-1]["reason"]) == (137, "out-of-memory")
    assert "It had 1000M. Ask for more, as with --mem 2G." in died.stderr
    assert (
        "To start it again: gpunb submit login --gpus 1 --mem 2G --wait -- python3" in died.stderr
    )


@pytest.mark.each_slurm
@pytest.mark.thorough
def test_a_spent_allocation_is_called_that_and_keeps_its_place(rig):
    client = rig.connect("login", "--qos", "spent")

    queued = client.event("queued", lambda event: "QOSGrpBillingMinutes" in event["reason"])

    assert "used up, or too low for this job" in queued["reason"]
    assert rig.sessions()[-1]["state"] == "queued"


@pytest.mark.parametrize(
    ("site", "directive"), [(("login",), "#SBATCH -o"), (ZREK, "#$ -cwd -o")], ids=["slurm", "grid"]
)
@pytest.mark.thorough
def test_a_missing_folder_for_a_scripts_output_is_named(rig, site, directive):
    rig.write("alice", "job.sh", f"#!/bin/sh\n{directive} logs/job.out\necho hello\n")

    done = rig.gpunb("submit", *site, "--script", "job.sh", "--wait")

    warning, _, ending = done.stderr.partition("Submitted")
    assert "There is no folder /home/alice/logs" in warning
    assert (done.status, "/home/alice/logs" in ending) == (1, True)
    assert "/home/alice/logs" in rig.gpunb("list", *site).stdout


@pytest.mark.thorough
def test_a_job_that_fails_before_the_first_look_was_still_submitted(rig):
    rig.write("alice", "job.sh", "#!/bin/sh\n#SBATCH -o logs/job.out\necho hello\n")
    rig.wrap("sbatch", '"$real" "$@" && while squeue -h | grep -q .; do sleep 0.1; done')

    done = rig.gpunb("submit", "login", "--script", "job.sh", "--json")

    assert done.event("submitted")["job_id"] == rig.sessions()[-1]["job_id"]
    assert (done.status, "/home/alice/logs" in done.event("error")["message"]) == (1, True)


@pytest.mark.thorough
def test_a_home_folder_that_is_read_only_on_the_nodes_is_named(rig):
    rig.on("besso", "mount --bind -o ro /home/alice /home/alice")
    rig.undo.callback(rig.on, "besso", "umount -l /home/alice")
    grete = ("grete", "--host", "login", "--launch")
    launches = [(*grete, "sbatch"), (*grete, "srun"), (*ZREK, "--k40"), (*ZREK, "--launch", "qsub")]

    for launch in launches:
        said = rig.connect(*launch).failure()

        assert "read-only" in said.lower(), said
        assert "did not accept" not in said
        assert "Traceback" not in said


@pytest.mark.long
@pytest.mark.thorough
@pytest.mark.each_slurm
def test_stop_says_when_the_node_has_not_let_go(rig):
    client = rig.connect("grete", "--host", "login")
    job = client.event("ready")["job_id"]
    daemon = rig.on("besso", "cat /run/slurmd.pid")
    rig.on("besso", f"kill -STOP {daemon}")
    rig.undo.callback(rig.on, "besso", f"kill -CONT {daemon}")

    done = rig.gpunb("stop", "grete", "--host", "login")

    assert f"besso has not let go of job {job} yet" in done.stdout
    assert "has not let go" in rig.gpunb("list", "grete", "--host", "login").stdout
    rig.undo.close()
    wait_for(lambda: not rig.jobs(), "the node to let go")


@pytest.mark.each_slurm
@pytest.mark.thorough
@pytest.mark.parametrize("qos", ["short", "strict"], ids=["kept waiting", "rejected"])
def test_a_refusal_gives_the_limit_that_was_passed(rig, qos):
    done = rig.gpunb("submit", "login", "--qos", qos, "-t", "45m", "--wait", "--", "true")

    assert done.status == 1
    assert f"It asks for --time 45m, and the QOS {qos} allows 30m." in done.stderr
    assert rig.jobs() == []


@pytest.mark.thorough
def test_on_a_terminal_submit_says_why_its_job_waits_and_when_it_runs(rig):
    terminal = rig.terminal()
    terminal.sendline("gpunb submit login --scheduler-arg=--hold -- true")
    terminal.expect("It is queued: it is on hold")
    assert terminal.exit_status() == 0
    work = "sh -c 'echo $((6 * 7))th; until [ -e go ]; do sleep 0.1; done'"

    terminal.sendline(f"gpunb submit login --scheduler-arg=--hold --wait -- {work}")
    terminal.expect("Queued for .*it is on hold")
    rig.on("login", "scontrol release $(squeue -ho %i | paste -sd,)")
    terminal.expect("Running on (besso|kaiju1)")
    terminal.expect("42th")
    rig.write("alice", "go", "")
    terminal.expect("The job finished")

    assert "Queued" not in terminal.before
    assert terminal.exit_status() == 0


@pytest.mark.thorough
def test_a_program_that_cannot_run_is_named_with_the_next_step(rig):
    rig.write("alice", "train.py", "print(1)\n")
    assert rig.gpunb("submit", "solo", "--name", "up", "--", "sleep", "600").status == 0
    slips = {
        "pyton": (127, "there is no program 'pyton' in the job's environment. Check its name"),
        "train.py": (127, "put its interpreter or ./ first"),
        "./train.py": (126, "'./train.py' is not executable"),
        "/tmp": (126, "'/tmp' is a folder"),
    }

    for program, (status, words) in slips.items():
        in_shell = rig.gpunb("shell", "solo", "--", program)
        as_job = rig.gpunb("submit", "solo", "--wait", "--", program)

        assert (in_shell.status, as_job.status) == (status, status)
        assert words in in_shell.stderr
        assert words in as_job.stderr.partition("Its log says")[2]
        assert ".sh" not in in_shell.stderr + as_job.stdout
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough
def test_the_list_counts_a_scripts_gpus_and_puts_a_long_note_under_its_row(rig):
    rig.write("alice", "job.sh", "#!/bin/sh\n#SBATCH -G 2\necho KeyError: lr; exit 1\n")
    assert rig.gpunb("submit", "login", "--script", "job.sh", "--wait").status == 1
    terminal = rig.terminal()
    terminal.setwinsize(40, 80)

    terminal.sendline("gpunb list login")

    terminal.expect(r" 2\r\n    run /home/alice/job.sh: The job failed with status 1. ")
    terminal.expect(r"Its log says:\r\n    KeyError: lr")
    assert rig.sessions("login")[-1]["gpus"] == "2"


@pytest.mark.thorough
def test_a_crash_under_shell_or_in_a_submitted_notebook_gives_its_signal(rig):
    empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**empty, "source": each} for each in ("import os", "os.kill(os.getpid(), 11)")]
    notebook = {"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells}
    rig.write("alice", "a.ipynb", json.dumps(notebook))

    shell = rig.gpunb("shell", "solo", "--new", "--", "sh", "-c", "kill -SEGV $$")
    job = rig.gpunb("submit", "login", "-m", "jupyterlab", "--wait", "--", "a.ipynb")

    assert (shell.status, job.status) == (139, 1)
    assert "gpunb: The command was killed by SIGSEGV." in shell.stderr
    why = "The kernel was killed by SIGSEGV in cell 2."
    assert f"Its log says: DeadKernelError: {why}" in job.stderr
    (copy,) = rig.home().glob("a.*.ipynb")
    assert json.loads(copy.read_text())["cells"][1]["outputs"][-1]["evalue"] == why


@pytest.mark.thorough
@pytest.mark.parametrize("launch", ["sbatch", "srun"])
@pytest.mark.parametrize("how", ["stopped", "cancelled"])
def test_a_queued_session_that_is_ended_from_elsewhere_is_listed_as_that(rig, launch, how):
    request = ("login", "--launch", launch, "--qos", "spent")
    client = rig.connect(*request)
    client.event("submitted")
    assert "Submitted" not in rig.gpunb("connect", *request, "--detach").stdout

    if how == "stopped":
        assert rig.gpunb("stop", "login").status == 0
        assert "stopped before it was ready.\nTo start it again" in client.failure()
    else:
        rig.on("login", "scancel -u alice")
        assert "cancelled outside gpunb" in client.failure()

    session = rig.sessions("login")[-1]
    assert (session["reason"], session["node"]) == (how, None)
