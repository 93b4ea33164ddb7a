"""CPython for Windows under Wine, at a console. docs/tested.md says what that cannot show."""

import pytest

from tests.cluster.codes import CODE_PROMPT, Codes, prompts
from tests.flows.thesis import Thesis
from tests.waiting import wait_for
from tests.windows.console import Console
from tests.windows.laptop import background_log, python_processes, state_folder

pytestmark = pytest.mark.thorough


def await_no_process(rig):
    wait_for(
        lambda: not python_processes(rig), lambda: (python_processes(rig), background_log(rig))
    )


def test_one_code_serves_every_command_and_an_outage_and_a_dead_connection_costs_another(rig):
    codes, console, logins = Codes(rig, "login", True), Console(rig), rig.watch_logins()
    console.sendline("gpunb connect login -G A100 --no-browser")
    codes.log_in(console)
    jupyter = rig.jupyter_at(console.url())
    kernel = jupyter.evaluate("os.getpid()")

    assert rig.sessions("login")[0]["node"] == "besso"
    assert rig.gpunb("shell", "login", "--", "hostname").stdout == "besso\n"
    rig.cut_link()
    console.expect_exact("Reconnecting")
    rig.restore_link()
    console.expect_exact("Connected again")
    assert logins() == 1

    assert rig.kill_ssh()
    codes.log_in(console)
    console.expect_exact("Connected again")
    assert jupyter.evaluate("os.getpid()") == kernel

    console.sendintr()
    console.answer(r"background \(b\)", "b")
    assert console.exit_status() == 0
    assert jupyter.evaluate("os.getpid()") == kernel
    assert (prompts(console), logins()) == (4, 2)
    assert console.count("open-sesame") == 0
    assert rig.gpunb("stop", "login").status == 0
    await_no_process(rig)


def test_a_held_session_outlives_its_console_and_a_kill_and_nothing_outlives_stop(rig):
    codes, console = Codes(rig, "login", False), Console(rig)
    console.sendline("gpunb connect solo --background --name exp --no-browser")
    codes.log_in(console)
    url = console.url()
    assert console.exit_status() == 0
    console.close(force=True)
    jupyter = rig.jupyter_at(url)
    kernel = jupyter.evaluate("os.getpid()")
    assert rig.gpunb("open", "exp", "--no-browser").stdout == f"{url}\n"

    assert rig.kill("gpunb-background")
    await_no_process(rig)
    console = Console(rig)
    console.sendline("gpunb open exp --no-browser")
    codes.log_in(console)
    assert (console.url(), console.exit_status()) == (url, 0)
    assert jupyter.evaluate("os.getpid()") == kernel

    assert rig.gpunb("detach", "exp").stdout.startswith("Detached")
    await_no_process(rig)
    console.sendline("gpunb attach exp --background --no-browser")
    codes.log_in(console)
    assert (console.url(), console.exit_status()) == (url, 0)
    assert jupyter.evaluate("os.getpid()") == kernel

    assert rig.gpunb("stop", "exp").stdout.startswith("Stopped")
    await_no_process(rig)
    assert [path.name for path in state_folder(rig).glob("control/*-*")] == []


def test_ctrl_c_ends_a_login_at_its_prompt_and_while_the_server_is_silent(rig):
    (rig.home("dev") / ".wine/drive_c/ProgramData/ssh/ssh_known_hosts").unlink()
    Codes(rig, "login", False)
    console = Console(rig)
    console.sendline("gpunb connect login")
    console.answer(r"\(yes/no.*\?", "yes")
    console.expect(CODE_PROMPT)

    console.interrupt_hidden_prompt()

    assert console.exit_status() == 130
    await_no_process(rig)

    pam = "auth required pam_exec.so /bin/sleep 3000\n"
    (rig.filesystem("login") / "run/sshd/pam").write_text(pam)
    rig.undo.callback(rig.on, "login", "pkill -fx '/bin/sleep 3000' || :")
    console.sendline("gpunb connect login")
    wait_for(lambda: rig.on("login", "pgrep -fx '/bin/sleep 3000' || :"), "the server to wait")

    console.sendintr()

    assert console.exit_status() == 130
    await_no_process(rig)


def test_with_a_key_it_reconnects_unasked_and_stops_at_ctrl_c(rig):
    console = Console(rig)
    console.sendline("gpunb connect login --no-browser")
    jupyter = rig.jupyter_at(console.url())
    kernel = jupyter.evaluate("os.getpid()")

    assert rig.kill("gpunb-background")

    console.expect_exact("Connected again")
    assert jupyter.evaluate("os.getpid()") == kernel
    console.sendintr()
    console.answer(r"\(Enter\)\?", "stop")
    assert (console.exit_status(), rig.jobs()) == (0, [])
    assert rig.kill_ssh()  # the login that lingers
    await_no_process(rig)


def test_push_and_pull_keep_bytes_and_refuse_names_that_windows_cannot_have(rig):
    thesis = Thesis(rig)
    thesis.write("src/données.py", "a\r\nb\n\x1a")
    assert thesis.gpunb("push").status == 0
    assert (thesis.there / "src/données.py").read_bytes() == b"a\r\nb\n\x1a"
    for name in ("src/données.py", "out/loss.txt", "..\\escaped", "10:30.log", "nul.txt"):
        rig.write("alice", f"thesis/{name}", "\n")

    pulled = thesis.gpunb("pull")

    assert (pulled.status, pulled.stderr.count("Windows does not allow its name")) == (1, 3)
    assert (thesis.here / "src/données.py").read_bytes() == b"a\r\nb\n\x1a\n"
    assert (thesis.here / "out/loss.txt").read_bytes() == b"\n"
    assert "is up to date" in thesis.gpunb("push").stdout
