"""Editors inside the job: opening one, and what idle release makes of it."""

import time

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE, Rig
from tests.flows.ssh_host import await_port, install_stanza, start
from tests.waiting import wait_for

# It stands for VS Code, and reaches the folder as that would.
CODE = '#!/bin/sh\nprintf "%s\\n" "$@"; ssh "${2#ssh-remote+}" "ls \'$3\'"\n'
# Longer than the 8 seconds to which Linux rounds the time of a terminal's last key.
TIMEOUT = 15


def test_code_opens_the_sessions_folder_or_says_what_is_missing(rig):
    rig.write("alice", "my work.d/train.py", "")
    request = ("login", "--name", "Entwürfe 2", "--dir", "~/my work.d")
    session = rig.connect(*request, "--detach").finish().event("submitted")["session"]
    assert "Install VS Code" in rig.gpunb("code").stderr
    rig.write("dev", "bin/code", CODE, 0o755)
    assert "Run: gpunb ssh-config --install" in rig.gpunb("code").stderr
    install_stanza(rig)

    done = rig.gpunb("code", "Entwürfe 2")

    words = ["--remote", f"ssh-remote+{session}.gpunb", "/home/alice/my work.d/", "train.py"]
    assert (done.status, done.stdout.splitlines()) == (0, words)
    assert rig.gpunb("stop", session).status == 0


@pytest.fixture(scope="session")
def code_server(running_cluster):
    """Installs code-server. Take it before `browser`, which leaves this thread no network."""
    Rig.control("software", "code_server")
    return SOFTWARE / "code_server"


def connect(rig, timeout=TIMEOUT):
    install_stanza(rig)
    client = rig.connect("login", "-G", "A100", "--name", "exp", "--idle-timeout", f"{timeout}s")
    client.event("ready")
    return client


def keep_up(work, seconds, client):
    """Has `work` hold the session for that long."""
    began = time.monotonic()
    while time.monotonic() - began < seconds:
        work()
        assert client.status is None


@pytest.mark.long
@pytest.mark.thorough
def test_slow_typing_in_a_terminal_is_use_and_keepalives_and_polls_are_not(rig):
    client = connect(rig)
    poll = "while sleep 0.5; do echo status; done | ssh -o ServerAliveInterval=1 exp.gpunb cat"
    polling = start(rig, "sh", "-c", poll)
    terminal = rig.terminal()
    terminal.sendline("ssh -t exp.gpunb 'while echo next $(tty); read a; do sleep 2; done'")

    keep_up(lambda: terminal.answer("next /dev/pts", ""), 2 * TIMEOUT, client)

    polls = polling.stdout.count("status")
    assert client.event("ended")["reason"] == "idle"
    assert polling.stdout.count("status") > polls


@pytest.mark.long
@pytest.mark.thorough
def test_code_server_edits_a_file_in_the_job_which_only_typing_keeps(code_server, rig, browser):
    rig.write("alice", "work/train.py", "answer = 42\n")
    settings = '{"workbench.startupEditor": "none", "files.autoSave": "off"}'
    rig.write("alice", ".local/share/code-server/User/settings.json", settings)
    client = connect(rig, timeout=2 * TIMEOUT)
    options = "--auth none --disable-telemetry --disable-update-check --disable-workspace-trust"
    command = f"PATH=$PATH:{code_server}/bin; code-server {options} --socket ~/code.sock"
    forward = ("-L", "9200:/home/alice/code.sock")
    server = start(rig, "ssh", "-T", *forward, "exp.gpunb", command)
    wait_for(lambda: "server listening" in server.stdout, server)
    await_port(rig, 9200)
    page = browser.new_page()
    page.goto("http://127.0.0.1:9200/?folder=/home/alice/work")

    page.get_by_role("treeitem", name="train.py").click()

    lines = page.locator(".editor-instance .view-lines")
    expect(lines).to_contain_text("42")
    extensions = wait_for(lambda: rig.on("besso", "pgrep -f type=extensionHos[t] || :"), "its host")
    environ = rig.on("besso", f"tr '\\0' '\\n' </proc/{extensions}/environ").splitlines()
    assert "CUDA_VISIBLE_DEVICES=0" in environ
    assert "/home/alice/.local/bin" in next(each for each in environ if each.startswith("PATH="))

    def type_a_line():
        page.keyboard.type("# some words, at a person's pace\n", delay=200)
        page.wait_for_timeout(6000)

    lines.click()
    keep_up(type_a_line, 4 * TIMEOUT, client)
    page.keyboard.press("Control+S")
    rig.wait_for_file(rig.home() / "work/train.py", lambda text: "some words" in text)
    assert client.event("ended")["reason"] == "idle"
