"""Users' text reaches the cluster as text. Real bash is the judge."""

import subprocess

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from jupyterlab_gpu.client import shell
from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.remote.environment import environment_script
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.resources import Resources
from jupyterlab_gpu.client.sites.request import Environment, LoginSettings, Request

PIECES = [*" \t\n'\"`\\$(){}[]<>|&;*?!#~=%-é漢\udcff", "$(echo x)", "${X:-y}", "$'\\x41'", "a"]
anything = st.characters(exclude_characters="\0", exclude_categories=["Cs"])
texts = st.lists(st.sampled_from(PIECES) | anything, max_size=12).map("".join)
filled = texts.filter(bool)
literal_paths = filled.filter(lambda text: not (shell.variables(text) or text.startswith("~")))

PRINT = "printf '%s\\0' "


def bash(script, **env):
    done = subprocess.run(["bash"], input=shell.encode(script), env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode(errors="surrogateescape").split("\0")[:-1]


@given(st.lists(texts, min_size=1, max_size=5))
@example(["", "-n", "a\\", "\n"])
def test_words_arrive_as_they_were(arguments):
    assert bash(PRINT + shell.words(arguments)) == arguments


@given(literal_paths)
def test_nothing_in_a_plain_path_expands(path):
    assert bash(PRINT + shell.path(path), HOME="/home/me", X="no") == [path]


@given(texts, texts, texts)
def test_only_the_tilde_and_variables_expand_and_their_values_stay_text(before, after, value):
    assume(not shell.variables(before + " " + after))

    path = shell.path(f"~/{before}/$PLACE/${{PLACE}}{after}")

    assert bash(PRINT + path, HOME="/h o*", PLACE=value) == [
        f"/h o*/{before}/{value}/{value}{after}"
    ]


@pytest.mark.parametrize(
    ("path", "expanded"),
    [("~", "/home/me"), ("~root/x", "/root/x"), ("a/~", "a/~"), ("~+", "~+"), ("$1$$", "$1$$")],
)
def test_a_tilde_counts_only_where_it_names_a_home(path, expanded):
    assert bash(PRINT + shell.path(path), HOME="/home/me") == [expanded]


@given(filled, literal_paths, literal_paths, literal_paths, literal_paths, literal_paths)
def test_the_environment_script_hands_each_step_its_text(module, conda, venv, image, bind, folder):
    environment = Environment(None, (module,), conda, venv, image, (bind,))
    script = environment_script(Request("site", environment=environment, dir=folder))
    # Stand in for activate.sh, whose steps this script calls.
    spy = f'.() {{ :; }}; command_not_found_handle() {{ shift; (($#)) && {PRINT} "$@"; :; }}\n'

    assert bash(spy + script) == [module, folder, conda, venv, image, bind, folder]


@pytest.fixture(scope="module")
def login_node(tmp_path_factory):
    login = LoginSettings("local", None, state_dir=str(tmp_path_factory.mktemp("state")))
    return Invocation().site_login(login).login_node()


@settings(max_examples=25)
@pytest.mark.parametrize(("scheduler", "launch"), [("slurm", "sbatch"), ("gridengine", "qrsh")])
@given(text=filled)
def test_a_submit_command_reaches_the_login_node_word_for_word(login_node, scheduler, launch, text):
    resources = Resources(partition=text, account=text, constraint=text, scheduler_args=(text,))
    command = SCHEDULERS[scheduler].submit_command(resources, launch, "gpunb-a")

    echoed = login_node.ask(("printf", "%s\\0", *command)).text.split("\0")[:-1]

    assert echoed == list(command)
    assert sum(word.endswith(text) for word in echoed) >= 4


def test_verbose_shows_the_survey_as_one_short_line(login_node, caplog):
    caplog.set_level("DEBUG")

    login_node.survey_again()

    assert [line.split()[0] for line in caplog.messages] == ["survey"]
