"""Sessions that are held with no terminal."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.cluster.codes import CODE_PROMPT, Codes, prompts
from tests.cluster.rig import SOFTWARE
from tests.flows.background import (
    background_log,
    background_pids,
    held_records,
    hold,
    kill_background,
)
from tests.flows.renewing import Page, renew
from tests.waiting import wait_for


def laptop_processes(rig):
    return rig.on("laptop", "pgrep -a -u 2000 | grep -v 'bash --norc' || :")


def is_closed(jupyter):
    try:
        jupyter.request("GET", "api")
    except requests.ConnectionError:
        return True
    return False


def type_command(terminal, command, *logins):
    terminal.sendline(f"gpunb {command} --no-browser")
    for codes in logins:
        codes.log_in(terminal)
    url = terminal.url()
    assert terminal.exit_status() == 0
    return url


@pytest.mark.long
@pytest.mark.parametrize("ssh", ["openssh", pytest.param("paramiko", marks=pytest.mark.thorough)])
def test_three_sessions_on_two_sites_cost_a_code_each_and_survive_a_cut_and_a_kill(rig, ssh):
    cluster, server = Codes(rig, "login", False), Codes(rig, "kaiju1", False)
    rig.write("dev", ".ssh/config", "Host kaiju1\nUser alice\nProxyJump login\n")
    terminal = rig.terminal()
    connect = f"connect --background --ssh {ssh}"
    urls = [
        type_command(terminal, f"{connect} login -G A100 --name one", cluster),
        type_command(terminal, f"{connect} login -G A100 --name two"),
        # The second site lies behind the first, as its jump host.
        type_command(terminal, f"{connect} kaiju1 --scheduler none --name three", cluster, server),
    ]
    assert prompts(terminal) == 3
    terminal.close(force=True)
    sessions = list(map(rig.jupyter_at, urls))
    kernels = [each.evaluate("os.getpid()") for each in sessions]
    assert len(background_pids(rig)) == 1

    rig.cut_link()
    wait_for(lambda: background_log(rig).count("Reconnecting") == 3, lambda: background_log(rig))
    rig.restore_link()
    wait_for(lambda: background_log(rig).count("Ready") == 6, lambda: background_log(rig))
    assert [each.evaluate("os.getpid()") for each in sessions] == kernels

    kill_background(rig)
    assert all(map(is_closed, sessions))
    terminal = rig.terminal()
    terminal.sendline("gpunb list")
    if ssh == "paramiko":  # whose logins died with it. The order of the sites is not fixed.
        for _ in range(2):
            terminal.expect(r"Logging in to (\w+)\.")
            for codes in (cluster, server)[: 1 + (terminal.match[1] == "kaiju1")]:
                codes.log_in(terminal)
    assert terminal.exit_status() == 0
    wait_for(lambda: background_log(rig).count("Ready") == 3, lambda: background_log(rig))
    assert [each.evaluate("os.getpid()") for each in sessions] == kernels

    for site, name in (("login", "one"), ("kaiju1", "three"), ("login", "two")):
        assert background_pids(rig)
        assert rig.gpunb("stop", site, name).stdout.startswith("Stopped")
    wait_for(lambda: not laptop_processes(rig), lambda: laptop_processes(rig))
    assert held_records(rig) == []


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize("sharing", ["10m", "off"])
def test_a_dead_login_waits_for_open_to_ask_for_the_code(rig, sharing):
    rig.configure(f'[sites.login]\nshare_login = "{sharing}"\n')
    codes, terminal = Codes(rig, "login", False), rig.terminal()
    logins = rig.watch_logins()
    url = type_command(terminal, "connect login --background --name exp", codes)
    jupyter = rig.jupyter_at(url)
    kernel = jupyter.evaluate("os.getpid()")
    assert type_command(terminal, "open login exp") == url

    assert rig.kill_ssh()
    wait_for(lambda: "LoginNeeded" in background_log(rig), lambda: background_log(rig))
    reloaded = jupyter.request("GET", "lab", headers={"Accept": "text/html"})
    assert (reloaded.status_code, "gpunb open" in reloaded.text) == (503, True)
    assert type_command(terminal, "open login exp", codes) == url

    assert jupyter.evaluate("os.getpid()") == kernel
    assert (prompts(terminal), logins()) == (2, 2)
    assert logins("Connection closed by authenticating") <= 1
    jupyter.request("POST", "api/shutdown")
    wait_for(lambda: not laptop_processes(rig), lambda: laptop_processes(rig))


@pytest.mark.thorough
def test_after_a_reboot_the_address_asks_for_a_login_and_an_open_tab_waits_for_it(rig):
    codes, terminal = Codes(rig, "login", False), rig.terminal()
    url = type_command(terminal, "connect login --background --name exp", codes)
    rig.on("laptop", "pkill -9 -u 2000")
    terminal = rig.terminal()

    terminal.sendline("gpunb open exp --no-browser")
    terminal.expect(CODE_PROMPT)
    reloaded = rig.jupyter_at(url).request("GET", "lab", headers={"Accept": "text/html"})
    assert (reloaded.status_code, "gpunb open" in reloaded.text) == (503, True)
    with ThreadPoolExecutor() as pool:
        first_word = pool.submit(lambda: Page(rig, url).receive())
        wait_for(lambda: rig.on("laptop", "ss -Htn sport = :7777"), "the tab's socket")
        terminal.sendline(codes.next())

        assert first_word.result()["type"] == "state"  # and not that another session is there
    assert terminal.url() == url
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_open_says_why_it_gets_other_ports_while_a_terminal_waits_for_a_code(rig):
    codes, first, second = Codes(rig, "login", False), rig.terminal(), rig.terminal()
    first.sendline("gpunb connect login --name exp --no-browser")
    codes.log_in(first)
    url = first.url()
    assert rig.kill_ssh()
    first.expect(CODE_PROMPT)

    assert type_command(second, "open exp", codes) == url.replace(":7777", ":7778")

    assert second.count("another terminal has its usual address, and may be asking") == 1
    first.close(force=True)
    assert rig.gpunb("stop", "exp").status == 0


def test_ctrl_c_sends_it_to_the_background_with_its_ports_and_detach_lets_go(rig):
    terminal = rig.terminal()
    terminal.sendline("gpunb connect solo --no-browser --forward 16006:6006")
    jupyter = rig.jupyter_at(terminal.url())
    serve = "from http.server import *; import threading as t\n"
    serve += "s = HTTPServer(('', 6006), SimpleHTTPRequestHandler)\n"
    kernel = jupyter.evaluate("os.getpid()", serve + "t.Thread(target=s.serve_forever).start()")

    terminal.sendintr()
    terminal.answer(r"background \(b\)", "b")
    terminal.expect_exact("stays connected in the background")
    assert terminal.exit_status() == 0
    assert terminal.count("Connected again") == 0
    terminal.close(force=True)

    assert jupyter.evaluate("os.getpid()") == kernel
    assert rig.get("http://127.0.0.1:16006/").ok
    assert rig.gpunb("detach").stdout.startswith("Detached")
    assert is_closed(jupyter)
    wait_for(lambda: not laptop_processes(rig), lambda: laptop_processes(rig))
    assert " running " in rig.gpunb("list").stdout
    assert not background_pids(rig)

    again = rig.gpunb("attach", "solo", "--background", "--json", "--no-browser").event("ready")
    assert again["url"] == jupyter.url
    assert again["forwards"] == [{"port": 6006, "local_port": 16006}]
    moved = rig.gpunb("attach", "solo", "--background", "--port", 9000, "--no-browser")
    assert "has it on port 7777" in moved.stdout
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough
@pytest.mark.parametrize("way", ["ctrl-c", "close"])
def test_a_queued_job_is_waited_for_in_the_background(rig, way):
    blocker, terminal = rig.take_all_a100s(), rig.terminal()
    terminal.sendline(
        f"gpunb connect login -G A100 --no-browser {'--background' * (way == 'close')}"
    )
    terminal.expect("Queued for")

    if way == "ctrl-c":
        terminal.sendintr()
        terminal.answer(r"background \(b\)", "b")
        terminal.expect_exact("waits for its job in the background")
        assert terminal.exit_status() == 0
    terminal.close(force=True)
    wait_for(lambda: not any("bin/gpunb " in line for _, line in rig.processes()), "it to exit")
    rig.on("login", f"scancel {blocker}")

    wait_for(lambda: "Ready" in background_log(rig), lambda: background_log(rig))
    assert rig.jupyter_at(rig.gpunb("url", "login").stdout.strip()).where()[0] == "besso"
    assert rig.gpunb("stop", "login").status == 0


@pytest.mark.thorough
def test_a_session_can_go_to_the_background_during_an_outage_with_no_new_code(rig):
    codes, terminal = Codes(rig, "login", False), rig.terminal()
    terminal.sendline("gpunb connect login --no-browser")
    codes.log_in(terminal)
    jupyter = rig.jupyter_at(terminal.url())
    rig.cut_link()
    terminal.expect_exact("Reconnecting")

    terminal.sendintr()
    terminal.answer(r"background \(b\)", "b")
    terminal.expect_exact("will be reconnected in the background")
    assert terminal.exit_status() == 0
    rig.restore_link()

    wait_for(lambda: "Ready" in background_log(rig), lambda: background_log(rig))
    assert jupyter.evaluate("1 + 1") == 2
    assert rig.gpunb("stop", "login").status == 0


@pytest.mark.thorough
def test_detach_answers_the_question_that_ctrl_c_has_left_open(rig):
    terminal = rig.terminal()
    terminal.sendline("gpunb connect solo --no-browser")
    terminal.url()
    terminal.sendintr()
    terminal.expect("or go on")

    assert rig.gpunb("detach", "solo").status == 0

    terminal.expect(r"\nLeft solo-")
    assert terminal.exit_status() == 0
    assert rig.gpunb("stop", "solo").stdout.startswith("Stopped")


@pytest.mark.thorough
def test_between_two_jobs_a_forward_gives_a_page_that_tries_again(rig):
    first = hold(rig, "login", "--name", "exp", "--forward", "6006")["job_id"]
    renew(rig, ["exp"], "--scheduler-arg=--hold")
    rig.on("login", f"scancel {first}")
    wait_for(lambda: "next job" in background_log(rig), lambda: background_log(rig))

    page = rig.get("http://localhost:6006", headers={"Accept": "text/html"})

    assert "not connected to the job" in page.text
    assert "Refresh" in page.headers
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_detach_also_ends_a_command_in_the_foreground(rig):
    client = rig.connect("solo")
    url = client.event("ready")["url"]

    assert rig.gpunb("open", "solo", "--no-browser").stdout == f"{url}\n"
    assert not background_pids(rig)
    assert rig.gpunb("detach", "solo").status == 0

    assert client.finish().status == 0
    assert "No session is attached" in rig.gpunb("detach").stdout
    assert rig.gpunb("stop", "solo").stdout.startswith("Stopped")


def test_the_browsers_page_outlasts_the_command_but_not_the_session(rig):
    rig.write("dev", "bin/browser", '#!/bin/sh\necho "$@" >~/opened\n', 0o755)
    done = rig.start("connect", "solo", "--background", "--json", env=["BROWSER=browser"]).finish()
    ready = done.event("ready")
    page = rig.home("dev") / f".cache/gpunb/gpunb-open-{ready['session']}.html"
    token = ready["url"].partition("token=")[2]

    rig.wait_for_file(rig.home("dev") / "opened", lambda text: page.name in text)
    assert [path for path in rig.files_holding(token) if "/laptop/" in str(path)] == [page]
    assert not any(token in command for _, command in rig.processes())

    assert rig.gpunb("detach").status == 0
    assert not page.exists()
    assert rig.gpunb("stop", "solo").status == 0


def test_another_user_of_the_computer_cannot_use_the_background_process(rig):
    ready = hold(rig, "solo")
    folder = rig.filesystem("laptop") / "tmp/gpunb-ssh-2000"
    paths = [f"/tmp/{path.relative_to(folder.parent)}" for path in folder.glob("control.*/*-*")]
    knock = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))"

    assert len(paths) == 4  # the process and its session have a socket and a file each
    for path in paths:
        assert rig.on("laptop", f"python3 -c '{knock}' {path}", "bob") == "13"  # EACCES
        assert "Permission denied" in rig.on("laptop", f"cat {path} 2>&1 || :", "bob")
    ports = rig.on("laptop", "ss -Hltn | awk '{print $4}'")
    assert ports == f"127.0.0.1:{ready['local_port']}"
    assert rig.jupyter_at(ready["url"]).request("GET", "api/kernels", headers={}).status_code == 403
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize("event", ["upgrade", "reboot", "freeze", "tmp cleaned"])
def test_the_next_command_replaces_a_background_process_that_is_old_dead_or_frozen(rig, event):
    jupyter = rig.jupyter_at(hold(rig, "solo")["url"])
    kernel, (old,), env = jupyter.evaluate("os.getpid()"), background_pids(rig), []

    if event == "upgrade":
        package = f"{SOFTWARE}/gpunb/lib/python3*/site-packages/jupyterlab_gpu"
        rig.on("laptop", f"mkdir newer; cp -r {package} newer", "dev")
        env = ["PYTHONPATH=/home/dev/newer"]
    elif event == "freeze":
        os.kill(old, signal.SIGSTOP)
    else:
        if event == "reboot":
            rig.on("laptop", "pkill -9 -u 2000")
        rig.on("laptop", "rm -r /tmp/gpunb-ssh-2000")
    if event == "tmp cleaned":  # which it outlasts
        folder = rig.filesystem("laptop") / "tmp"
        wait_for(lambda: len(list(folder.glob("gpunb-*/control.*/*.json"))) == 2, "its addresses")
    url = rig.start("url", "solo", env=env).finish().stdout.strip()

    assert url.startswith(jupyter.base)
    assert jupyter.evaluate("os.getpid()") == kernel
    (new,) = background_pids(rig)
    assert (new == old) == (event == "tmp cleaned")
    assert rig.start("stop", "solo", env=env).finish().status == 0


@pytest.mark.thorough
def test_a_session_that_ended_while_it_was_dead_is_forgotten(rig):
    ready = hold(rig, "login")
    kill_background(rig)
    rig.on("login", f"scancel {ready['job_id']}")
    wait_for(lambda: not rig.jobs(), rig.jobs)

    opening = rig.gpunb("open", "login", "--no-browser")

    assert (opening.status, "has ended" in opening.stderr) == (1, True)
    wait_for(lambda: not background_pids(rig), "it to exit")
    assert held_records(rig) == []


@pytest.mark.thorough
def test_commands_that_start_together_share_one_process(rig):
    clients = [rig.connect("solo", "--background", "--name", name) for name in "abc"]

    assert [client.finish().status for client in clients] == [0, 0, 0]

    assert len({client.event("ready")["local_port"] for client in clients}) == 3
    assert len(background_pids(rig)) == 1
    assert rig.gpunb("stop", "--all").status == 0


@pytest.mark.thorough
def test_it_follows_a_session_to_its_next_job(rig):
    ready = hold(rig, "login")
    jupyter = rig.jupyter_at(ready["url"])

    renew(rig, ["login"], "--now")

    wait_for(lambda: background_log(rig).count("Ready") == 2, lambda: background_log(rig))
    assert jupyter.evaluate("os.environ['SLURM_JOB_ID']") != ready["job_id"]
    assert rig.gpunb("stop", "login").status == 0


@pytest.mark.thorough
def test_with_no_route_the_job_is_cancelled_and_nothing_is_held(rig):
    rig.firewall("besso", "1-6000")
    rig.firewall("besso", "7000-9000")

    failure = rig.connect("login", "-G", "A100", "--background").failure()

    assert "No route" in failure
    assert (rig.jobs(), held_records(rig)) == ([], [])


@pytest.mark.thorough
def test_a_queued_session_keeps_a_port_of_its_own_and_ctrl_c_in_open_leaves_it(rig):
    running, terminal = hold(rig, "login", "-G", "A100", "--name", "local"), rig.terminal()
    terminal.sendline("gpunb connect login -G A100:4 --name big --no-browser")
    terminal.expect("Queued for")
    terminal.sendintr()
    terminal.answer(r"background \(b\)", "b")
    assert terminal.exit_status() == 0
    assert sorted(each["port"] for each in held_records(rig)) == [7777, 7778]

    kill_background(rig)
    terminal.sendline("gpunb open big")
    terminal.expect("Queued for")
    terminal.sendintr()

    assert terminal.exit_status() == 130
    assert rig.jupyter_at(running["url"]).request("GET", "api/kernels").ok
    rows = [line.split()[:3] for line in rig.gpunb("list").stdout.splitlines()[1:]]
    # `local` is a site, so that name would not lead to the session.
    assert rows == [[running["session"], "login", "running"], ["big", "login", "queued"]]
    assert rig.gpunb("stop", "--all").status == 0


@pytest.mark.thorough
def test_a_state_folder_that_cannot_be_written_is_told_of_and_costs_no_job(rig):
    state = "~/.local/state/gpunb"
    rig.on("laptop", f"mkdir -p {state}/held; chmod -R a-w {state}", "dev")
    refused = rig.connect("login", "--background")
    assert "could not start its background process" in refused.failure()
    assert [each["event"] for each in refused.events()] == ["error"]

    rig.on("laptop", f"chmod u+w {state}", "dev")
    done = rig.connect("login", "--background").finish()

    assert (done.status, "After a crash or a reboot" in done.stderr) == (0, True)
    assert rig.gpunb("stop", "login").status == 0


@pytest.mark.thorough
def test_url_waits_for_the_process_to_take_up_the_login_that_it_has_made(rig):
    codes, terminal = Codes(rig, "login", False), rig.terminal()
    url = type_command(terminal, "connect login --background --name exp --ssh paramiko", codes)
    kill_background(rig)

    terminal.sendline("gpunb url exp")
    codes.log_in(terminal)

    assert terminal.url() == url.replace("/lab?", "/?")
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_attach_does_not_ask_the_scheduler_about_a_session_that_is_served_here(rig):
    held = hold(rig, "login", "--name", "exp")
    rig.wrap("squeue", '[[ $(uname -n) != login ]] || touch ~/asked; exec $real "$@"')

    client = rig.start("attach", "exp", "--json", "--no-browser")

    assert client.event("ready")["job_id"] == held["job_id"]
    assert rig.jupyter(client).evaluate("1 + 1") == 2
    assert not (rig.home() / "asked").exists()
    assert rig.gpunb("stop", "exp").status == 0
