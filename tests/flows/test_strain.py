"""A session under strain: short of files or disk, or with its own files or processes damaged."""

import contextlib
import http.client
import resource
import socket
from urllib.parse import urlsplit

import pytest
import requests

from tests.cluster.rig import STATE
from tests.flows.cases import each_ssh
from tests.waiting import PATIENCE, wait_for


def processes_with(rig, *words):
    return [line for _, line in rig.processes() if any(word in line for word in words)]


@pytest.mark.thorough
def test_killing_the_reapers_ends_all_that_ran_under_them(rig):
    client = rig.connect("solo")
    jupyter = rig.jupyter(client)
    jupyter.run("import subprocess; subprocess.run(['setsid', '-f', 'sleep', '601'])")
    work = rig.start("submit", "solo", "--wait", "--", "sh", "-c", "setsid sleep 602; :")
    session = client.event("ready")["session"]
    rig.gpunb("shell", "solo", session, "--", "sh", "-c", "setsid -f sleep 603 >/dev/null 2>&1")
    wait_for(lambda: len(rig.running("sleep 60")) == 3, "all three programs")

    assert rig.kill("reaper.py --linger")
    wait_for(lambda: not processes_with(rig, "sleep 603"), "the shell's program to end")
    assert jupyter.evaluate("1 + 1") == 2
    assert len(rig.kill("reaper.py")) == 2

    assert (client.finish().status, work.finish().status) == (1, 1)
    assert "watches over Jupyter was killed by signal 9" in client.events()[-1]["message"]
    assert "watches over the job's command was killed" in work.stderr
    assert processes_with(rig, "jupyter-lab", "ipykernel", "sleep 60") == []


@pytest.mark.thorough
def test_jupyter_and_its_kernels_end_when_all_of_our_own_processes_are_killed_at_once(rig):
    client = rig.connect("solo")
    folder = rig.jupyter(client).evaluate("os.environ['GPUNB_RUNTIME']")
    ours = "pgrep -u alice -f '^[^ ]+ -I .*/payload/'"

    rig.on("solo", f"pids=$({ours}); kill -STOP $pids; kill -KILL $pids")

    wait_for(lambda: not processes_with(rig, "jupyter-lab", "ipykernel"), "Jupyter to end")
    assert client.event("ended")["reason"] == "killed"
    rig.on("solo", f"rm -rf {folder}")


def test_at_the_limit_on_processes_only_the_requests_of_that_time_fail(rig):
    client = rig.connect("solo")
    jupyter = rig.jupyter(client)
    jupyter.run("kept = 42")
    # The limit counts alice's processes in every test cluster, so no cell could be sure to fill it.
    limit = "prlimit --pid $(pgrep -f '^[^ ]+ -I [^ ]+/payload/[^/]+$') --nproc={}:".format

    rig.on("solo", limit(1), "alice")
    with pytest.raises(requests.ConnectionError):
        jupyter.request("GET", "api")
    rig.on("solo", limit("$(ulimit -Hu)"), "alice")

    assert jupyter.evaluate("kept") == 42
    assert "at its limit on processes" in rig.gpunb("logs", "solo").stdout


def hold_connections(rig, stack, url, count):
    """Opens `count` connections, and returns how many of them Jupyter answers."""
    address = urlsplit(url)
    with rig.network("laptop"):
        streams = [
            stack.enter_context(socket.create_connection(("127.0.0.1", address.port), PATIENCE))
            for _ in range(count)
        ]
    request = f"GET /{address.path.split('/')[1]}/api HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
    answered = 0
    for stream in streams:
        with contextlib.suppress(OSError, http.client.HTTPException):
            stream.sendall(request.encode())
            answered += b" 200 " in stream.recv(1000)
    return answered


@pytest.mark.thorough
@each_ssh
def test_both_ends_raise_their_limit_on_open_files_and_the_work_keeps_its_own(rig, ssh):
    rig.write("alice", ".bashrc", "ulimit -Sn 256\n")
    limit = ["prlimit", f"--nofile=256:{resource.getrlimit(resource.RLIMIT_NOFILE)[1]}"]
    client = rig.start("connect", "solo", "--ssh", ssh, "--json", "--no-browser", env=limit)

    with contextlib.ExitStack() as stack:
        assert hold_connections(rig, stack, client.event("ready")["url"], 300) == 300

    assert rig.gpunb("shell", "solo", "--", "sh", "-c", "ulimit -Sn").stdout == "256\n"


@pytest.mark.thorough
@pytest.mark.parametrize("where", ["on this computer", "on the node"])
def test_past_the_hard_limit_on_open_files_there_is_a_warning_and_it_recovers(rig, where):
    if where == "on the node":
        rig.write("alice", ".bashrc", "ulimit -n 128\n")
    limit = ["prlimit", "--nofile=128:128"] if where == "on this computer" else []
    client = rig.start("connect", "solo", "--json", "--no-browser", env=limit)
    jupyter = rig.jupyter(client)

    with contextlib.ExitStack() as stack:
        assert hold_connections(rig, stack, jupyter.url, 70) == (32 if limit else 48)
        wait_for(lambda: f"128 open files {where}" in str(client), client)

    def answers():
        with contextlib.ExitStack() as stack:
            return hold_connections(rig, stack, jupyter.url, 20) == 20

    wait_for(answers, "room for connections")
    assert [event["event"] for event in client.events()].count("ready") == 1


def shrink(rig, machine, folder):
    """Gives a machine a folder with no room, until the end of the test."""
    rig.on(machine, f"mount -t tmpfs -o size=4k full {folder}; echo >{folder}/filler")
    rig.undo.callback(rig.on, machine, f"umount --lazy {folder}")


@pytest.mark.thorough
def test_a_full_tmp_on_the_node_is_passed_over_and_named_if_nothing_else_will_do(rig):
    shrink(rig, "solo", "/tmp")
    client = rig.connect("solo")
    folder = rig.jupyter(client).evaluate("os.environ['GPUNB_RUNTIME']")
    assert folder.startswith(("/var/tmp/", "/dev/shm/"))
    assert rig.gpunb("stop", "solo").status == 0

    shrink(rig, "solo", "/dev/shm")
    rig.on("solo", "mount --rbind /var/tmp /var/tmp && mount -o remount,bind,ro /var/tmp")
    rig.undo.callback(rig.on, "solo", "umount --lazy /var/tmp")

    said = " ".join(rig.connect("solo").failure().split())
    assert "/tmp: No space left on device; /var/tmp: Read-only file system; /dev/shm: No" in said


@pytest.mark.parametrize(
    "site", [("zrek", "--host", "login"), ("solo",), ("login",)], ids=lambda site: site[0]
)
@pytest.mark.thorough(after=1)
def test_a_job_that_fills_the_disk_of_its_record_still_ends_with_its_own_status(rig, site):
    small = STATE / "small"
    rig.on("login", f"install -d -o alice -m 700 {small}/alice")
    rig.configure(f"[sites.{site[0]}]\nstate_dir = '{small}/alice'\n")
    # What it leaves running takes any room that comes free, to the last.
    fill = f"trap '' TERM; while :; do cat /dev/zero >>{small}/alice/filler; sleep 0.01; done"
    work = f'timeout -s KILL 2 sh -c "{fill}" 2>/dev/null & sleep 1; exit 0'

    done = rig.gpunb("submit", *site, "--wait", "--", "sh", "-c", work)

    assert done.status == 0, str(done)
    (ended,) = small.glob("alice/sessions/*/ended.json")
    assert '"status": 0' in ended.read_text()


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["key.pem", "token"])
def test_a_secret_that_is_cut_before_the_job_starts_is_named(rig, name):
    rig.wrap("sbatch", f'[[ ! -e {name} ]] || truncate -s 20 {name}; exec "$real" "$@"')

    assert f"/{name} is damaged" in "".join(rig.connect("login").failure().split("\n"))


@pytest.mark.thorough
def test_a_key_that_is_cut_later_is_named_and_stop_still_works(rig):
    client = rig.connect("solo")
    key = rig.folder(client.event("ready")["session"]) / "key.pem"
    key.write_text(key.read_text()[:-100])

    done = rig.gpunb("shell", "solo", "--", "true")

    assert (done.status != 0, "key.pem" in done.stderr, "damaged" in done.stderr) == (True,) * 3
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough
@pytest.mark.parametrize("damage", ["truncate -s 0", "truncate -s 5", "echo a b c >", "rm"])
def test_a_plain_servers_job_is_found_and_stopped_when_its_launcher_file_is_damaged(rig, damage):
    assert rig.gpunb("submit", "solo", "--", "sleep", "600").status == 0
    wait_for(lambda: list(rig.home().glob(".gpunb/sessions/*/ready.json")), "the job to start")

    rig.on("solo", f"cd .gpunb/sessions/* && {damage} launcher", "alice")

    assert '"state": "running"' in rig.gpunb("list", "solo", "--json").stdout
    assert "Its job has ended" in rig.gpunb("stop", "solo").stdout
    assert processes_with(rig, "sleep 600") == []


@pytest.mark.thorough
def test_a_frozen_reaper_still_clears_up_when_the_supervisor_is_killed(rig):
    assert rig.gpunb("submit", "solo", "--", "sleep", "600").status == 0
    wait_for(lambda: rig.running("sleep 600"), "the work")
    supervisor = "$(pgrep -u alice -f '^[^ ]+ -I [^ ]+/payload/[^/]+$')"
    reaper = "$(pgrep -u alice -f 'reaper.p[y] --patient')"

    rig.on("solo", f"kill -STOP {supervisor} {reaper}; kill -KILL {supervisor}")

    wait_for(lambda: not processes_with(rig, "sleep 600", "reaper.py"), "the work to end")
    assert "Its machine may have restarted" in rig.gpunb("list", "solo").stdout


@pytest.mark.thorough
def test_submit_waits_out_a_login_node_that_cannot_start_a_process(rig):
    refuse = "[ ! -e ~/full ] || { echo 'bash: fork: Resource temporarily unavailable' >&2; exit; }"
    rig.write("alice", ".bashrc", f"{refuse}\n")
    work = "echo begun; until [ -e go ]; do sleep 0.1; done; exit 3"
    client = rig.start("submit", "solo", "--wait", "--", "sh", "-c", work)
    wait_for(lambda: "begun\n" in client.stdout, client)

    rig.write("alice", "full", "")
    wait_for(lambda: "cannot start a process. Still trying" in client.stderr, client)
    assert "at your limit there (ulimit -u)" in rig.gpunb("list", "solo").stderr
    (rig.home() / "full").unlink()
    rig.write("alice", "go", "")

    assert client.finish().status == 3


@pytest.mark.thorough
def test_a_start_record_that_is_damaged_costs_only_the_nodes_name(rig):
    session = rig.connect("solo").event("ready")["session"]
    (rig.folder(session) / "started.json").write_text("[]")

    client = rig.start("attach", "solo", "--no-browser")

    wait_for(lambda: "Ready on its node." in client.stdout + client.stderr, client)
