"""What users give the scheduler directly, in --scheduler-arg or a script, takes effect."""

import re

import pytest

from jupyterlab_gpu.client.schedulers import SCHEDULERS
from tests.flows.cases import ZREK
from tests.waiting import wait_for


def passed(words):
    return [f"--scheduler-arg={word}" for word in words.split()]


@pytest.mark.each_slurm
def test_jobs_of_one_name_run_in_turn_and_each_session_follows_its_own(rig):
    wait = 'echo "$SLURM_JOB_NAME $1"; until [[ -e $1 ]]; do sleep 0.05; done'
    rig.write("alice", "job", f"#SBATCH --job-name=x --dependency=singleton -o %x.%j\n{wait}\n")

    def submit(word):
        return rig.start("submit", "login", "--json", "--script", "job", "--wait", "--", word)

    first = submit("first")
    wait_for(lambda: "x first" in first.stderr, first)
    second = submit("second")
    job = second.event("submitted")["job_id"]
    wait_for(lambda: rig.on("login", f"squeue -h -j {job} -o %r") == "Dependency", second)

    assert rig.gpunb("stop", "login", first.event("submitted")["session"]).status == 0
    rig.write("alice", "second", "")

    assert (first.finish().status, second.finish().status) == (1, 0)
    assert (rig.home() / f"x.{job}").read_text() == "x second\n"


@pytest.mark.thorough
def test_a_grid_engine_job_can_wait_for_a_scripts_name(rig):
    rig.write(
        "alice", "prepare.sh", "#$ -l k20\nuntil [[ -e go ]]; do sleep 0.05; done; touch data\n"
    )
    rig.write("alice", "train.sh", "#$ -l k20 -hold_jid prepare.sh\nls data\n")
    assert rig.gpunb("submit", *ZREK, "--script", "prepare.sh").status == 0
    waiting = rig.start("submit", *ZREK, "--script", "train.sh", "--wait")
    wait_for(lambda: " hqw " in rig.on("login", "qstat -u alice"), waiting)

    rig.write("alice", "go", "")

    assert (waiting.finish().status, waiting.stdout) == (0, "data\n")


@pytest.mark.parametrize("launch", ["sbatch", "srun"])
@pytest.mark.thorough
def test_a_session_can_have_two_nodes(rig, launch):
    request = ("login", "-p", "gpu", "--launch", launch, *passed("--nodes=2"))
    client = rig.connect(*request)
    session = client.event("ready")["session"]

    reached = rig.gpunb("shell", "login", "--", "srun", "--overlap", "uname", "-n").stdout

    assert sorted(reached.split()) == ["besso", "kaiju1"]
    assert "2 nodes" in rig.gpunb("list", "login").stdout
    assert rig.gpunb("stop", "login", session).status == 0


@pytest.mark.thorough
def test_a_slurm_option_that_only_mentions_gres_leaves_the_job_its_gpu(rig):
    request = ("login", *passed("--gres-flags=disable-binding"), "--wait")

    done = rig.gpunb("submit", *request, "--", "printenv", "CUDA_VISIBLE_DEVICES")

    assert (done.status, done.stdout) == (0, "0\n")


@pytest.mark.parametrize("launch", ["qrsh", "qsub"])
@pytest.mark.thorough
def test_a_grid_engine_job_may_ask_for_a_load_value_and_keeps_its_gpu(rig, launch):
    rig.add_complex("gpu gpu INT <= YES YES 0 0", "kaiju1", "gpu=2")
    request = ("login", "--scheduler", "gridengine", "--launch", launch)

    client = rig.connect(*request, *passed("-l mem_free=10M"))

    job = client.event("ready")["job_id"]
    assert "gpu=1" in rig.on("login", f"qstat -j {job} | grep 'hard resource_list'")
    impossible = rig.connect(*request, "--gres", "k20,k40")
    assert "no suitable queues" in impossible.failure()
    assert len(rig.sessions("login")) == 2


@pytest.mark.each_slurm
@pytest.mark.thorough
def test_each_option_in_slurms_help_is_read_as_it_says(rig):
    for launcher in ("sbatch", "srun"):
        text = rig.on("login", f"{launcher} --help")
        listed = re.findall(r"(?m)^ {2,6}(?:-(\w), +)?--([\w-]+)(=?)", text)
        wrong = []
        # Whether the source requires a value, where the help says otherwise.
        misprinted = dict.fromkeys(("export", "container", "container-id", "wrap"), True)
        misprinted["bcast"] = False
        for letter, name, equals in listed:
            for word in [f"--{name}", *([f"-{letter}"] if letter else [])]:
                read = SCHEDULERS["slurm"].read_options([word, "-1"], launcher)[0]
                if (read.name, read.value) != (name, "-1" if misprinted.get(name, equals) else ""):
                    wrong.append(word)
        assert (len(listed) > 80, wrong) == (True, [])


@pytest.mark.thorough
def test_each_option_in_grid_engines_help_is_read_as_it_says(rig):
    text = rig.on("login", "qsub -help; qrsh -help | grep -v -e -sss")  # which is qconf's
    listed = re.findall(r"(?m)^ +\[(-\S+?)( \S|\])", text)

    def takes_a_value(name):
        return bool(SCHEDULERS["gridengine"].read_options([name, "x"], "qsub")[0].value)

    assert len(listed) > 50
    assert [name for name, rest in listed if takes_a_value(name) == (rest == "]")] == []
