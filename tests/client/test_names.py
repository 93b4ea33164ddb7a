"""What a lone word stands for, and how `list` lays sessions out. Nothing here logs in."""

import json
from dataclasses import replace

import click
import pytest
from click.shell_completion import BashComplete

from jupyterlab_gpu.client.cli import session_names
from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.login import login_settings
from jupyterlab_gpu.client.cli.main import gpunb
from jupyterlab_gpu.client.cli.session_table import Row, table
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.state import known, logins, ssh_hosts, store
from jupyterlab_gpu.client.state.known import KnownSession
from jupyterlab_gpu.client.state.short_commands import command_for
from tests.client.projects.running import refusal

LAB = LoginSettings("lab", "other", "bob", flags=("--host", "other", "--profile", "class"))
SOLO = LoginSettings("solo", "solo")
CONFIG = """
[sites.lab]
host = "usual"
[sites.lab.profiles.class]
user = "bob"
[sites.lab.profiles.big]
gpus = 8
"""


@pytest.fixture(autouse=True)
def settings(home, monkeypatch):
    (home / "config.toml").write_text(CONFIG)
    monkeypatch.setenv("GPUNB_CONFIG", str(home / "config.toml"))
    monkeypatch.setattr(session_names, "is_alias", lambda word: word == "alias")
    return home / "config.toml"


def know(session_id, name, login=LAB, is_live=True):
    known.remember(KnownSession(session_id, name, login, len(known.remembered()), is_live))


@pytest.fixture
def parse(monkeypatch):
    """Runs a command line as far as its verb, and returns what that would be given."""

    def given(site, session=None, **_):
        return site, session, site and login_settings(site)

    def run(verb, *words):
        command = gpunb.get_command(click.Context(gpunb), verb)
        monkeypatch.setattr(command, "callback", given)
        return gpunb.main([verb, *words], standalone_mode=False, obj=Invocation())

    return run


@pytest.mark.parametrize(
    "verb", ["attach", "open", "detach", "renew", "shell", "url", "stop", "logs"]
)
@pytest.mark.parametrize(
    ("word", "wanted"), [("Exp", "Exp"), ("EXP", "Exp"), ("EXP-1A2B", "exp-1a2b")]
)
def test_a_name_or_id_leads_to_its_site_by_the_way_that_it_was_reached(parse, verb, word, wanted):
    know("exp-1a2b", "Exp")

    site, session, login = parse(verb, word)

    assert (site.name, session, login) == ("lab", wanted, LAB)


def test_renew_takes_only_the_commands_own_profile_and_options_as_changes(parse):
    know("exp-1a2b", "exp")

    assert "profile" not in parse("renew", "exp")[0].flags
    for words in (("exp", "--big", "-t", "2h"), ("-t", "2h", "--big", "exp"), ("--big", "-t2h")):
        site, _, login = parse("renew", *words)
        assert (site.flags["profile"], site.flags["time"], login) == ("big", 7200, LAB)


def test_a_site_or_a_destination_that_has_been_used_wins(parse):
    know("lab-0001", "lab", SOLO)
    know("solo-0002", "solo")

    assert [parse("stop", word)[1] for word in ("lab", "solo")] == [None, None]
    assert command_for(SOLO, "stop", "lab-0001") == "gpunb stop lab-0001"
    assert command_for(LAB, "stop", "solo-0002") == "gpunb stop solo-0002"


def test_an_ssh_alias_yields_only_to_a_live_session(parse):
    know("alias-0001", "alias")
    assert parse("logs", "alias")[0].name == "lab"
    assert "write ssh://alias" in refusal(parse, "connect", "alias")

    known.note_end("alias-0001")
    assert [parse(verb, "alias")[0].name for verb in ("logs", "connect")] == ["alias", "alias"]


@pytest.mark.parametrize(
    "words",
    [
        *((verb, "exp") for verb in ("connect", "list", "gpus", "doctor", "install", "init")),
        ("submit", "exp", "--", "true"),
        ("shell", "exp", "nvidia-smi"),
        ("shell", "exp", "--new"),
    ],
)
def test_a_name_is_never_tried_as_a_host(parse, words):
    know("exp-1a2b", "exp")

    assert "exp is a session on lab, and not a site" in refusal(parse, *words)


@pytest.mark.parametrize("words", [["epx"], ["lab", "epx"]])
def test_detach_refuses_a_name_that_nothing_has(words, capsys):
    know("exp-1a2b", "exp")

    def detach(*words):
        gpunb.main(["detach", *words], standalone_mode=False, obj=Invocation())

    assert "knows no session called epx" in refusal(detach, *words)
    for known_words in (["exp"], ["lab"], ["lab", "exp"], []):
        detach(*known_words)
        assert "attached to this computer" in capsys.readouterr().out


def test_a_jobs_ssh_host_is_its_session_and_never_a_site(parse):
    know("exp-1a2b", "exp")

    assert parse("code", "exp.gpunb")[1] == "exp"
    assert "exp is a session on lab" in refusal(parse, "list", "exp.gpunb")
    for words in (["other.gpunb"], ["ssh://bob@exp.gpunb"], ["lab", "--host", "Exp.GPUNB"]):
        assert "the inside of a job" in refusal(parse, "list", *words)


def test_a_command_that_forward_suggests_keeps_the_port(parse):
    know("exp-0001", "exp")
    know("exp-0002", "exp")

    assert "gpunb forward exp-0002 18050:8050\n" in refusal(parse, "forward", "exp", "18050:8050")


def test_a_live_session_beats_one_that_ended_and_two_live_ones_are_an_error(parse):
    know("exp-0001", "exp", SOLO)
    know("exp-0002", "exp", is_live=False)
    assert parse("stop", "exp")[0].name == "solo"
    assert command_for(SOLO, "stop", "exp-0001") == "gpunb stop exp"
    assert command_for(LAB, "logs", "exp-0002", "-f") == "gpunb logs exp-0002 -f"

    know("exp-0003", "exp")
    assert "exp-0001  on solo\nexp-0003  on lab" in refusal(parse, "stop", "exp")
    assert command_for(SOLO, "stop", "exp-0001") == "gpunb stop exp-0001"


def test_a_suggestion_is_in_full_where_the_short_one_would_go_elsewhere():
    know("exp-0001", "exp")

    assert command_for(SOLO, "stop", "exp-0001") == "gpunb stop solo exp-0001"
    assert command_for(SOLO, "stop", "new-0002") == "gpunb stop solo new-0002"


def test_with_no_argument_it_is_the_only_live_session_but_never_to_stop(parse):
    assert "Missing argument 'SITE'" in refusal(parse, "logs")
    know("old-0001", "old", is_live=False)
    know("exp-0002", None)

    assert {parse(verb)[1] for verb in ("open", "url", "logs", "attach", "shell")} == {"exp-0002"}
    assert parse("stop")[:2] == (None, None)
    assert "Missing argument 'SITE'" in refusal(parse, "shell", "--new")
    know("two-0003", "two")
    assert "2 live sessions" in refusal(parse, "open")


def test_a_session_is_still_found_once_its_site_has_left_the_config_file(parse, settings):
    know("exp-1a2b", "exp")
    settings.write_text("")

    login = parse("stop", "exp")[2]

    assert (login.host, login.user) == ("other", "bob")


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2, "id": "exp-0002"}'])
def test_a_damaged_or_newer_memory_is_passed_over(text):
    know("exp-0001", "exp")
    store.file_of("sessions", "exp-0002").write_text(text)

    assert [each.id for each in known.called("exp")] == ["exp-0001"]


def test_a_session_that_a_place_no_longer_has_ends_and_is_in_time_forgotten():
    for session_id, login in (("a-0001", LAB), ("b-0002", LAB), ("c-0003", SOLO)):
        know(session_id, None, login)
    logins.remember(LAB)

    known.note_others_ended(LAB, ["b-0002"])
    assert [each.is_live for each in known.remembered()] == [False, True, True]

    path = store.file_of("sessions", "a-0001")
    path.write_text(json.dumps({**json.loads(path.read_text()), "seen": 0}))
    known.note_others_ended(LAB, ["b-0002"])
    assert [each.id for each in known.remembered()] == ["b-0002", "c-0003"]


def test_the_ssh_keys_that_a_killed_process_left_go_when_their_session_is_seen_to_end():
    know("exp-0001", "exp")
    ssh_hosts.folder().mkdir(parents=True)
    ssh_hosts.save("exp", ssh_hosts.SshHost("exp-0001", "bob", "", ""), {ssh_hosts.IDENTITY: "key"})

    known.note_others_ended(LAB, [])

    assert list(ssh_hosts.folder().iterdir()) == []


def test_completion_offers_sessions_where_they_will_do():
    know("exp-0001", "exp")
    know("ex-ray-0002", "ex ray")
    know("extra-0003", "extra", SOLO, is_live=False)

    def offered(*words):
        completer = BashComplete(gpunb, {}, "gpunb", "_GPUNB_COMPLETE")
        return [item.value for item in completer.get_completions(list(words[:-1]), words[-1])]

    assert offered("stop", "ex") == offered("stop", "lab", "") == ["exp", "ex-ray-0002"]
    assert offered("logs", "ext") == offered("report", "ext") == ["extra"]
    assert offered("connect", "ex") == []
    assert offered("renew", "exp", "--bi") == ["--big"]


def ended(name, reason, is_wanted):
    wanted = reason if is_wanted else None
    return Row(f"{name}-0000", name, "lab", "ended", reason, has_ended=True, wanted_ending=wanted)


def test_a_failure_that_is_folded_keeps_its_reason():
    rows = [replace(ended(f"job{number}", "", False), reason="failed") for number in range(6)]

    assert "job0 (failed)." in table(rows, 80, "gpunb list --all")


def test_live_sessions_come_first_and_only_endings_that_were_wanted_are_folded():
    rows = [ended(f"done{number}", "stopped", True) for number in range(5)]
    rows += [ended("lost", "preempted", False), Row("exp-1a2b", "exp", "lab", "running", "")]

    folded, whole = (table(rows, 80, way).splitlines() for way in ("gpunb list --all", None))

    assert [line.split()[0] for line in folded[:3]] == ["SESSION", "exp", "lost"]
    assert folded[-1] == "To see them: gpunb list --all"
    assert " ".join(folded[3:-1]).endswith("done3 (stopped), done2 (stopped) and 2 more.")
    assert len(whole) == 1 + len(rows)


@pytest.mark.parametrize("site", ["lab", "someone@login.cluster.example.ac.uk"])
def test_the_table_fits_80_columns_and_loses_nothing(site):
    facts = ("needs-login", "12345678", "gpu-node-0123 (4 nodes)", "A100-SXM4-80GB:4", "23h59m")
    row = Row("a-rather-long-name-0000", "a rather long name", site, "suspended", "x " * 60, *facts)

    text = table([row], 80, None)

    assert max(map(len, text.splitlines())) <= 80
    assert all(each in " ".join(text.split()) for each in (site, row.name, *facts))
