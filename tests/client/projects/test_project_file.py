"""gpunb.toml: what it may say, its approval, and what it means for each verb. Nothing logs in."""

import json
import os
import shlex
import sys

import pexpect
import pytest
from click.shell_completion import BashComplete

from jupyterlab_gpu.client.cli.main import gpunb
from jupyterlab_gpu.client.launch import remembered_places
from jupyterlab_gpu.client.launch.plan import make_plan
from jupyterlab_gpu.client.sites import project_file
from jupyterlab_gpu.client.sites.restart import is_from, restart_command
from jupyterlab_gpu.client.state import known, logins, projects
from jupyterlab_gpu.client.state.known import KnownSession
from jupyterlab_gpu.client.state.short_commands import command_for
from jupyterlab_gpu.record.contents import FORMAT, Description
from tests.client.projects.running import refusal, run
from tests.waiting import PATIENCE

LAB = """\
site = "lab"
time = "2h"
[sites.lab]
host = "lab.invalid"
scheduler = "slurm"
state_dir = "/scratch/state"
[sites.lab.profiles.big]
gpus = 8
time = "9h"
"""


def start(parse, session_id, name, *words):
    """Leaves this computer's state as `connect` does."""
    given = parse("connect", *words)
    known.remember(KnownSession(session_id, name, given["login"], len(known.remembered())))
    logins.remember(given["login"])
    projects.note_session(session_id, given["site"].project, given["site"].request().dir)
    return given["login"]


def place(login):
    return login.host, login.user, login.state_dir


@pytest.fixture(autouse=True)
def every_place_has_a_session(monkeypatch):
    monkeypatch.setattr(
        remembered_places.RememberedPlaces, "_sessions_at", lambda *_: [AnySession()]
    )


class AnySession:
    id = "any"

    def is_called(self, wanted):
        return True


# ---------------------------------------------------------------- the file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_it_is_found_from_below_and_read_however_it_was_saved(folder, monkeypatch, encoding, end):
    text = "site = 'lab'\nrequirements = '.\\env\\é.txt'\nignore = ['data/', '!a']\ncpus = 4\n"
    (folder / "gpunb.toml").write_bytes(text.replace("\n", end).encode(encoding))
    (folder / "src/deep").mkdir(parents=True)
    monkeypatch.chdir(folder / "src/deep")
    run("trust")

    project = projects.approved_project()

    assert (project.root, project.site, project.settings) == (folder, "lab", {"cpus": 4})
    assert (project.requirements, project.ignore) == ("env/é.txt", ("data/", "!a"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gpu = 1", "gpu is not a setting.\n\nDid you mean 'gpus'?"),
        ("time = 30", "time cannot be 30"),
        ("site = lab", "not valid TOML"),
        ("site\N{NO-BREAK SPACE}= 'lab'", "no-break spaces"),
        ("site = 'Lab.'\n[sites.lab]", "Did you mean 'lab'?"),
        ("profile = 'big'", "Put it under [sites.NAME]"),
        ("[sites.lab]\nrequirements = 'r.txt'", "above any [table]"),
        ("ignore = '''a\nb'''", "one pattern in each"),
        *(
            (f"requirements = '{path}'", "inside the project")
            for path in ("/r", "a/../../r", "C:r")
        ),
        *(
            (f"dir = '{path}'", "your home folder on the cluster")
            for path in (".", "~", "~/", "/", "//", "$HOME", "${HOME}/.", "a/..", "~/..", "~bob")
        ),
        *(
            (f"{table}{key} = 'x'", f"{key} cannot be set in this file")
            for key in ("notify_command", "editor")
            for table in ("", "[sites.a]\n", "[sites.a.profiles.b]\n")
        ),
        *(
            (text, "it runs on your computer")
            for text in (
                "site = 'local'\npre = 'x'",
                "site = 'me@local'\npython = 'x'",
                "[sites.local]\nsshd = 'x'",
                "[sites.local.profiles.a]\npython = 'x'",
                "[sites.local.environments.a]\npre = 'x'",
            )
        ),
        # A ProxyCommand with %h or %r would hand these to a shell.
        ("user = '$(id)'", "user cannot be '$(id)' in this file"),
        ("host = 'ssh://%60id%60@a'", "host cannot be"),
        ("site = 'ssh://%60id%60@a'", "site cannot be"),
        ("[sites.'-oProxyCommand=id']", "in this file"),
        ("[sites.lab]\nhost = ''", "cannot be empty"),
        pytest.param("#" * 70000, "over 64 KB", id="large"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_approved(trusted, folder, text, said):
    assert said in refusal(trusted, text)
    assert projects.approved_text(folder) is None


def test_requirements_cannot_be_a_link_to_another_file_of_the_users(trusted, folder, home):
    (folder / "r.txt").symlink_to(home / ".netrc")

    assert "leads out of the project" in refusal(trusted, "requirements = 'r.txt'")


def test_a_pipe_is_not_read_and_the_config_file_is_no_project(folder, monkeypatch):
    os.mkfifo(folder / "gpunb.toml")
    assert "is not a file" in refusal(run, "trust")

    monkeypatch.setenv("GPUNB_CONFIG", str(folder / "gpunb.toml"))
    assert project_file.find() is None


# ---------------------------------------------------------------- approval


def test_only_that_content_in_that_folder_is_approved(trusted, folder, parse, home, monkeypatch):
    (folder / "gpunb.toml").write_text(LAB)
    assert "has not been approved" in refusal(parse, "connect")
    trusted(LAB)
    assert parse("connect")["login"].host == "lab.invalid"

    (folder / "gpunb.toml").write_text(f"pre = 'x'\n{LAB}")
    for words in (["connect"], ["submit", "solo"], ["shell", "--new"], ["push"], ["doctor"]):
        assert "has changed since you approved it" in refusal(parse, *words)

    (home / "gpunb.toml").write_text(LAB)
    monkeypatch.chdir(home)
    assert "gpunb trust" in refusal(parse, "connect")


def test_what_a_terminal_would_hide_is_spelt_out(trusted, capsys):
    trusted('host = "localhost" # \u202eevil\u200b\npre = "a\\u001b[2K\\nb"\nforwards = ["80:81"]')

    shown = capsys.readouterr().out
    assert "# <U+202E>evil<U+200B>" in shown
    assert "Runs: a<U+001B>[2K<U+000A>b" in shown
    assert "Logs in to: localhost (THIS COMPUTER)" in shown
    assert "Opens ports here: 80" in shown


def test_the_approval_of_a_project_for_this_computer_says_so(trusted, capsys):
    trusted("site = 'local'\nvenv = '.venv'")

    assert "THIS COMPUTER" in capsys.readouterr().out


def test_at_a_terminal_it_asks_once_and_enter_means_no(folder):
    (folder / "gpunb.toml").write_text(LAB)
    main = "import sys; from jupyterlab_gpu.client.cli.main import main; sys.exit(main())"

    def answer(word):
        words = ["-c", main, "connect", "--big", "--dry-run"]
        with pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=PATIENCE) as terminal:
            if word is not None:
                terminal.expect(r'(?s)\| host = "lab.invalid".*Use it\? \[y/N\]')
                terminal.sendline(word)
            output = terminal.read()
        return terminal.exitstatus, "--gres=gpu:8" in output

    assert [answer(""), answer("y"), answer(None)] == [(2, False), (0, True), (0, True)]


def test_an_approval_that_cannot_be_saved_is_not_claimed(trusted, home, capsys):
    (home / ".local").write_text("")

    assert "could not be saved" in refusal(trusted, LAB, status=1)
    assert "Approved" not in capsys.readouterr().out


def test_completion_uses_only_an_approved_file(trusted, folder):
    def complete(*words):
        completer = BashComplete(gpunb, {}, "gpunb", "")
        return [item.value for item in completer.get_completions([*words[:-1]], words[-1])]

    (folder / "gpunb.toml").write_text(LAB)
    assert complete("connect", "la") + complete("connect", "--big") == []
    trusted(LAB)
    assert complete("connect", "la") + complete("connect", "--big") == ["lab", "--big"]


@pytest.mark.parametrize("text", ["not toml", f"cpus = 2\n{LAB}", f"environment = 'no'\n{LAB}"])
@pytest.mark.parametrize("verb", ["stop", "logs", "attach", "renew", "url", "shell", "detach"])
def test_no_file_keeps_a_session_out_of_reach(trusted, folder, parse, verb, text):
    trusted(LAB)
    login = start(parse, "exp-1a2b", "exp")
    (trusted if "environment" in text else (folder / "gpunb.toml").write_text)(text)

    for word in ("exp", "lab"):
        given = parse(verb, word)
        assert given["login"] == login
        assert given["site"].request().resources.cpus is None
    assert parse("list")["site"] is None


# ---------------------------------------------------------------- layers


def test_it_lies_between_the_profile_and_the_flags_and_its_tables_under_the_users(
    trusted, parse, config
):
    config.write_text("[sites.lab]\nhost = 'mine.invalid'\ntime = '1h'\nmem = '1G'")
    trusted(f"cpus = 2\n{LAB}")

    given = parse("connect", "--big", "-c", "3")

    resources = given["site"].request().resources
    assert (str(resources.gpus), resources.time, resources.cpus) == ("8", 7200, 3)
    assert (resources.mem, given["login"].host) == (1024, "mine.invalid")


def test_another_site_takes_all_but_its_login_and_this_computer_takes_nothing(trusted, parse):
    trusted("host = 'a.invalid'\nuser = 'lab'\nstate_dir = '/s'\ncpus = 2\npre = 'x'\ndir = '/p'")

    own, other, local = (parse("connect", *words) for words in ([], ["b.invalid"], ["local"]))

    assert place(own["login"]) == ("a.invalid", "lab", "/s")
    assert place(other["login"]) == ("b.invalid", None, "~/.gpunb")
    assert other["site"].request().identity() == {"cpus": 2, "pre": "x", "dir": "/p"}
    assert local["site"].request().identity() == {"scheduler": "none", "start_in": os.getcwd()}


@pytest.mark.parametrize(
    ("top", "general", "words", "wanted"),
    [
        ("", "", ["lab"], "~/vision"),
        ("", "dir = '.'", ["lab"], "./vision"),
        ("", "dir = '$SCRATCH'", ["lab"], "$SCRATCH/vision"),
        ("", "dir = '/a'\n[sites.lab.profiles.p]\ndir = '/b/'", ["lab", "--p"], "/b/vision"),
        ("dir = 'mine'", "dir = '/a'", ["lab"], "mine"),
        ("dir = 'mine'", "", ["lab", "--dir", "/c"], "/c"),
        ("dir = 'mine'", "dir = '/a'", ["lab", "--dir", ""], "/a/vision"),
        ("site = 'local'", "", [], None),
        ("site = 'local'\ndir = 'copy'", "", [], "~/copy"),
    ],
)
def test_its_folder_on_the_cluster_is_its_own_dir_or_else_under_the_sites(
    trusted, parse, config, top, general, words, wanted
):
    config.write_text(f"[sites.lab]\n{general}")
    trusted(top)

    assert parse("connect", *words)["site"].request().dir == wanted


def test_a_flag_cannot_put_it_in_the_home_folder_itself(trusted, parse):
    trusted(LAB)

    assert "a folder of its own" in refusal(parse("connect", "--dir", "~")["site"].request)


# ---------------------------------------------------------------- SITE left out


def test_site_may_be_left_out(trusted, parse):
    trusted(LAB)

    for words in (
        ["gpus"],
        ["stop"],
        ["logs"],
        ["pull", "a"],
        ["forward", "80"],
        ["push", "--big"],
    ):
        assert parse(*words)["login"].host == "lab.invalid"
    renewed = parse("renew", "--big", "from-elsewhere")
    assert (renewed["session"], renewed["site"].flags["profile"]) == ("from-elsewhere", "big")
    assert parse("logs", "1234")["session"] == "1234"
    assert parse("install", "--with", "a", "b", "c")["more"] == ("b", "c")
    assert parse("install", "solo", "--with", "a", "b")["site"].name == "solo"
    assert [parse("logs", word)["site"].name for word in ("alias", "a.b")] == ["alias", "a.b"]
    assert parse("list")["site"] is parse("stop", "--all")["site"] is None


def test_with_no_site_to_take_it_says_why(trusted, folder, parse):
    assert "no gpunb.toml in this folder or above it" in refusal(parse, "push")
    (folder / "gpunb.toml").write_text(LAB)
    assert "not used until it is approved" in refusal(run, "stop")
    trusted("cpus = 2")
    assert "names no site" in refusal(parse, "pull")
    assert 'write site = "NAME"' in refusal(parse, "connect")


def test_the_only_live_session_is_meant_if_the_projects_site_has_none(trusted, parse):
    trusted(LAB)
    start(parse, "here-1a2b", None, "local")
    assert parse("open")["session"] == "here-1a2b"

    start(parse, "there-1a2b", None)
    assert parse("open")["site"].name == "lab"


# ---------------------------------------------------------------- from other folders


@pytest.mark.parametrize("text", [LAB, f"host = 'b.invalid'\nuser = 'u'\n{LAB}"])
@pytest.mark.parametrize("own", ["", "[sites.lab]\nhost = 'mine.invalid'"])
def test_its_sessions_are_found_from_outside_where_new_work_ignores_it(
    trusted, parse, config, home, monkeypatch, text, own
):
    config.write_text(own)
    trusted(text)
    login = start(parse, "exp-1a2b", "exp", "--big")
    monkeypatch.chdir(home)

    advice = shlex.split(login.command_line("logs", "exp-1a2b"))[1:]
    for words in (["stop", "exp"], ["stop", "lab"], ["attach"], ["renew", "exp", "--big"], advice):
        assert parse(*words)["login"] == login
    assert command_for(parse("open", "exp")["login"], "stop", "exp-1a2b") == "gpunb stop exp"
    assert place(parse("connect", "lab")["login"]) == (
        "mine.invalid" if own else "lab",
        None,
        "~/.gpunb",
    )


def test_it_does_not_redirect_a_sites_sessions(trusted, parse, capsys):
    before = start(parse, "old-1a2b", "old", "lab")
    trusted(LAB)

    for words in (["stop", "old"], ["stop", "lab"], ["stop"], ["logs", "lab", "old"]):
        assert parse(*words)["login"] == before
    assert start(parse, "new-1a2b", "new").host == "lab.invalid"
    assert "That leaves out old-1a2b" in "".join(capsys.readouterr())
    assert parse("stop", "lab", "old")["login"] == before


def test_advice_does_not_use_a_name_that_the_project_has_for_a_site(trusted, parse):
    login = start(parse, "lab-1a2b", "lab", "solo")
    trusted(LAB)

    assert command_for(login, "stop", "lab-1a2b") == "gpunb stop lab-1a2b"


def test_the_command_to_start_again_is_for_the_folder_that_it_needs(
    trusted, folder, parse, home, monkeypatch
):
    def describe(*words):
        given = parse("connect", *words)
        request = make_plan(given["site"].request(), None).request
        asked = json.loads(json.dumps(request.identity()))
        facts = {"profile": request.profile, "request": asked, "first_port": request.port}
        return given["login"], Description(format=FORMAT, scheduler="slurm", **facts)

    outside = describe("solo", "-G", "2", "--scheduler", "slurm")
    trusted(LAB)
    inside, project = describe("--big", "-c", "2"), projects.approved_project()
    again = "gpunb connect lab --big --cpus 2 --host lab.invalid --state-dir /scratch/state"

    assert restart_command(*inside, "slurm", project=project) == again
    assert restart_command(*outside, "slurm") == "cd / && gpunb connect solo --gpus 2"
    assert (is_from(project, *inside), is_from(project, *outside)) == (True, False)
    monkeypatch.chdir(home)
    assert restart_command(*inside, "slurm", project=project) == f"cd {folder} && {again}"
    assert restart_command(*outside, "slurm") == "gpunb connect solo --gpus 2"


# ---------------------------------------------------------------- init --project

MINE = """
[sites.lab]
host = "ssh://mabc123@login.invalid:2222"
account = "vision-lab"
dir = "/scratch/mabc123"
environment = "mine"
profile = "big"
editor = "cursor"
profiles.big = { gpus = 8, user = "mabc123", venv = ".venv", conda = "ml" }
environments.mine = { venv = "/home/mabc123/ml" }
environments.tilde = { conda = "~/ml" }
environments.shared = { modules = ["jupyter"], container = "/images/a.sif" }
"""


def test_init_writes_a_file_that_another_user_can_use(folder, parse, config, capsys):
    config.write_text(MINE)
    (folder / "pyproject.toml").write_text("[project]\nname = 'a'")

    run("init", "lab", "--project")

    assert "mabc123" not in (folder / "gpunb.toml").read_text()
    assert "leaves out your personal settings: environments.mine" in capsys.readouterr().err
    assert parse("connect")["login"].host == "ssh://mabc123@login.invalid:2222"
    config.write_text("")
    theirs = parse("connect")
    request = theirs["site"].request()
    assert place(theirs["login"])[:2] == ("ssh://login.invalid:2222", None)
    assert request.describe() == "gpus 8, conda ml, dir ~/vision"
    assert list(theirs["site"].environments) == ["shared"]
    assert request.project.requirements == "pyproject.toml"


def test_init_names_a_preset_and_overwrites_nothing(folder, home, monkeypatch):
    (folder / "pyproject.toml").write_text("[tool.ruff]")
    run("init", "grete", "--project")
    written = (folder / "gpunb.toml").read_text()

    assert [line for line in written.splitlines() if line[0] != "#"] == ['site = "grete"']
    assert "is there already" in refusal(run, "init", "local", "--project")
    assert (folder / "gpunb.toml").read_text() == written
    monkeypatch.chdir(home)
    assert "whole home folder" in refusal(run, "init", "local", "--project")


def test_a_bare_verb_means_this_projects_session_and_never_stops_anothers(
    trusted, parse, folder, monkeypatch
):
    trusted(LAB)
    start(parse, "lab-1111", None)
    (other := folder.with_name("other")).mkdir()
    (other / "gpunb.toml").write_text(LAB)
    monkeypatch.chdir(other)
    run("trust")

    assert f"lab-1111 is from {folder}" in refusal(parse, "stop")
    start(parse, "lab-2222", None)
    assert [parse(verb)["session"] for verb in ("stop", "shell")] == ["lab-2222"] * 2


def test_a_number_is_a_jobs_id_though_ssh_would_take_it_for_an_address(trusted, parse, monkeypatch):
    trusted(LAB)
    monkeypatch.setattr("jupyterlab_gpu.client.cli.session_names.is_alias", str.isdecimal)

    given = parse("report", "4")

    assert (given["site"].name, given["session"]) == ("lab", "4")


def test_a_further_approval_shows_what_has_changed(trusted, capsys):
    trusted(LAB)
    assert "Since" not in capsys.readouterr().out

    trusted(LAB.replace("2h", "3h"))

    assert 'approved it:\n  - time = "2h"\n  + time = "3h"\n' in capsys.readouterr().out


def test_a_command_with_no_dashes_before_it_is_explained(trusted, parse):
    trusted(LAB)

    assert "goes after '--'" in refusal(parse, "submit", "python3", "train.py")
