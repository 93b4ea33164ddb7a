"""The sidebar in jobs on the test cluster, mostly in a Jupyter that has no gpunb installed."""

import contextlib
import re
import time

import pytest
from playwright.sync_api import expect

from tests.cluster.jupyter import Jupyter
from tests.cluster.rig import SOFTWARE
from tests.driver.simulator import uuid
from tests.sidebar.tab import Tab
from tests.waiting import wait_for

WORKLOAD = f"import sys; sys.path.append('{SOFTWARE}/driver'); import workload"


def assert_counts_down_to(tab, end):
    """Waits for the countdown to agree with `end`. A page may be two ticks behind, or more."""

    def error():
        parts = tab.fact("Time left").inner_text().split(":")
        shown = sum(int(part) * 60**place for place, part in enumerate(reversed(parts)))
        return abs(time.time() + shown - end)

    wait_for(lambda: error() < 2, lambda: f"the countdown, which is {error():.1f} s out")


def slurms_end(rig, job):
    return int(rig.on("login", f"SLURM_TIME_FORMAT=%s squeue -h -j {job} -o %e"))


def grid_engines_start(rig, job):
    return int(re.search(r"<JAT_start_time>(\d+)", rig.on("login", f"qstat -xml -j {job}"))[1])


@pytest.mark.parametrize(
    "module",
    ["jupyterlab", pytest.param("jupyterlab-oldest", marks=pytest.mark.variant("no-cgroups"))],
)
def test_on_slurm_it_shows_the_jobs_gpus_their_notebook_and_the_countdown_and_releases(
    rig, browser, module
):
    bobs = rig.on("login", "sbatch --parsable -G A100:1 --wrap 'sleep 3600'", "bob")
    rig.undo.callback(rig.on, "login", f"scancel {bobs}")
    wait_for(lambda: rig.on("login", f"squeue -h -j {bobs} -t running"), "bob's job")
    request = ("-G", "A100:2", "-t", "2h", "-c", "4", "--mem", "8G", "-m", module)
    client = rig.connect("grete", "--host", "login", *request)
    jupyter, job = rig.jupyter(client), client.event("ready")["job_id"]
    jupyter.notebook("train.ipynb")
    tab = Tab(browser, jupyter, "lab/tree/train.ipynb").show()

    # A cgroup hides bob's card, and nvidia-smi then counts as CUDA does.
    first = 0 if rig.has_cgroups else 1
    expect(tab.cards.locator("header")).to_have_text(
        [f"cuda:{n}GPU {n + first} in nvidia-smiSimulated A100-SXM4-80GB" for n in (0, 1)]
    )
    assert [gpu["uuid"] for gpu in jupyter.status()["gpus"]] == [uuid(1), uuid(2)]
    tab.type_in_cell(f"{WORKLOAD}; workload.hold(3072, device=1)")
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.holders).to_have_text(["train.ipynb3 GiBcuda:1 (0% busy)"])
    expect(tab.fact("Memory")).to_have_text(["0 MiB / 80 GiB", "3 / 80 GiB"])
    for label, text in {"Site": "grete", "Node": "besso", "Job ID": job}.items():
        expect(tab.fact(label)).to_have_text(text)
    expect(tab.fact("CPU")).to_have_text(re.compile(r"\d\.\d / 4 cores"))
    expect(tab.fact("RAM")).to_have_text(re.compile(r"\d+ MiB / 8 GiB"))
    assert_counts_down_to(tab, slurms_end(rig, job))
    tab.command("GPU Settings")
    settings = tab.page.locator(".jp-SettingsPanel")
    expect(settings.get_by_text("Minutes left", exact=True)).to_have_count(2)
    assert not re.search(r"warnAtMinutes|\[object", settings.inner_text())

    tab.release()

    assert client.event("ended")["reason"] == "stopped"
    assert client.finish().status == 0
    assert rig.jobs() == []
    assert "workload.hold" in (rig.home() / "train.ipynb").read_text()


@pytest.mark.thorough
def test_on_grid_engine_it_shows_others_on_the_card_and_the_countdown_and_releases(rig, browser):
    client = rig.connect("zrek", "--host", "login", "-t", "1h", "-m", "jupyterlab")
    jupyter, job = rig.jupyter(client), client.event("ready")["job_id"]
    for size in (1024, 512):
        program = f"{WORKLOAD}; workload.hold({size}); import time; time.sleep(600)  # secret"
        rig.on("besso", f'. /etc/profile; setsid -f python3 -c "{program}" &>/dev/null', "bob")
    rig.undo.callback(rig.kill, "# secret")
    tab = Tab(browser, jupyter).show()

    expect(tab.holders).to_have_text(["Other people1.5 GiBcuda:0 (0% busy)"])
    expect(tab.cards).to_contain_text("Shared with others")
    assert jupyter.status()["gpus"][0]["holders"] == [
        {"kind": "others", "memory": 1536 << 20, "utilization": 0}
    ]
    assert_counts_down_to(tab, grid_engines_start(rig, job) + 3600 - 30)

    tab.release()

    assert client.finish().status == 0
    assert rig.jobs() == []


@pytest.mark.parametrize("software", ["jupyter", "jupyter40"])
@pytest.mark.thorough(after=1)
def test_notebook_7_shows_the_countdown_leads_to_the_panel_and_confirms_a_release(
    rig, browser, software
):
    (rig.home() / "only").mkdir()
    (rig.home() / "only/jupyter-notebook").symlink_to(SOFTWARE / software / "bin/jupyter-notebook")
    client = rig.connect(
        "grete", "--host", "login", "--mig", "-m", "", "--pre", "PATH=~/only:$PATH"
    )
    jupyter = rig.jupyter(client)
    jupyter.run(f"{WORKLOAD}; workload.hold(512)", kernel=jupyter.notebook("small.ipynb"))

    tree, tab = Tab(browser, jupyter, "tree"), Tab(browser, jupyter, "notebooks/small.ipynb")

    for page in (tree, tab):
        page.page.bring_to_front()
        expect(page.status_item).to_have_text(re.compile(r"GPU \| 512 MiB .* \| [\d:]+ left"))
        page.status_item.click()
        expect(page.fact("MIG profile")).to_have_text("1g.10gb")
        expect(page.holders).to_have_text(["small.ipynb512 MiBcuda:0"])
    tab.release()
    for page in (tab, tree):
        expect(page.banner).to_contain_text("The GPUs were released")
        expect(page.status_item).to_have_text("Job ended")
    assert client.finish().status == 0


@pytest.mark.thorough
def test_the_users_own_extensions_stay_and_nothing_is_installed(rig):
    hello = """
from tornado.web import RequestHandler
class Hello(RequestHandler):
    def get(self): self.write("hello")
def _jupyter_server_extension_points(): return [{"module": "mine"}]
def _load_jupyter_server_extension(app):
    app.web_app.add_handlers(".*", [(app.base_url + "hello", Hello)])
"""
    bundle = '{"name": "mine", "version": "1.0.0", "jupyterlab": {"_build": {"load": "a.js"}}}'
    own_list = 'c.ServerApp.jpserver_extensions = {"mine": True}\n'
    rig.write("alice", "own/mine.py", hello)
    rig.write("alice", "own/labextensions/mine/package.json", bundle)
    rig.write("alice", ".jupyter/jupyter_server_config.py", own_list)
    rig.write("alice", ".profile", "export PYTHONPATH=~/own JUPYTER_PATH=~/own\n")

    jupyter = rig.jupyter(rig.connect("solo", "--devices", "2,0"))

    assert [gpu["uuid"] for gpu in jupyter.status()["gpus"]] == [uuid(2), uuid(0)]
    assert jupyter.request("GET", "hello").text == "hello"
    names = re.findall(r'"name": "([\w-]+)"', jupyter.request("GET", "lab").text)
    assert {"mine", "jupyterlab-gpu", "jupyterlab_pygments"} <= set(names)
    ours = [*rig.home().rglob("jupyterlab?gpu*"), *(SOFTWARE / "jupyter").rglob("jupyterlab?gpu*")]
    assert [path for path in ours if ".gpunb" not in path.parts] == []


@pytest.mark.parametrize(
    ("site", "problem"), [("grete", "did not ask for a GPU"), ("zrek", "hides every GPU")]
)
@pytest.mark.thorough
def test_a_job_with_no_gpu_shows_none_of_the_nodes(rig, site, problem):
    status = rig.jupyter(
        rig.connect(site, "--host", "login", "-G", "0", "-m", "jupyterlab")
    ).status()

    assert status["gpus"] == []
    assert problem in status["problem"]


@pytest.mark.parametrize(
    "submit",
    ["sbatch --parsable -G A100:1 -t 60", "qsub -terse -S /bin/bash -l k40,h_rt=3600"],
    ids=["slurm", "gridengine"],
)
@pytest.mark.thorough(after=1)
def test_a_plain_install_in_a_portals_job_finds_and_releases_it(rig, submit):
    options = "--ip=0.0.0.0 --port=8888 --IdentityProvider.token=abc --ServerApp.base_url=/node/x/"
    script = f"#!/bin/bash\n. /etc/profile\n{SOFTWARE}/gpunb/bin/jupyter-lab {options} &>lab.log\n"
    rig.write("alice", "portal.sh", script)
    job = rig.on("login", f"{submit} portal.sh", "alice")
    wait_for(lambda: rig.on("besso", "ss -Hltn sport = 8888"), "Jupyter")
    jupyter = Jupyter("http://10.78.0.11:8888/node/x/lab?token=abc", lambda: rig.network("login"))
    jupyter.run("print('busy', flush=True); import time; time.sleep(600)", until="busy\n")

    status = wait_for(lambda: (now := jupyter.status())["job"]["time_left"] and now, "the limit")

    end = slurms_end(rig, job) if "sbatch" in submit else grid_engines_start(rig, job) + 3600
    assert (status["job"]["id"], status["job"]["session"], len(status["gpus"])) == (job, None, 1)
    assert end - time.time() <= status["job"]["time_left"] + 1 < 3602
    if "qsub" in submit:
        rig.on("login", "qconf -ds besso")
        rig.undo.callback(rig.on, "login", "qconf -as besso || true")
        refused = jupyter.request("POST", "jupyterlab-gpu/v1/release")
        assert f"On the login node, run: qdel {job}" in refused.json()["message"]
        assert len(jupyter.request("GET", "api/kernels").json()) == 1
        rig.on("login", "qconf -as besso")
    with contextlib.suppress(OSError):  # the scheduler may kill it before it has answered
        assert jupyter.request("POST", "jupyterlab-gpu/v1/release").status_code == 202
    wait_for(lambda: not rig.on("login", "squeue -h; qstat -u alice"), "the job to end")


@pytest.mark.thorough
def test_releasing_a_local_session_inside_a_job_ends_that_job(rig):
    connect = f"{SOFTWARE}/gpunb/bin/gpunb connect local --json --no-browser >events; sleep 600"
    rig.on("login", f"sbatch -G A100:1 --wrap '{connect}'", "alice")
    rig.wait_for_file(rig.home() / "events", lambda text: "token=" in text)
    url = re.search(r"http://[^\"]+", (rig.home() / "events").read_text())[0]

    with contextlib.suppress(OSError):
        Jupyter(url, lambda: rig.network("besso")).request("POST", "jupyterlab-gpu/v1/release")

    wait_for(lambda: not rig.on("login", "squeue -h"), "the job to end")


@pytest.mark.thorough
def test_a_local_session_ends_even_if_the_job_around_it_cannot_be_cancelled(rig):
    rig.write("alice", "bin/scancel", "#!/bin/sh\necho Access denied; exit 1\n", 0o755)
    connect = f"PATH=~/bin:$PATH {SOFTWARE}/gpunb/bin/gpunb connect local --json --no-browser"
    rig.on("login", f"sbatch -G A100:1 --wrap '{connect} >events'", "alice")
    rig.wait_for_file(rig.home() / "events", lambda text: "token=" in text)
    url = re.search(r"http://[^\"]+", (rig.home() / "events").read_text())[0]

    refused = Jupyter(url, lambda: rig.network("besso")).request(
        "POST", "jupyterlab-gpu/v1/release"
    )

    assert refused.status_code == 500
    assert refused.json()["message"].endswith("Access denied The session has been stopped.")
    rig.wait_for_file(rig.home() / "events", lambda text: '"reason": "stopped"' in text)
    wait_for(lambda: not rig.on("login", "squeue -h"), "the job to end")
