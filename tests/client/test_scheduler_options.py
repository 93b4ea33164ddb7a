"""Passed options and directives are read as the scheduler reads them, and honoured or refused."""

from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.errors import BAD_INPUT, Failure
from jupyterlab_gpu.client.launch.plan import make_plan
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources, gres_names_gpu
from jupyterlab_gpu.client.sites.request import JobScript, Request, Work
from tests.client.recordings import recorded

COUNTS_GPUS = (
    "gpu gpu INT <= YES YES 0 0\nv100 v100 BOOL == YES NO 0 0\nmatlab ml INT <= YES YES 0 0"
)
HAS_SWITCHES = recorded("qconf-sc.txt")


def plan(scheduler, passed="", script=None, launch=None, site=COUNTS_GPUS, usual=None, **resources):
    work = script and Work(script=JobScript("run.sh", script, "/p", "/s", "/p/run.sh"))
    wanted = Resources(scheduler_args=tuple(passed.split()), **resources)
    request = Request(
        "lab", scheduler=scheduler, launch=launch, resources=wanted, work=work, usual_account=usual
    )
    return make_plan(request, lambda: SimpleNamespace(ask=lambda _: Answer(0, site)))


def command(*arguments, **keywords):
    return " ".join(plan(*arguments, **keywords).command("a"))


def gres(*arguments, **keywords):
    words = plan("slurm", *arguments, **keywords).command("a")
    return [word.removeprefix("--gres=") for word in words if word.startswith("--gres=")]


@pytest.mark.parametrize(
    ("passed", "expected"),
    [
        ("--gres-flags=enforce-binding", ["gpu:1"]),
        ("--gpu-bind=closest --cpus-per-gpu 4 --mem-per-gpu=9G", ["gpu:1"]),
        ("--comment -Gold", ["gpu:1"]),
        ("--gres=lscratch:10", ["gpu:1,lscratch:10"]),
        ("--gres lscratch:5 --gres gpumem:10G", ["gpu:1,gpumem:10G"]),
        ("--gres=lscratch:10,gpu:2", ["lscratch:10,gpu:2"]),
        ("--gres=gres/gpu:2", ["gres/gpu:2"]),
        ("--gres=none", ["none"]),
        ("-G2", []),
        ("-vG 2", []),
        ("--gpus-per-n=2", []),
        ("--tres-per-task=cpu=2,gres/gpu=1", []),
    ],
)
def test_slurm_gets_its_gpu_unless_the_passed_options_ask_for_one(passed, expected):
    assert gres(passed) == expected


def test_slurm_gets_one_gres_that_holds_all_that_was_asked_for():
    a100 = Gpus("a100", 1)

    assert gres("--gres=lscratch:10", gpus=a100) == ["gpu:a100:1,lscratch:10"]
    assert gres("--gres=gpu:4", gpus=a100) == ["gpu:4"]
    assert gres(script="#SBATCH --gres=lscratch:10\ntrue", gpus=a100) == ["lscratch:10,gpu:a100:1"]
    assert gres(script="#SBATCH --gres gpu:2,tmp:1\ntrue", gres="tmp:5") == ["gpu:2,tmp:5"]
    assert gres(script="#SBATCH --gres gpu:2\ntrue") == []


@pytest.mark.parametrize(
    ("passed", "defaults", "keeps_variables"),
    [
        ("", ["--nodes=1", "--ntasks=1"], False),
        ("-w besso", ["--nodes=1", "--ntasks=1"], False),
        ("--nodes=2", [], False),
        ("-w n[1-2]", [], False),
        ("-n4", ["--nodes=1"], True),
        ("--tasks-per-node 2", ["--nodes=1"], True),
        ("-N 2 --ntasks-per-node=2", [], True),
    ],
)
def test_slurms_one_node_and_one_task_give_way_to_passed_options(passed, defaults, keeps_variables):
    made = plan("slurm", passed)
    words = made.command("a")

    assert list(words[1 : words.index("--gres=gpu:1")]) == defaults
    assert ("unset SLURM_NTASKS" not in made.scripts("a")["job.sh"]) == keeps_variables


@pytest.mark.parametrize(
    ("passed", "resources", "site", "expected"),
    [
        ("-l mem_free=20G", {}, COUNTS_GPUS, "gpu=1"),
        ("-l matlab=1,h_vmem=2G", {}, COUNTS_GPUS, "gpu=1"),
        ("-soft -l gpu=2", {}, COUNTS_GPUS, "gpu=1"),
        ("-l mf=1G,gpu=2", {}, COUNTS_GPUS, None),
        ("-l v100", {}, COUNTS_GPUS, None),
        ("-l k20", {}, HAS_SWITCHES, None),
        ("", {"gres": "mem_free=20G"}, COUNTS_GPUS, "gpu=1,mem_free=20G"),
        ("", {"gres": "mem_free=20G", "gpus": Gpus(None, 2)}, COUNTS_GPUS, "gpu=2,mem_free=20G"),
    ],
)
def test_grid_engine_gets_its_gpu_unless_a_request_is_for_one(passed, resources, site, expected):
    assert plan("gridengine", passed, site=site, **resources).request.resources.gres == expected


def test_a_size_or_a_time_in_gres_does_not_replace_a_profiles_gpus():
    assert not any(map(gres_names_gpu, ["mem_free=20G", "h_rt=1:00:00,h_vmem=1.5g", "tmp:5G"]))
    assert all(map(gres_names_gpu, ["k40", "gpu=2,mem_free=20G", "tmp:5G,gpu:1"]))


def test_clear_does_not_drop_gpunbs_own_request():
    assert command("gridengine", "-P x -clear").startswith("qrsh -now y -clear -w e -l gpu=1 -P x")


@pytest.mark.parametrize(
    ("scheduler", "passed", "script", "fault"),
    [
        ("slurm", "--array=0-5", None, "job array"),
        ("slurm", "--arr 0-5", None, "job array"),
        ("slurm", "-Ha0-5", "true", "job array"),
        ("slurm", "-n1 : -n2", None, "heterogeneous"),
        ("slurm", "--exclusive user", None, "no option"),
        ("slurm", "--wrap=ls", None, "would not be submitted"),
        ("slurm", "--test-only", None, "would not be submitted"),
        ("slurm", "-D /tmp", None, "session's folder"),
        ("slurm", "-d singleton", None, "same name"),
        ("slurm", "", "#SBATCH -n1\n#SBATCH hetjob\n#SBATCH -n2", "heterogeneous"),
        ("slurm", "", "#SBATCH -n1\n#SBATCH PackJob\n#SBATCH -n2", "heterogeneous"),
        ("slurm", "", "#SBATCH -p gpu '--array'=1-2", "job array"),
        ("slurm", "", "ls\n#PBS -t 1-4", "job array"),
        ("slurm", "", "#SBATCH gres=gpu:1", "no option"),
        ("slurm", "", "#SBATCH --cluster other", "names a cluster"),
        ("slurm", "", '#SBATCH -J "open', "not closed"),
        ("gridengine", "-t 1-5", None, "job array"),
        ("gridengine", "-w v", None, "would not be submitted"),
        ("gridengine", "-cwd here", None, "no option"),
        ("gridengine", "-C #X", "true", "begins a directive"),
        ("gridengine", "", "ls\n#$-t 1-4", "job array"),
        ("gridengine", "", "#PBS -l ngpus=1", "does not use"),
        ("none", "", "#BSUB -gpu num=1", "does not use"),
    ],
)
def test_what_cannot_be_honoured_is_refused(scheduler, passed, script, fault):
    with pytest.raises(Failure, match=fault) as failure:
        plan(scheduler, passed, script)

    assert (failure.value.status, bool(failure.value.evidence)) == (BAD_INPUT, True)


@pytest.mark.parametrize(
    ("scheduler", "passed", "script"),
    [
        ("slurm", "--plugin-option value --comment --array", None),
        ("slurm", "", "#SBATCH --comment='try -a 1' # -M x\n#SBATCH -J\n#SBATCH it\\'s\nls"),
        ("slurm", "", "#SBATCH -p gpu\nsbatch <<END\n#SBATCH --array=1-2\nEND"),
        ("slurm", "", "ls\n##SBATCH -G 1\n#PBS -N read-even-here"),
        ("pbs", "", "#PBS -q gpu \\\n -N a\n#PBS -N a\n#PBS -N a\nqsub <<END\n#PBS -J 1-4\nEND"),
        ("slurm", "", "#SBATCH --ignore-pbs\n#PBS -t 1-4"),
        ("slurm", "", "#SBATCH -i /dev/null\n# scontrol show job | grep Command\nls"),
        ("gridengine", "-pe smp 4 -p -100 -binding env linear:2", None),
        ("gridengine", "", "#$ -cwd # -t 1-4\n#$HOME/old-command -t 1\n #$ -t 1-2\n#$ -r n"),
    ],
)
def test_what_only_looks_like_those_is_accepted_in_silence(scheduler, passed, script):
    assert plan(scheduler, passed, script).request.warnings == ()


@pytest.mark.parametrize(
    ("scheduler", "passed", "script", "words"),
    [
        ("slurm", "-o mine.log", None, "session's log"),
        ("slurm", "", "#SBATCH --requeue\nls", "runs once"),
        ("slurm", "", "trap 'scontrol requeue $SLURM_JOB_ID' USR1", "runs once"),
        ("slurm", "", "#SBATCH -i data\ncat", "standard input"),
        ("slurm", "", "P=$(scontrol show job $J | awk -F= '/Command=/{print $2}')", "_SUBMIT_DIR"),
        ("slurm", "", "P=$(squeue -h -j $J -o %o)", "$SLURM_SUBMIT_DIR"),
        ("gridengine", "-wd /tmp", None, "--dir"),
        ("gridengine", "", "#$ -r y\nls", "runs once"),
        ("gridengine", "", "qstat -j $JOB_ID | grep script_file", "$SGE_O_WORKDIR"),
    ],
)
def test_what_would_differ_from_a_job_by_hand_gets_a_warning(scheduler, passed, script, words):
    (warning,) = plan(scheduler, passed, script).request.warnings

    assert words in warning


@pytest.mark.parametrize(
    ("scheduler", "passed", "script", "name"),
    [
        ("slurm", "", None, "--job-name=gpunb-a"),
        ("slurm", "-Jx -d singleton", None, "--job-name=x"),
        ("slurm", "", "ls", "--job-name=run.sh"),
        ("slurm", "", '#SBATCH -J first --job="a b"#c\nls', "--job-name=a b"),
        ("slurm", "", "#PBS -N theirs\n#SBATCH -J ours\nls", "--job-name=theirs"),
        ("slurm", "-J passed", "#SBATCH -J own\nls", "--job-name=passed"),
        ("gridengine", "", "ls", "run.sh"),
        ("gridengine", "", "ls\n#$ -N 'late'", "late"),
    ],
)
def test_a_job_has_the_name_that_it_would_have_by_hand(scheduler, passed, script, name):
    words = plan(scheduler, passed, script).command("a")

    assert name in words
    assert ("gpunb-a" in " ".join(words)) == name.endswith("gpunb-a")


@pytest.mark.parametrize(
    ("scheduler", "early", "late"),
    [("slurm", "#SBATCH -p gpu", "#SBATCH --array=1-2"), ("pbs", "#PBS -q gpu", "#PBS -J 1-4")],
)
def test_a_directive_after_the_first_command_gets_a_warning_and_is_not_read(scheduler, early, late):
    script = f"#!/bin/bash\n{early}\nset -e\n{late}\n{early}\nls"

    (warning,) = plan(scheduler, script=script).request.warnings

    assert f"after its first command, where it is ignored ({late})" in warning


def test_a_file_name_that_grid_engine_would_refuse_is_not_used():
    assert not any(map(SCHEDULERS["gridengine"].accepts_name, ["01_train.sh", "a b", "é"]))


def test_the_sites_account_is_for_a_script_that_names_none():
    assert "--account=usual" in command("slurm", script="ls", usual="usual")
    assert "-A usual" in command("gridengine", script="ls", usual="usual")
    assert "usual" not in command("none", script="ls", usual="usual")
    for script in ("#SBATCH --acco own\nls", "#PBS -A own\nls"):
        assert "usual" not in command("slurm", script=script, usual="usual")


@pytest.mark.parametrize(
    ("directive", "shell"),
    [('-S "/bin/tcsh', "/bin/tcsh"), ("-S big:/opt/sh,/bin/zsh", "/bin/zsh"), ("-S", "bash")],
)
def test_grid_engines_choice_of_shell_is_read_as_it_reads_it(directive, shell):
    scripts = plan("gridengine", script=f"#$ {directive}\nls").scripts("a")

    assert f"exec {shell} " in scripts["run.sh"]


@pytest.mark.parametrize(
    ("scheduler", "script", "paths"),
    [
        ("slurm", "#SBATCH -o a -o logs/%j -e /e -D run", ["run/logs/%j", "/e"]),
        ("gridengine", "#$ -o :logs/ -e e", ["~/logs/", "~/e"]),
        ("gridengine", "#$ -cwd -j y -o logs/ -e e", ["logs/"]),
    ],
)
def test_a_scripts_output_files_are_found(scheduler, script, paths):
    assert SCHEDULERS[scheduler].output_files(Resources(), script) == paths
