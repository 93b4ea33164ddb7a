"""A project goes from one user to another, and a centre's site to its users."""

import json

import pytest

CODE = "import humanize\ndef size():\n    return humanize.intcomma(1234567)\n"
COMMIT = "git init -q && git add . && git -c user.name=A -c user.email=a@example.org commit -qm One"
CENTRE = """\
[sites.centre]
host = "elsewhere"
warning = "Mind the quota."
idle_timeout = "1h"
profile = "slice"
[sites.centre.profiles.slice]
gpus = "1g.10gb:1"
"""


def inside(rig, folder, *arguments):
    done = rig.start(*arguments, env=["-C", f"/home/dev/{folder}"]).finish()
    assert done.status == 0, done
    return done


@pytest.mark.long
@pytest.mark.timeout(400)
def test_a_second_user_clones_a_project_approves_it_and_connects(rig):
    rig.write("dev", "vision/model.py", CODE)
    rig.write("dev", "vision/requirements.txt", "humanize\n")
    inside(rig, "vision", "init", "alice@login", "--name", "lab", "--project", "--yes")
    assert "alice" not in (rig.home("dev") / "vision/gpunb.toml").read_text()
    rig.on("laptop", f"cd vision && {COMMIT} && git clone -q . ../clone", "dev")
    # The laptop becomes bob's: nothing of gpunb's is left on it, and ssh logs in as him.
    rig.on("laptop", "rm -rf vision .config .local; sed -i s/alice/bob/ .ssh/config", "dev")
    rig.use_local_wheels("bob")
    terminal = rig.terminal()

    terminal.sendline("cd clone; gpunb connect")
    terminal.answer(r'(?s)\| requirements = "requirements.txt".*Use it\? \[y/N\]', "y")
    terminal.expect(r"Submitted|Error", timeout=300)  # the environment is built meanwhile
    jupyter = rig.jupyter_at(terminal.url())

    seen = jupyter.evaluate("[model.size(), model.__file__]", after="import model")
    assert seen == ["1,234,567", "/home/bob/clone/model.py"]
    assert terminal.count(r"\[y/N\]") == 1
    # From a folder in which nothing defines the site.
    assert rig.gpunb("stop", "lab").status == 0
    assert (terminal.exit_status(), rig.jobs()) == (0, [])


@pytest.mark.thorough
def test_a_projects_session_is_held_renewed_and_stopped_from_elsewhere(rig):
    rig.configure('[sites.lab]\nhost = "nowhere"\n')
    text = 'site = "lab"\nhost = "login"\nstate_dir = "~/state"\n[sites.lab.profiles.two]\ngpus = 2'
    rig.write("dev", "vision/gpunb.toml", text)
    inside(rig, "vision", "trust")
    inside(rig, "vision", "connect", "--name", "exp", "--background", "--no-browser")

    assert rig.gpunb("detach", "exp").status == 0
    assert rig.gpunb("open", "exp", "--no-browser").status == 0
    assert rig.gpunb("renew", "exp", "--two").status == 0
    assert "Could not log in to nowhere" in rig.connect("lab").failure()
    rig.write("dev", "vision/gpunb.toml", "\nnot toml")
    [listed] = json.loads(inside(rig, "vision", "list", "--json").stdout)
    assert (listed["attached"], bool(listed["next_job_id"])) == ("background", True)
    assert inside(rig, "vision", "shell", "exp", "--", "pwd").stdout == "/home/alice/vision\n"
    assert rig.gpunb("stop", "lab").status == 0
    assert rig.jobs() == []
    assert "cd /home/dev/vision && gpunb connect lab" in str(rig.gpunb("attach", "exp"))


@pytest.mark.thorough
def test_init_offers_the_login_nodes_site(rig):
    def publish(text):
        (rig.filesystem("login") / "run/etc/gpunb/site.toml").write_text(text)

    rig.on("login", "mkdir -p /run/etc/gpunb; mount -t overlay -o lowerdir=/run/etc:/etc site /etc")
    rig.undo.callback(rig.on, "login", "umount --lazy /etc; rm -r /run/etc")
    publish(f"{CENTRE}editor = 'x'\n")
    refused = rig.gpunb("init", "login", "--name", "first", "--yes")
    assert (refused.status, "editor cannot be set in this file" in refused.stderr) == (0, True)
    publish(CENTRE)
    assert "not used without a terminal" in rig.gpunb("init", "login", "--name", "second").stderr
    terminal = rig.terminal()

    terminal.sendline("gpunb init alice@login")
    terminal.answer(r'(?s)\| warning = "Mind the quota.".*Use it\? \[Y/n\]', "")
    terminal.expect("Next: gpunb connect centre")
    assert terminal.exit_status() == 0

    client = rig.connect("centre")
    ready = client.event("ready")
    assert (ready["gpus"], ready["idle_timeout"]) == ("1g.10gb:1", 3600)
    assert "Mind the quota." in client.stderr
    assert rig.gpunb("stop", "centre").status == 0


@pytest.mark.thorough
def test_init_writes_the_host_behind_an_alias_which_its_user_goes_on_using(rig):
    alias = "Host box\n    HostName solo\n    User alice\n    ProxyJump login\n"
    rig.write("dev", ".ssh/config", alias)
    rig.write("dev", "vision/a.txt", "")

    done = inside(rig, "vision", "init", "box", "--project", "--yes")

    assert 'host = "solo"' in (rig.home("dev") / "vision/gpunb.toml").read_text()
    assert "You reach solo through another host" in done.stderr
    assert "Sent 2 files" in str(inside(rig, "vision", "push"))
    assert (rig.home() / "vision/a.txt").exists()
