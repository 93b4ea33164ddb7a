"""Each kind of site reaches Jupyter. The rig fixture checks that each leaves nothing behind."""

import json
import signal

import pytest

from tests.cluster.rig import SOFTWARE

JUPYTERLAB = ("--module", "jupyterlab")  # in place of zrek's own, which has the classic notebook


@pytest.mark.parametrize(
    ("arguments", "launcher", "node", "devices"),
    [
        (("zrek", "--k40", *JUPYTERLAB), "qrsh", "besso", "0"),
        (("zrek", "--k20duo", "--launch", "qsub", *JUPYTERLAB), "qsub", "kaiju1", "0,1"),
        (("grete", "-G", "A100:2"), "sbatch", "besso", "0,1"),
        (("grete", "--mig"), "srun", "kaiju1", "0"),
        (("cwru", "--k40"), "sbatch", "besso", "0"),
    ],
    ids=["zrek", "zrek-qsub", "grete", "grete-mig", "cwru"],
)
@pytest.mark.thorough(after=3)
@pytest.mark.each_slurm
def test_a_preset_reaches_jupyterlab_on_its_gpus(rig, arguments, launcher, node, devices):
    rig.wrap(launcher, 'touch ~/launched; exec "$real" "$@"')
    client = rig.connect(*arguments, "--host", "login")
    jupyter = rig.jupyter(client)

    ready = client.event("ready")
    assert (ready["node"], ready["cuda_visible_devices"]) == (node, devices)
    assert (ready["route"], ready["local_port"], ready["jupyter_port"]) == ("direct", 7777, 7777)
    assert ready["url"].startswith(f"http://127.0.0.1:7777/{ready['session']}/lab?token=")
    assert client.event("submitted")["job_id"] == ready["job_id"]
    assert "<title>JupyterLab</title>" in jupyter.request("GET", "lab").text
    assert jupyter.where() == (node, devices)
    assert (rig.home() / "launched").exists()

    client.signal(signal.SIGINT)
    assert client.finish().status == 0
    assert client.events()[-1]["reason"] == "stopped"
    assert rig.jobs() == []


def test_zreks_own_module_has_python_3_6_and_notebook_5_5(rig):
    client = rig.connect("zrek", "--k40", "--host", "login")
    jupyter = rig.jupyter(client)

    assert jupyter.request("GET", "api").json() == {"version": "5.5.0"}
    login = jupyter.request("GET", f"tree?token={jupyter.token}", headers={})
    assert f"gpunb-{client.event('ready')['session']}" in login.cookies
    assert "/tree?token=" in jupyter.url
    assert jupyter.evaluate("sys.version_info[:2]") == (3, 6)
    assert client.stderr.count("No GPU sidebar: it needs JupyterLab 4") == 1
    assert jupyter.where() == ("besso", "0")


@pytest.mark.thorough
def test_a_plain_server_behind_a_jump_host_uses_the_named_devices(rig):
    client = rig.connect("solo", "--devices", "0,2")

    assert rig.jupyter(client).where() == ("solo", "0,2")
    assert rig.on("solo", "ss -Hltn 'sport != 22 and not src 127.0.0.1'") == ""


def test_local_runs_on_this_computer_in_the_current_folder(rig):
    client = rig.connect("local")
    jupyter = rig.jupyter(client)

    assert client.event("ready")["local_port"] == 7777
    assert "<title>JupyterLab</title>" in jupyter.request("GET", "lab").text
    assert jupyter.where() == ("laptop", None)
    assert jupyter.evaluate("(os.getcwd(), sys.prefix)") == ("/home/dev", str(SOFTWARE / "gpunb"))


@pytest.mark.each_slurm
def test_an_unknown_destination_gets_slurm_first_and_one_gpu_with_one_login(rig):
    logins = rig.watch_logins()
    client = rig.connect("alice@login")

    assert client.event("ready")["cuda_visible_devices"] == "0"
    assert rig.on("login", "squeue -h -o %b") in ("gres:gpu:1", "gres/gpu:1")  # by version
    client.signal(signal.SIGINT)
    client.finish()
    assert logins() == 1


def test_grid_engine_is_detected_where_there_is_no_slurm(rig):
    rig.on("login", "mv /run/schedulers/bin/sbatch /run/schedulers")
    rig.undo.callback(rig.on, "login", "mv /run/schedulers/sbatch /run/schedulers/bin")

    plan = json.loads(rig.gpunb("connect", "login", "-G", "k20", "--dry-run", "--json").stdout)
    unsure = rig.connect("login").finish()

    assert plan["command"][0] == "qrsh"
    assert unsure.status == 2
    assert "k20, k20duo, k20duo_p2p, k40" in unsure.stderr
    assert "--gres" in unsure.stderr


@pytest.mark.thorough
def test_an_ssh_alias_with_a_presets_name_supplies_its_host(rig):
    # With a user's usual extras, which must not get in the way.
    extras = "RequestTTY force\nRemoteCommand tmux\nLocalForward 7777 localhost:8888\n"
    rig.write("dev", ".ssh/config", f"Host grete\nHostName login\nUser alice\n{extras}")

    ready = rig.connect("grete", "--a100-80gb").event("ready")

    assert (ready["node"], ready["local_port"]) == ("besso", 7777)


@pytest.mark.thorough
def test_qrsh_waits_on_a_queue_that_is_only_interactive(rig):
    rig.on("login", "qconf -rattr queue qtype INTERACTIVE gpu.q; qmod -d gpu.q")
    rig.undo.callback(rig.on, "login", "qconf -rattr queue qtype 'BATCH INTERACTIVE' gpu.q")
    rig.undo.callback(rig.on, "login", "qmod -e gpu.q")
    # The queue opens only once a first attempt has been turned away.
    rig.wrap("qrsh", '"$real" "$@"; status=$?; [[ $2 == y ]] && touch ~/refused; exit $status')
    client = rig.connect("zrek", "--k40", "--host", "login")

    rig.wait_for_file(rig.home() / "refused")
    rig.on("login", "qmod -e gpu.q")

    assert client.event("ready")["node"] == "besso"


def test_a_scheduler_that_is_not_there_is_an_error(rig):
    assert (
        "Slurm's commands were not found on solo"
        in rig.connect("grete", "--host", "solo").failure()
    )


@pytest.mark.thorough
def test_local_serves_jupyterlab_with_the_active_environment_as_its_kernel(rig):
    active = f"PATH={SOFTWARE}/python36/bin:/home/dev/bin:/usr/bin"
    jupyter = rig.jupyter(rig.start("connect", "local", "--json", "--no-browser", env=[active]))

    assert "/lab?" in jupyter.url
    assert jupyter.evaluate("sys.prefix") == str(SOFTWARE / "python36")


def test_a_misspelt_site_is_answered_with_the_right_name(rig):
    client = rig.gpunb("connect", "zerk")

    assert client.status == 1
    assert client.stderr.endswith("Did you mean the site 'zrek'?\n")
