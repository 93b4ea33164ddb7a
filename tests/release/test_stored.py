"""What a released gpunb stored opens whole, and it could read what today's stores."""

import json
import re
import shutil
import socket
import time

import pytest

from tests.cluster.jupyter import Jupyter
from tests.release.promises import (
    SAMPLES,
    SESSIONS,
    assert_the_release_could_read,
    part_of,
    printed,
    read,
    start_again,
    started_on,
    stored,
)

DRY_RUNS = read(SAMPLES / "dry-runs.json")


@pytest.fixture
def upgraded(computer):
    """With the release's sessions, as if they had just ended on this machine."""
    shutil.copytree(SAMPLES / "sessions", computer.sessions, copy_function=shutil.copyfile)
    shutil.copytree(SAMPLES / "state", computer.home / ".local/state/gpunb")
    computer.sessions.chmod(0o700)
    for name in ("session.json", "launcher"):
        for path in computer.sessions.glob(f"*/{name}"):
            path.write_text(path.read_text().replace("laptop", socket.gethostname()))
    for path in computer.sessions.glob("*/closed.json"):
        path.write_text(json.dumps({**read(path), "at": time.time()}))
    return computer


def assert_in_order(texts, whole):
    position = 0
    for text in texts:
        assert text in whole[position:], whole
        position = whole.index(text, position) + len(text)


def test_every_site_keeps_its_host_profiles_and_environments(offline, config):
    shutil.copy(SAMPLES / "config.toml", config)

    sites = {each["site"]: each for each in printed(offline("sites", "--json").stdout, "sites")}

    for old in read(SAMPLES / "sites.json"):
        new = sites[old["site"]]
        assert (new["host"], new["scheduler"]) == (old["host"], old["scheduler"])
        assert set(new["profiles"]) >= set(old["profiles"])
        assert set(new["environments"]) >= set(old["environments"])


@pytest.mark.parametrize("line", DRY_RUNS)
def test_the_config_file_leads_to_the_same_submit_command(offline, config, line):
    shutil.copy(SAMPLES / "config.toml", config)
    (verb, site, *rest), old = line.split(), DRY_RUNS[line]

    new = printed(offline(verb, site, "--dry-run", "--json", *rest).stdout, "dry-run")

    command = [re.sub(r"gpunb-[\w-]+$", "gpunb-ID", word) for word in new["command"]]
    assert command == old["command"]
    assert set(new["scripts"]) >= set(old["scripts"])
    scripts = "".join(new["scripts"].values())
    assert [text for text in old["mentioned"] if text not in scripts] == []


def test_every_session_is_listed_as_it_was_where_this_computer_left_one(upgraded):
    rows = printed(upgraded.gpunb("list", "--json").stdout, "list")

    old = {sample["listed"]["session"]: sample["listed"] for sample in SESSIONS.values()}
    assert {row["session"]: part_of(row, old[row["session"]]) for row in rows} == old


@pytest.mark.parametrize(
    ("name", "called"),
    [
        ("slurm-notebook", "training"),
        ("slurm-failed", SESSIONS["slurm-failed"]["listed"]["session"]),
        ("slurm-batch", SESSIONS["slurm-batch"]["listed"]["job_id"]),
    ],
    ids=["by-name", "by-id", "by-job-id"],
)
def test_a_log_is_printed_whole(upgraded, name, called):
    logs = [(stored(name) / file).read_text("utf-8") for file in ("launcher.log", "log")]

    done = upgraded.gpunb("logs", "local", called)

    assert done.status == 0
    assert_in_order("".join(logs).splitlines(), done.stdout)


def test_a_failed_session_still_says_what_failed(upgraded):
    folder = stored("slurm-failed")

    done = upgraded.gpunb("attach", "local", folder.name, "--json", "--no-browser")

    assert (folder / "problem").read_text().splitlines()[0] in done.failure()


@pytest.mark.parametrize("name", [name for name in SESSIONS if "cells" in SESSIONS[name]])
def test_cells_are_printed_with_all_that_they_showed(upgraded, name):
    cells = SESSIONS[name]["cells"]

    done = upgraded.gpunb("logs", "local", stored(name).name, "--cells")

    assert done.status == 0
    texts = [("study.ipynb", *cell["code"].splitlines(), *cell["shows"]) for cell in cells]
    assert_in_order([text for of_cell in texts for text in of_cell], done.stdout)
    assert [text for cell in cells for text in cell.get("hides", ()) if text in done.stdout] == []


@pytest.mark.parametrize("name", started_on("none"))
@pytest.mark.thorough(after=2)
def test_the_same_command_prints_and_stores_all_that_it_did(computer, name):
    """tests/flows/test_upgrading.py has the schedulers' samples."""
    folder = start_again(name, computer.start, Jupyter, computer.home)

    assert_the_release_could_read(folder, name)
