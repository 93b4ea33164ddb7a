"""What gpunb asks bsub for, under each way that a site can set LSF up."""

import re
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.client.errors import BAD_INPUT, Failure
from jupyterlab_gpu.client.schedulers import review
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.lsf import Lsf, options, requirement
from jupyterlab_gpu.client.schedulers.lsf.configuration import Configuration
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources

IBM = Configuration(models=("TeslaV100_SXM2_32GB",), features=("a100",))
OLDER = Configuration(settings={}, counters=("ngpus_shared", "ngpus_excl_p"), features=("a100",))
RELATIVE = Configuration(is_ibm_lsf=False, settings={}, counters=("gpu", "k20"), features=("a100",))


def with_settings(site, **settings):
    return replace(site, settings={**site.settings, **settings})


def per_slot(site):
    return with_settings(site, RESOURCE_RESERVE_PER_TASK="Y")


def asked(site=IBM, args=(), script=None, **wanted):
    """The value of each option that bsub gets. None may come twice."""
    lsf, resources = Lsf(site), Resources(scheduler_args=tuple(args), **wanted)
    review.review_arguments(lsf, resources, "bsub", script is not None)
    resources = lsf.with_defaults(resources, None, wants_gpu=script is None)
    if script is None:
        command = lsf.submit_command(resources, "bsub", "name")
    else:
        review.review_script(lsf, resources, script, "train.sh")
        command = lsf.submit_script_command(resources, "name", "/s/a/job.sh", script)
    read = options.read_options(command[command.index("bsub") + 1 :])
    assert len({each.name for each in read}) == len(read)
    return {each.name: each.value for each in read}


def refusal(**request):
    with pytest.raises(Failure) as failure:
        asked(**request)
    assert (failure.value.status, bool(failure.value.advice)) == (BAD_INPUT, True)
    return failure.value.what


# ---------------------------------------------------------------- the request


@pytest.mark.parametrize("option", ["-P", "-m", "-gpu"])
def test_an_option_with_no_value_does_not_take_gpunbs_next_word(option):
    assert refusal(args=["-x", option]) == f"bsub's option {option} has no value."


@pytest.mark.parametrize(
    "request_",
    [
        {"args": ["-P", "-x"]},
        {"args": ["-P", "-q", "gpu"]},
        {"script": "#BSUB -P\nls"},
        {"script": "#BSUB -P -n4\nls"},
        {"script": "#BSUB -P\n#BSUB -q gpu\nls"},
    ],
    ids=str,
)
def test_an_option_with_no_value_is_named_wherever_it_stands(request_):
    assert refusal(**request_) == "bsub's option -P has no value."


def test_each_option_is_put_in_bsubs_words():
    wanted = {"cpus": 4, "mem": 20480, "time": 5401, "partition": "gpu", "account": "lab"}

    assert asked(gpus=Gpus("teslav100_sxm2_32gb", 2), constraint="ssd || nvme", **wanted) == {
        "-q": "gpu",
        "-P": "lab",
        "-W": "1:31",
        "-n": "4",
        "-M": "20480",
        "-gpu": "num=2:gmodel=TeslaV100_SXM2_32GB:j_exclusive=yes",
        "-R": "select[ssd || nvme] rusage[mem=20480] span[hosts=1]",
        "-J": "name",
        "-rn": "",
        "-o": "lsf.out",
        "-e": "log",
    }


def test_a_relative_is_given_no_option_that_only_ibms_has():
    assert asked(RELATIVE).keys() == {"-R", "-J", "-o", "-e"}


@pytest.mark.parametrize(
    ("site", "gpus", "cpus", "option", "required"),
    [
        (IBM, None, None, "num=1:j_exclusive=yes", None),
        (IBM, Gpus(None, 0), None, None, None),
        (IBM, Gpus("A100", 2), None, "num=2:j_exclusive=yes", "select[a100]"),
        (with_settings(IBM, LSB_GPU_REQ="num=1:j_exclusive=no"), None, None, "num=1", None),
        (per_slot(IBM), Gpus(None, 2), 8, "num=2/host:j_exclusive=yes", "span[hosts=1]"),
        (replace(OLDER, models=("K80",)), None, None, "num=1:j_exclusive=yes", None),
        (OLDER, Gpus("a100", 2), None, None, "select[a100] rusage[ngpus_excl_p=2]"),
        (RELATIVE, Gpus("K20", 2), None, None, "rusage[k20=2]"),
        (per_slot(RELATIVE), None, 3, None, "rusage[gpu=0.3333] span[hosts=1]"),
    ],
)
def test_gpus_are_asked_for_in_the_sites_way(site, gpus, cpus, option, required):
    words = asked(site, gpus=gpus, cpus=cpus)

    assert (words.get("-gpu"), words.get("-R")) == (option, required)


@pytest.mark.parametrize(
    "own", [("-gpu", "-"), ("-R", "rusage[ngpus_excl_p=2]"), ("-nnodes", "1")], ids=str
)
def test_the_users_own_request_for_gpus_gets_none_added(own):
    words = asked(args=own)

    assert {name: words[name] for name in words.keys() & {"-gpu", "-R", "-nnodes"}} == dict([own])


def test_where_nothing_counts_gpus_they_are_refused_unless_the_node_is_taken_whole():
    site, down = replace(RELATIVE, counters=()), lambda command: Answer(1, "")
    fitted = Lsf(site).fit(Resources(Gpus(None, 1), scheduler_args=("-x",)), down)

    assert "cannot tell how" in refusal(site=site)
    assert "-R" not in asked(site, args=["-x"])
    assert "counts no GPUs" in fitted.warnings[0]


@pytest.mark.parametrize(
    ("site", "limit", "reserved"),
    [
        (OLDER, "8388608", "8192"),  # with no unit set, the two differ
        (RELATIVE, "8192", "8192"),
        (with_settings(IBM, LSF_UNIT_FOR_LIMITS="KB"), "8388608", "8388608"),
        (with_settings(IBM, LSF_UNIT_FOR_LIMITS="g"), "8", "8"),
        (per_slot(IBM), "8192", "2048"),
        (replace(IBM, methods={"mem": "PER_TASK"}), "8192", "2048"),
        (replace(per_slot(IBM), methods={"mem": "PER_HOST"}), "8192", "8192"),
    ],
)
def test_memory_is_the_jobs_whatever_the_sites_unit_and_method(site, limit, reserved):
    words = asked(site, mem=8192, cpus=4)

    assert (words["-M"], requirement.reserved([words["-R"]])["mem"]) == (limit, reserved)


@given(st.integers(1, 2**30), st.integers(1, 512), st.sampled_from(["KB", "MB", "GB", "TB"]))
def test_the_slots_shares_of_memory_are_enough_and_no_more_than_that(mem, cpus, unit):
    words = asked(with_settings(per_slot(IBM), LSF_UNIT_FOR_LIMITS=unit), mem=mem, cpus=cpus)
    size, share = 1024 ** "KMGT".index(unit[0]), int(requirement.reserved([words["-R"]])["mem"])

    assert (share - 1) * size * cpus < mem * 1024 <= share * size * cpus
    assert int(words["-M"]) * size >= mem * 1024


def test_memory_is_shared_among_the_slots_that_the_user_asks_for_on_a_host():
    words = asked(per_slot(IBM), ["-n16", "-R", "span[ptile=4]", "-M", "9"], mem=4000)

    assert (words["-R"], words["-M"]) == ("rusage[mem=1000] span[ptile=4]", "9")


def test_the_users_own_options_are_joined_with_gpunbs():
    own = ["-R", "a100", "-R", "select[hname!='x'] rusage[lic=1:duration=2] order[ut]"]
    own += ["-gpu", "mode=exclusive_process", "-w", "done(1) || done(2)", "-J", "old", "-r"]
    words = asked(args=[*own, *Lsf().start_after("7")], gpus=Gpus(None, 2), mem=100)

    assert words["-R"] == (
        "select[(a100) && (hname!='x')] rusage[mem=100,lic=1:duration=2] order[ut]"
    )
    assert words["-gpu"] == "num=2:mode=exclusive_process"
    assert words["-w"] == "(done(1) || done(2)) && (ended(7))"
    assert (words["-J"], "-r" in words) == ("name", False)


@pytest.mark.parametrize(
    "text", ["2*{select[a]} + 4*{select[b]}", "{a} || {b}", "rusage[a=1||b=1]", "select[a"]
)
def test_a_requirement_that_cannot_be_joined_is_passed_on_only_alone(text):
    assert asked(args=["-R", text])["-R"] == text
    assert "cannot add to" in refusal(args=["-R", text], cpus=2)


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"cpus": 2, "args": ["-n4"]}, "the same thing"),
        ({"time": 60, "args": ["-W", "5"]}, "the same thing"),
        ({"mem": 1, "args": ["-R", "rusage[tmp=1, mem=5]"]}, "the same thing"),
        ({"mem": 1, "gres": "mem=5"}, "the same thing"),
        ({"gpus": Gpus(None, 2), "args": ["-gpu", "num=1"]}, "the same thing"),
        ({"gpus": Gpus(None, 0), "args": ["-gpu", "-"]}, "the same thing"),
        ({"gpus": Gpus(None, 2), "gres": "gpu=1"}, "both ask"),
        ({"cpus": 2, "args": ["-R", "span[ptile=1]"]}, "two span"),
        ({"site": RELATIVE, "args": ["-R", "rusage[a=1:duration=2]"]}, "two rusage"),
        ({"site": RELATIVE, "gpus": Gpus("h100", 1)}, "no resource called h100"),
        ({"site": RELATIVE, "args": ["-gpu", "num=1"]}, "has no -gpu"),
        ({"gres": "a=1] span[hosts=2"}, "--gres takes"),
        ({"gres": "num=1:mode=shared"}, "--gres takes"),
        ({"constraint": "a] rusage[mem=1"}, "--constraint takes"),
        ({"constraint": "a) || (b"}, "--constraint takes"),
        ({"args": ["-Is"]}, "keeps bsub attached"),
        ({"args": ["-cwd", "/tmp"]}, "moves the job"),
        ({"args": ["-x", "ls"]}, "no option"),
        ({"qos": "high"}, "cannot be expressed"),
    ],
    ids=str,
)
def test_what_cannot_be_joined_or_said_is_refused(request_, said):
    assert said in refusal(**request_)


@given(st.text("ab1 =:,[]()|&'\"\n{+", min_size=1, max_size=12), st.booleans())
def test_no_text_reaches_beyond_its_section(text, is_gres):
    try:
        words = asked(cpus=2, **{"gres" if is_gres else "constraint": text})
    except Failure as failure:
        assert failure.status == BAD_INPUT  # noqa: PT017
        return
    section = "rusage" if is_gres else "select"

    assert re.fullmatch(rf"({section}\[[^][\n]*\] )?span\[hosts=1\]", words["-R"])


def test_while_lsf_is_down_a_request_is_neither_refused_nor_guessed():
    def down(command):
        return Answer(255, "\n== product\nLIM is down; try later\n")

    lsf, resources = Lsf().at_site(down, Resources()), Resources(Gpus("a100", 1), mem=100)

    assert lsf.fit(resources, down) == (resources, ())
    with pytest.raises(Failure, match="LSF did not answer") as failure:
        lsf.submit_command(resources, "bsub", "name")
    assert "LIM is down" in failure.value.evidence


# ---------------------------------------------------------------- job scripts

SCRIPT = """#!/bin/bash
#BSUB -q gpu -n8  # -K is only in a comment
#BSUB -R"select[hname!='x'] rusage[mem=300:tmp=5]" -R span[hosts=1]
python train.py
  # BSUB -gpu "num=4:mode=shared" \\
    -r -J 'my job'
#BSUB -cwd run -oo logs/%J.out -e /scratch/err
##BSUB -Is
"""


def test_directives_are_read_as_bsub_reads_them():
    assert [option[:2] for option in Lsf().script_options(SCRIPT)] == [
        ("-q", "gpu"),
        ("-n", "8"),
        ("-R", "select[hname!='x'] rusage[mem=300:tmp=5]"),
        ("-R", "span[hosts=1]"),
        ("-gpu", "num=4:mode=shared"),
        ("-r", ""),
        ("-J", "my job"),
        ("-cwd", "run"),
        ("-oo", "logs/%J.out"),
        ("-e", "/scratch/err"),
    ]
    assert Lsf().output_files(Resources(), SCRIPT) == ["run/logs/%J.out", "/scratch/err"]


def test_bsub_gets_every_directive_but_the_one_that_reruns_the_job():
    lsf = Lsf()
    kept = lsf.script_options("\n".join(lsf.directives(SCRIPT)))

    assert kept == [option for option in lsf.script_options(SCRIPT) if option.name != "-r"]
    assert "runs once" in review.review_script(lsf, Resources(), SCRIPT, "train.sh")[0]


def test_a_script_alone_is_left_to_bsub():
    assert asked(script=SCRIPT) == {"-J": "name", "-rn": ""}


def test_flags_replace_their_part_of_a_scripts_request_and_keep_the_rest():
    words = asked(per_slot(IBM), script=SCRIPT, gpus=Gpus(None, 2), mem=8000)

    assert words["-R"] == "select[hname!='x'] rusage[mem=1000:tmp=5] span[hosts=1]"
    assert words["-gpu"] == "num=2/host:mode=shared"


def test_a_script_that_names_no_output_sends_no_mail_unless_it_asks():
    assert asked(script="ls")["-o"] == "/s/a/lsf.out"
    assert "-o" not in asked(script="#BSUB -u me@example.org\nls")


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"script": "#BSUB -Jsweep[1-4]%2"}, "is a job array"),
        ({"script": "ls\n#BSUB -K"}, "keeps bsub attached"),
        ({"script": "#BSUB -R rusage[mem=1] span[hosts=1]"}, "no option"),
        ({"script": "#BSUB -oo out", "site": RELATIVE}, "has no -oo"),
        ({"script": "#BSUB -gpu -", "gpus": Gpus(None, 0)}, "for none"),
        ({"script": "#BSUB -R rusage[ngpus_excl_p=1]", "gpus": Gpus(None, 2)}, "another way"),
    ],
    ids=str,
)
def test_a_script_that_would_go_wrong_is_refused(request_, said):
    assert said in refusal(**request_)


def test_the_rest_of_a_folded_directive_is_not_run_as_a_command():
    text = Lsf().script_as_run("#BSUB -q gpu \\\n  -n 2\necho one \\\n  two\n")
    ran = subprocess.run(["bash", "-c", text], capture_output=True, text=True, check=True)

    assert (ran.stdout, ran.stderr) == ("one two\n", "")


def test_bsub_reads_the_job_from_its_standard_input(tmp_path):
    script = tmp_path / "it's $(a) job.sh"
    script.write_text("#BSUB -q gpu\n")
    command = Lsf().submit_script_command(Resources(), "name", str(script), "")
    with_cat = [*command[: command.index("bsub")], "cat"]

    assert subprocess.check_output(with_cat, text=True) == "#BSUB -q gpu\n"


@pytest.mark.parametrize(("site", "prefix"), [(IBM, ""), (RELATIVE, "/.")])
def test_a_relatives_bsub_is_not_left_to_cut_the_home_folder_off_a_sessions(site, prefix, tmp_path):
    (tmp_path / "job.sh").touch()
    command = Lsf(site).submit_command(Resources(), "bsub", "name")
    printing = [*command[: command.index("bsub")], "printenv", "PWD"]

    assert subprocess.check_output(printing, cwd=tmp_path, text=True) == f"{prefix}{tmp_path}\n"
