"""Options against the user's Jupyter configuration; the user's own kernels and extensions."""

from urllib.parse import urljoin

import nbformat
import pytest

from tests.cluster.rig import SOFTWARE

ELSEWHERE = """
c.{0}.notebook_dir = "/home/alice/other"
c.{0}.root_dir = "/only/on/the/login/node"
c.{0}.preferred_dir = "/home/alice/other"
c.ContentsManager.root_dir = c.FileContentsManager.root_dir = "/home/alice/other"
c.FileContentsManager.preferred_dir = "missing"
c.MappingKernelManager.root_dir = "/home/alice/other"
c.MappingKernelManager.default_kernel_name = "other"
c.IOLoopKernelManager.transport = c.AsyncIOLoopKernelManager.transport = "tcp"
c.ContentsManager.untitled_file = "scribble"
"""


@pytest.mark.parametrize(
    ("venv", "files"),
    [
        ("jupyter", {"server": "ServerApp", "lab": "LabApp", "notebook": "NotebookApp"}),
        ("jupyter40", {"lab": "ServerApp"}),
        ("python36", {"notebook": "NotebookApp"}),
    ],
    ids=["every-file", "lab-4.0", "classic"],
)
@pytest.mark.thorough(after=1)
def test_dir_and_a_venv_in_it_beat_the_users_configuration(rig, venv, files):
    for name, section in files.items():
        rig.write("alice", f".jupyter/jupyter_{name}_config.py", ELSEWHERE.format(section))
    rig.add_kernel("other", ["/gone/python"])
    rig.on("login", f"mkdir other proj; ln -s {SOFTWARE / venv} proj/.venv", "alice")

    jupyter = rig.jupyter(rig.connect("solo", "--dir", "proj", "--venv", ".venv"))

    assert jupyter.request("POST", "api/contents", json={"type": "file"}).ok
    assert (rig.home() / "proj/scribble").exists()
    facts = "os.getcwd(), os.environ['VIRTUAL_ENV'], get_ipython().kernel.parent.transport"
    assert jupyter.evaluate(f"({facts})") == ("/home/alice/proj", "/home/alice/proj/.venv", "ipc")


@pytest.mark.thorough
def test_with_no_dir_the_users_own_root_stands(rig):
    rig.write("alice", "other/here.txt", "")
    rig.write("alice", ".jupyter/jupyter_server_config.py", "c.ServerApp.root_dir = 'other'\n")

    assert rig.jupyter(rig.connect("solo")).request("GET", "api/contents/here.txt").ok


@pytest.mark.parametrize("ipc", ["true", "false"])
@pytest.mark.thorough
def test_a_kernel_that_starts_its_own_container_answers(rig, ipc):
    rig.container(SOFTWARE / "jupyter")
    rig.on("solo", "install -d -o alice /run/local")
    rig.undo.callback(rig.on, "solo", "rm -rf /run/local")
    rig.write("alice", ".bashrc", "export TMPDIR=/run/local\n")
    rig.write("alice", ".profile", ". ~/.bashrc\n")
    rig.configure(f"[sites.solo]\nkernel_ipc = {ipc}\n")
    start = ("apptainer", "exec", "--bind", f"/usr,{SOFTWARE}")
    flags = {"plain": (), "contain": ("--contain",), "containall": ("--containall",)}
    for name, own in flags.items():
        rig.add_kernel(name, [*start, *own, "/home/alice/image", "python"])
    jupyter = rig.jupyter(rig.connect("solo", "-m", "apptainer"))
    report = """import os
app = get_ipython().kernel.parent
folder = os.path.dirname(app.connection_file)
print(os.path.exists('/mark'), app.transport, folder[:16], oct(os.stat(folder).st_mode)[-3:])
print('gpuinfo' in get_ipython().magics_manager.magics['line'])"""

    for name in flags:
        kernel = jupyter.request("POST", "api/kernels", json={"name": name}).json()["id"]
        *facts, has_magics = jupyter.run(report, kernel=kernel).split()
        assert facts == ["True", "ipc" if ipc == "true" else "tcp", "/run/local/gpunb", "700"]
        assert has_magics == str(name != "containall")
    # A job that a cell submits would fail to mount this node's folder.
    kernel = jupyter.request("POST", "api/kernels").json()["id"]
    assert jupyter.run("!echo [$APPTAINER_MOUNT$SINGULARITY_MOUNT]", kernel=kernel).strip() == "[]"


@pytest.mark.thorough
def test_a_submitted_notebook_runs_in_a_kernel_that_starts_its_own_container(rig):
    rig.container(SOFTWARE / "jupyter")
    start = ("apptainer", "exec", "--contain", "--bind", f"/usr,{SOFTWARE}")
    rig.add_kernel("boxed", [*start, "/home/alice/image", "python"])
    cell = nbformat.v4.new_code_cell("import os; print('inside', os.path.exists('/mark'))")
    metadata = {"kernelspec": {"name": "boxed", "display_name": "boxed"}}
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata=metadata)
    rig.write("alice", "study.ipynb", nbformat.writes(notebook))

    done = rig.gpunb("submit", "solo", "-m", "apptainer", "--wait", "--", "study.ipynb")

    assert done.status == 0
    assert "inside True" in done.stdout


@pytest.mark.thorough
def test_links_to_a_proxied_port_open_and_still_need_the_login(rig, server_proxy):
    rig.write("alice", "status", "dashboard")
    jupyter = rig.jupyter(rig.connect("solo", "--venv", server_proxy))
    jupyter.run(
        "import http.server as h, threading\n"
        "server = h.HTTPServer(('127.0.0.1', 8787), h.SimpleHTTPRequestHandler)\n"
        "threading.Thread(target=server.serve_forever, daemon=True).start()"
    )
    cookies = jupyter.request("GET", f"lab?token={jupyter.token}", headers={}).cookies
    base, jupyter.base = jupyter.base, urljoin(jupyter.base, "/")

    opened = jupyter.request("GET", "proxy/8787/status?a=b%20c", headers={}, cookies=cookies)
    stranger = jupyter.request("GET", "proxy/8787/status", headers={})

    assert (opened.text, opened.url) == ("dashboard", f"{base}proxy/8787/status?a=b%20c")
    assert stranger.url.startswith(f"{base}login") or stranger.status_code == 403
