"""People's shells, start-up files and Jupyter settings, and sites' wrappers and sshd rules."""

import pytest


def test_the_cluster_has_schedulers_and_modules_only_in_a_login_shell(rig):
    """So every other flow also checks that gpunb finds them there."""
    look = "ssh login '{} -c \"type -t sbatch qrsh module\"' || true"

    assert rig.control("laptop", "sh", "-c", look.format("bash")) == ""
    assert rig.control("laptop", "sh", "-c", look.format("bash -l")) == "file\nfile\nfunction\n"


@pytest.mark.parametrize(
    ("user", "startup", "site"),
    [
        ("bob", ".cshrc", "zrek"),
        ("carol", ".zshenv", "grete"),
        ("dave", ".config/fish/config.fish", "grete"),
    ],
    ids=["tcsh", "zsh", "fish"],
)
@pytest.mark.thorough(after=1)
def test_any_login_shell_will_do_however_it_chatters(rig, user, startup, site):
    rig.write(user, startup, "echo Welcome 123\n")

    jupyter = rig.jupyter(rig.connect(site, "--host", "login", "--user", user))

    assert jupyter.evaluate("os.getcwd()") == f"/home/{user}"


@pytest.mark.parametrize("site", ["grete", "zrek"])
@pytest.mark.thorough(after=1)
def test_start_up_files_and_wrappers_may_print(rig, site):
    rig.write("alice", ".bashrc", "printf 'Quota: 17\\n<b>no newline'; echo \\\\377 >&2\n")
    rig.write("alice", ".profile", "echo 999; read -r answer\n")
    for command in ("sbatch", "squeue", "scancel", "qrsh", "qstat", "qdel"):
        rig.wrap(
            command, 'echo 4242; echo "Note: <be nice>" >&2; "$real" "$@"; s=$?; echo 7; exit $s'
        )

    ready = rig.connect(site, "--host", "login").event("ready")

    assert ready["job_id"] in rig.on("login", "squeue -h -o %i; qstat -u alice").split()
    assert " running " in rig.gpunb("list").stdout


@pytest.mark.thorough
def test_the_login_nodes_temporary_folders_need_not_exist_on_the_node(rig):
    rig.on("login", "install -d -o alice /run/user/2001 /run/scratch")
    only_here = "export XDG_RUNTIME_DIR=/run/user/2001 TMPDIR=/run/scratch TMP=/run/scratch\n"
    rig.write("alice", ".profile", only_here)

    jupyter = rig.jupyter(rig.connect("login"))

    names = (
        "[n for n in ('XDG_RUNTIME_DIR', 'TMPDIR', 'TMP') if not os.path.isdir(os.getenv(n, '/'))]"
    )
    assert jupyter.evaluate(names) == []


@pytest.mark.thorough
def test_shell_options_and_variables_that_conflict_with_ours(rig):
    conflicts = """
        export CUDA_VISIBLE_DEVICES=3 JUPYTER_TOKEN=mine JUPYTER_PORT=9999 JUPYTER_RUNTIME_DIR=~/rt
        export http_proxy=http://127.0.0.1:9 SQUEUE_PARTITION=scavenge SQUEUE_FORMAT=%u
        export SBATCH_WAIT=1 SLURM_TIME_FORMAT=relative CDPATH=/usr MINE=kept
        cd() { builtin cd "$@" && echo moved; }; alias rm='rm -i'; shopt -s expand_aliases failglob
        umask 002; set -eu -o noclobber -o pipefail; export SHELLOPTS
    """
    rig.write("alice", ".bashrc", conflicts)
    rig.write("alice", ".profile", ". ~/.bashrc\nexec zsh\n")

    jupyter = rig.jupyter(rig.connect("grete", "--host", "login"))

    assert jupyter.where() == ("besso", "0")
    assert jupyter.evaluate("(os.environ['MINE'], os.umask(0))") == ("kept", 0o002)
    assert " running " in rig.gpunb("list").stdout


CONFLICTS = """
c.{0}.ip = "0.0.0.0"
c.{0}.port = 9999
c.{0}.base_url = "/mine/"
c.{0}.token = ""
c.{0}.certfile = "/home/alice/.profile"
c.{0}.open_browser = True
c.KernelManager.ip = "0.0.0.0"
c.ContentsManager.untitled_file = "scribble"
"""


@pytest.mark.parametrize(
    ("site", "files"),
    [
        ("grete", {"server": "ServerApp", "lab": "LabApp", "notebook": "NotebookApp"}),
        ("grete", {"lab": "ServerApp"}),
        ("zrek", {"notebook": "NotebookApp"}),
    ],
    ids=["every-file", "lab-file", "classic"],
)
@pytest.mark.thorough(after=1)
def test_our_jupyter_settings_win_and_the_users_others_apply(rig, site, files):
    for name, section in files.items():
        settings = CONFLICTS.format(section) + 'c.IdentityProvider.token = "mine"\n'
        rig.write("alice", f".jupyter/jupyter_{name}_config.py", settings)

    jupyter = rig.jupyter(rig.connect(site, "--host", "login"))

    assert (
        jupyter.request("POST", "api/contents", json={"type": "file"}).json()["name"] == "scribble"
    )
    assert jupyter.request("GET", "api/kernels", headers={}).status_code == 403
    assert rig.on("besso", "ss -Hltn sport = 7777").split()[3] == "127.0.0.1:7777"
    assert jupyter.where() == ("besso", "0")


@pytest.mark.thorough
def test_forwarding_that_is_open_only_to_the_nodes_needs_the_check_turned_off(rig):
    keys = rig.home() / ".ssh/authorized_keys"
    keys.write_text(f'permitopen="besso:*" {keys.read_text()}')

    assert "check_forwarding = false" in rig.connect("grete", "--host", "login").failure()
    rig.configure("[sites.grete]\ncheck_forwarding = false\n")
    assert rig.connect("grete", "--host", "login").event("ready")["node"] == "besso"
