"""A request is put in qsub's words, and a job script is read as qsub reads it."""

import shlex
import subprocess
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import BAD_INPUT, Failure
from jupyterlab_gpu.client.launch.output_folder import missing_folder_warning
from jupyterlab_gpu.client.launch.plan import make_plan
from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.schedulers import SCHEDULERS, review
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.pbs import options, select
from jupyterlab_gpu.client.schedulers.pbs.states import read_job
from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources, gres_names_gpu
from jupyterlab_gpu.client.sessions.refusals import never_starts, rejected
from jupyterlab_gpu.client.sessions.session import description_to_repeat
from jupyterlab_gpu.client.sites.request import JobScript, Request, Work
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import FORMAT, Description, Started, to_json
from jupyterlab_gpu.record.snapshot import Record
from tests.client.recordings import recorded
from tests.client.stand_ins import stand_in

PBS = SCHEDULERS["pbs"]
NODES = recorded("pbsnodes.txt")
seeded = settings(derandomize=True, max_examples=200, deadline=None)


def plan(passed="", script=None, **resources):
    work = script and Work(script=JobScript("run.sh", script, "/p", "/s", "/p/run.sh"))
    wanted = Resources(scheduler_args=tuple(shlex.split(passed)), **resources)
    return make_plan(Request("lab", scheduler="pbs", resources=wanted, work=work), lambda: None)


def values(flag, *arguments, **keywords):
    words = plan(*arguments, **keywords).command("a")
    return [value for word, value in pairwise(words) if word == flag]


def asked(*arguments, **keywords):
    return " ".join(values("-l", *arguments, **keywords))


def refusal(*arguments, **keywords):
    with pytest.raises(Failure) as caught:
        plan(*arguments, **keywords).command("a")
    assert caught.value.status == BAD_INPUT
    return caught.value.what


def gpus(number, kind=None):
    return {"gpus": Gpus(kind, number)}


# ---------------------------------------------------------------- resources


def test_each_option_is_put_in_qsubs_words():
    request = plan(partition="gpu", account="lab", cpus=8, mem=1500, time=90061, **gpus(2))

    assert " ".join(request.command("a")) == (
        "qsub -f -l select=1:ncpus=8:mem=1500mb:ngpus=2 -l walltime=25:01:01 -q gpu -A lab -m n "
        "-N gpunb-a -r n -j oe -k oed -o pbs.out job.sh"
    )


@pytest.mark.parametrize(
    ("passed", "resources", "expected"),
    [
        ("", {}, "select=1:ngpus=1"),
        ("", gpus(0), ""),
        ("", gpus(2, "a100"), "select=1:ngpus=2:gpu_type=a100"),
        ("", {"gres": "ngpus=2:gpu_mem=40gb"}, "select=1:ngpus=2:gpu_mem=40gb"),
        ("", {"constraint": "a=1, b=^c", "gres": "d=2gb"}, "select=1:ngpus=1:d=2gb:a=1:b=^c"),
        ("", {"gres": "filesystems=home:eagle"}, "select=1:ngpus=1 filesystems=home:eagle"),
        ("-lselect=2:mpiprocs=4", {"cpus": 4}, "select=2:mpiprocs=4:ncpus=4:ngpus=1"),
        ("-l select=1:ngpus=4,place=excl", {"cpus": 4}, "select=1:ngpus=4:ncpus=4 place=excl"),
        ("-lselect=1:NCPUS=4", {"cpus": 4}, "select=1:ncpus=4:ngpus=1"),
        ("-lselect=1:ngpus=1+4:ncpus=2", {}, "select=1:ngpus=1+4:ncpus=2"),
        ("""-l "select=\\"1:a='x,y:z'\\"" """, {}, """select="1:a='x,y:z':ngpus=1\""""),
        ("-ljob_priority=economy", {}, "select=1:ngpus=1 job_priority=economy"),
        ("-lncpus=12", {"mem": 1024}, "mem=1gb ngpus=1 ncpus=12"),
        ("-lngpus=2", {"constraint": "a=b"}, "a=b ngpus=2"),
        ("-lwd,storage=a/b+c/d", {"cpus": 12}, "ncpus=12 ngpus=1 wd storage=a/b+c/d"),
        ("", {"gres": "jobfs=9GB"}, "ngpus=1 jobfs=9GB"),
        ("-lselect=1,jobfs=9GB", {}, "select=1:ngpus=1 jobfs=9GB"),
        ("-lnodes=2:ppn=4", gpus(0), "nodes=2:ppn=4"),
    ],
)
def test_chunk_resources_join_in_one_select_and_the_rest_stay_outside(passed, resources, expected):
    assert asked(passed, **resources) == expected


@pytest.mark.parametrize(
    ("passed", "resources", "words"),
    [
        ("-lselect=1:ncpus=2", {"cpus": 4}, "ncpus, from --cpus and --scheduler-arg"),
        ("-lngpus=1", gpus(0), "two values for ngpus"),
        ("-lwalltime=1:00:00", {"time": 60}, "two values for walltime"),
        ("", {"gres": "ngpus=2", **gpus(1)}, "from --gpus and --gres"),
        ("", {"constraint": "a=1,A=2"}, "two values for a, from --constraint"),
        ("-lselect=1+2", {}, "--gpus cannot be joined"),
        ("-lnodes=1:ppn=2", {}, "--gpus cannot be joined"),
        ("-lnodes=1:ppn=2,ngpus=1", {}, "no GPU if ngpus stands beside nodes"),
        ("", gpus(1, "a+2"), "cannot have the type"),
        ("", {"constraint": "a100"}, "--constraint takes"),
        ("", {"constraint": "a=b+9:ngpus=8"}, "--constraint takes"),
        ("", {"gres": "select=9"}, "--gres takes"),
        ("", {"gres": "a=b:place=excl"}, "--gres takes"),
        ("", {"mem": 0}, "--mem cannot be zero"),
        ("", {"qos": "high"}, "--qos cannot be expressed"),
    ],
)
def test_what_conflicts_or_cannot_be_expressed_is_refused(passed, resources, words):
    assert words in refusal(passed, **resources)


def test_a_type_that_conflicts_in_the_sites_own_words_is_refused_before_submitting():
    wanted = Resources(gpus=Gpus("k20", 1), constraint="gpu_model=A100")

    def ask(command):
        return Answer(0, NODES)

    assert PBS.needs_fit(wanted)
    with pytest.raises(Failure, match="two values for gpu_model"):
        PBS.at_site(ask, wanted).fit(wanted, ask)


def test_a_size_in_gres_does_not_displace_a_profiles_gpus():
    assert not gres_names_gpu("scratch_local=20gb")


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.text("x1+ '\"\\=()&\n\N{EM DASH}", max_size=3)),
        min_size=1,
        unique_by=lambda pair: pair[0],
    )
)
def test_a_value_is_refused_or_arrives_whole_in_the_one_chunk(pairs):
    text = ",".join(f"{name}={value}" for name, value in pairs)
    try:
        words = select.resource_options(Resources(constraint=text, cpus=2))
    except Failure:
        assert not all(value.isalnum() for _, value in pairs)
        return
    read = options.named_values(options.read_options(words))

    assert list(read) == ["select"]
    assert select.chunks_of(read["select"]) == [{"ncpus": "2", **{n: v.strip() for n, v in pairs}}]


@seeded
@given(st.text("-lWV =,:+'\"\\#\nselect1", max_size=30))
def test_any_directive_is_read_or_refused_with_advice(text):
    try:
        command = plan(script=f"#PBS {text}\nls", cpus=2).command("a")
    except Failure as failure:
        assert failure.advice  # noqa: PT017
    else:
        assert any("ncpus=2" in word for word in command)


# ---------------------------------------------------------------- qsub's own options


@pytest.mark.parametrize(
    ("passed", "words"),
    [
        ("-VI", "interactive"),
        ("-W umask=22,interactive=True", "interactive"),
        ("-Wblock=true", "wait for the job's end"),
        ("-z", "hides the job's id"),
        ("-J 1-4", "job array"),
        ("-u bob", "names a user"),
        ("-- /bin/true", "names a program"),
        ("--version", "would not be submitted"),
        ("other.sh", "no option"),
        ("-P", "has no value"),
    ],
)
def test_an_option_that_would_break_the_session_is_refused(passed, words):
    assert words in refusal(passed)
    assert words in refusal(script=f"#PBS {passed}\nls")


def test_output_goes_to_the_log_and_the_job_runs_once_whatever_is_passed():
    passed = "-o x -e y -j n -k n -R oe -r y -h -Wblock=false -N mine"
    request = plan(passed)

    assert " ".join(request.command("a")).endswith(
        "-m n -h -W block=false -N mine -r n -j oe -k oed -o pbs.out job.sh"
    )
    assert len(request.request.warnings) == 2


def test_there_is_no_mail_unless_it_is_asked_for():
    assert values("-m") == values("-m", script="ls") == ["n"]
    assert values("-m", "-m be") == ["be"]
    assert values("-m", "-M a@b") == values("-m", script="#PBS -m e\nls") == []


def test_a_users_dependency_and_a_renewals_are_one_option():
    passed = shlex.join(["-Wdepend=afterok:1.s,afterany:2.s,umask=22", *PBS.start_after("12.s")])

    assert values("-W", passed) == ["umask=22", "depend=afterok:1.s,afterany:2.s,afterany:12.s"]


def record(*passed, **texts):
    facts = {"id": "a", "scheduler": "pbs", "cluster": "s", "fingerprint": "f", "created": 1.0}
    description = Description(format=FORMAT, request={"scheduler_args": passed}, **facts)
    texts[files.DESCRIPTION] = to_json(description)
    return Record("a", 0, texts, " ".join(texts))


def test_a_renewal_leaves_out_a_dependency_only_once_it_has_been_met():
    started = {files.STARTED: to_json(Started("1.s", "node", 0.0))}

    def kept(*passed, **texts):
        return description_to_repeat(record(*passed, **texts)).request["scheduler_args"]

    assert kept("-Wdepend=afterok:1.s", "-Pa", **started) == ["-P", "a"]
    assert kept("-Wdepend=afterok:1.s") == ["-Wdepend=afterok:1.s"]
    assert kept("-Pa", **started) == ["-Pa"]


def test_a_job_that_could_not_open_its_log_points_to_the_folder():
    facts = {"job_state": "H", "comment": "job held, too many failed attempts to run"}

    assert "state_dir" in read_job("1.s", {**facts, "Keep_Files": "oed"}).waiting_for
    assert "state_dir" not in read_job("1.s", {**facts, "Keep_Files": "n"}).waiting_for


def test_a_server_that_is_down_is_not_blamed_on_the_request():
    said = "Connection refused\nqsub: cannot connect to server login (errno=15010)"
    failure = rejected(SimpleNamespace(), record(), said)

    assert (failure.what, failure.evidence) == ("PBS did not answer.", said)


# ---------------------------------------------------------------- job scripts


def test_directives_are_read_as_qsub_reads_them():
    script = (
        "#!/bin/bash\n: idle\n\n  #PBS -N 'a b'\\ c#d -l walltime=60,walltime=70 \\\n"
        " -q one # why\n#PBS-q two -l walltime=80\n# remark\nset -e\n#PBS -J 1-4"
    )
    read = [(each.name, each.value) for each in PBS.script_options(script)]

    assert read == [("-N", "a b c#d"), ("-l", "walltime=60"), ("-q", "one"), ("-q", "two")]
    assert plan(script=script).scripts("a")[files.JOB_SCRIPT].split("\n")[1:3] == [
        "#PBS -N 'a b'\\ c#d -l walltime=60,walltime=70  -q one # why",
        "#PBS-q two -l walltime=80",
    ]
    assert "quote that is not closed" in refusal(script="#PBS -N 'a\nls")


def test_a_directive_that_comes_too_late_is_not_taken_for_another_schedulers():
    assert asked(script="set -e\n#PBS -l ncpus=2\nls") == ""


@pytest.mark.parametrize(
    ("directive", "passed", "resources", "expected"),
    [
        ("select=2:ncpus=2:ngpus=1", "", {}, ""),
        ("select=2:ncpus=2:ngpus=1", "", {"cpus": 3}, "select=2:ngpus=1:ncpus=3"),
        ("select=2:ngpus=1", "", gpus(0), "select=2:ngpus=0"),
        ("select=2:ngpus=1", "-lselect=1:a=b", {"cpus": 3}, "select=1:a=b:ncpus=3"),
        ("select=1+2,walltime=60", "", {"time": 120}, "walltime=00:02:00"),
        ("ncpus=12,ngpus=1", "", gpus(2), "ngpus=2"),
        ("NCPUS=2", "", {"cpus": 3}, "NCPUS=3"),
        ("walltime=60", "", gpus(1), "select=1:ngpus=1"),
    ],
)
def test_flags_replace_the_same_resource_in_a_script(directive, passed, resources, expected):
    assert asked(passed, f"#PBS -l {directive}\nls", **resources) == expected


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("-o logs/ -e /x/e", ["./logs/", "/x/e"]),
        ("-o o -e e -j eo", ["./e"]),
        ("-o login:o -e login:/e", ["~/o", "/e"]),
        ("-o o -e e -k o", ["./e"]),
        ("-o o -j oe -k oed", ["./o"]),
    ],
)
def test_a_scripts_output_files_are_found(directive, expected):
    assert PBS.output_files(Resources(), f"#PBS {directive}") == expected


def test_a_job_is_named_after_its_script_only_if_pbs_takes_that_name():
    names = ["1.a+b-c_d", "two words", "a" * 231, "-a", "\N{LATIN SMALL LETTER E WITH ACUTE}"]

    assert list(filter(PBS.accepts_name, names)) == names[:1]


def test_a_script_with_no_first_line_is_run_by_a_login_shell_that_would_run_it(tmp_path):
    (tmp_path / "script").write_text("echo ${BASH:+bash}")
    program = PBS.script_shell(Resources(), "#PBS -N a\nls")

    def run(shell):
        environment = {"SHELL": str(stand_in(tmp_path / shell, "echo own")), "PATH": "/bin"}
        return subprocess.check_output([*program, tmp_path / "script"], env=environment, text=True)

    assert (run("tcsh"), run("nologin")) == ("own\n", "bash\n")
    assert PBS.script_shell(Resources(), "#!/bin/zsh\n#PBS -S /bin/csh") == []


@pytest.mark.parametrize("is_spooled", [False, True])
def test_pbss_own_output_joins_the_log_or_else_cannot_replace_it(tmp_path, is_spooled):
    (log := tmp_path / files.LOG).touch()
    qsub = payload.PACKAGE / "scripts" / PBS.launch_script("qsub")
    subprocess.run(["bash", qsub, "true"], cwd=tmp_path, check=True)
    job = "\n".join([*PBS.job_set_up(Resources(), "qsub"), "echo ours >>log; echo theirs"])

    with (tmp_path / ("spool" if is_spooled else "pbs.out")).open("a") as output:
        environment = {"PBS_O_WORKDIR": str(tmp_path), "PATH": "/bin"}
        subprocess.run(["bash", "-c", job], cwd="/", env=environment, stdout=output, check=True)
    if is_spooled:
        (tmp_path / "pbs.out").write_text((tmp_path / "spool").read_text())

    assert log.read_text() == ("ours\n" if is_spooled else "ours\ntheirs\n")


def test_gpus_in_torques_words_get_a_warning_with_the_way_to_ask():
    script = "#PBS -l nodes=1:ppn=2:gpus=1,walltime=1:00:00\nls"

    (warning,) = review.review_script(PBS, Resources(), script, "train.pbs")

    assert "select=1:ncpus=4:ngpus=1" in warning


def test_a_script_whose_gpus_pbs_would_ignore_is_refused():
    directives = PBS.script_options("#PBS -l nodes=1:ppn=2\n#PBS -l ngpus=1\nls")

    with pytest.raises(Failure, match="no GPU if ngpus stands beside nodes"):
        PBS.fit(Resources(), None, directives)


def test_a_missing_folder_for_output_is_not_left_to_pbs_and_is_named_if_the_job_never_starts():
    description = Description(scheduler="pbs", missing_folder="/x/logs")
    node = SimpleNamespace(ask=lambda _: Answer(1, ""), survey=SimpleNamespace(user="alice"))
    held = Job("7.login", "", State.QUEUED, waiting_for="it is held", can_never_start=True)

    failure = never_starts(node, SimpleNamespace(description=description), held)

    assert missing_folder_warning("/x/logs", PBS).endswith("before the job starts.")
    assert "no folder /x/logs" in failure.advice
