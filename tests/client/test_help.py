"""What --help shows: the verbs by task, and examples that gpunb accepts."""

import pkgutil
import re
import shlex
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from jupyterlab_gpu.client.cli import verbs
from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.main import VERBS, gpunb
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.state import known
from jupyterlab_gpu.client.state.known import KnownSession
from tests.client.projects.running import run

COMMANDS = [*VERBS, "sites add"]


def help_of(command=""):
    words = [*command.split(), "--help"]
    # 78 is the width that click takes on a terminal of 80 columns.
    done = CliRunner().invoke(gpunb, words, obj=Invocation(), terminal_width=78)
    assert done.exit_code == 0
    return done.stdout


def examples_of(command):
    """The words after `gpunb` of each line that has a comment above it."""
    return re.findall(r"^ +# .+\n.*\bgpunb ([^|)\n]+)", help_of(command), re.M)


def test_each_verb_that_people_use_is_under_exactly_one_task():
    modules = {each.name.replace("_", "-") for each in pkgutil.iter_modules(verbs.__path__)}

    tasks = re.findall(r"^\S.*:\n((?:  .+\n)+)", help_of(), re.M)
    listed = [line.split()[0] for task in tasks for line in task.splitlines()]

    assert len(tasks) > 1
    assert sorted(listed) == sorted(modules - {"ssh-proxy", "ssh-attach"})


def test_the_list_of_verbs_is_short_and_begins_with_something_to_try():
    lines = help_of().splitlines()

    assert len(lines) <= 45
    assert "gpunb connect local" in "\n".join(lines[:8])


def test_the_list_of_verbs_imports_none_of_them():
    code = "from jupyterlab_gpu.client.cli.main import main; sys.argv[1:] = ['--help']; main()"
    program = f"import sys; {code}; print(*sys.modules, file=sys.stderr)"

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert "connect" in done.stdout
    assert verbs.__name__ not in done.stderr


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_80_columns(command):
    assert [line for line in help_of(command).splitlines() if len(line) >= 80] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_verb_has_one_to_three_examples_and_each_is_accepted(command, home, config, monkeypatch):
    """Each gets as far as the verb's own function, which is replaced, so nothing logs in."""
    monkeypatch.chdir(home)
    if command in ("push", "pull"):
        (home / "vision").mkdir()
        (home / "vision" / "gpunb.toml").write_text('site = "nowhere.invalid"')
        monkeypatch.chdir(home / "vision")
        run("trust")
    known.remember(
        KnownSession("exp-1a2b", "exp", LoginSettings("lab", "nowhere.invalid"), 0, True)
    )
    verb = gpunb
    for word in command.split():
        verb = verb.get_command(click.Context(verb), word)
    monkeypatch.setattr(verb, "callback", lambda site=None, **_: [site and site.request()])

    examples = examples_of(command)

    assert 1 <= len(examples) <= 3
    for example in examples:
        assert example.startswith(command)
        assert run(*shlex.split(example))


def test_site_and_session_are_explained_where_a_verb_takes_them():
    def explained(verb):
        return re.findall(r"^  (SITE|SESSION)  ", help_of(verb), re.M)

    assert explained("logs") == ["SITE", "SESSION"]
    assert explained("connect") == ["SITE"]
    assert explained("push") == explained("init") == []
