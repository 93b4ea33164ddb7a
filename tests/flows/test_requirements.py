"""A project's environment is built before its job, once for each version of its requirements."""

import hashlib
import json
import os
import signal
import time
import zipfile

import pytest

from tests.cluster.rig import SOFTWARE, STATE
from tests.waiting import wait_for

PYPROJECT = """\
[project]
name = "lab"
version = "1.2"
dependencies = ["humanize"]
scripts.greet = "lab:greet"
"""
CODE = """\
import importlib.metadata, humanize
def greet():
    print(WORD, humanize.intcomma(1234), importlib.metadata.version("lab"))
WORD = "first"
"""
BUILDING = "Building the environment"


class Lab:
    """A project on the laptop, and its environments on the cluster."""

    def __init__(self, rig):
        self.rig = rig
        self.environments = rig.home() / ".gpunb/environments"
        rig.use_local_wheels()

    def save(self, name, text):
        (self.rig.home("dev") / "lab" / name).unlink(missing_ok=True)
        self.rig.write("dev", f"lab/{name}", text)

    def set_up(self, requirements, more="", site="login"):
        self.save("requirements.txt", requirements)
        self.save("gpunb.toml", f'site = "{site}"\nrequirements = "requirements.txt"\n{more}')
        assert self.run("trust").status == 0

    def start(self, *arguments):
        return self.rig.start(*arguments, env=["-C", "/home/dev/lab"])

    def run(self, *arguments):
        return self.finish(self.start(*arguments))

    def finish(self, client):
        wait_for(lambda: client.status is not None, client, 300)
        return client.finish()

    def python(self, code, *options):
        return self.run("submit", "--wait", *options, "--", "python", "-c", code)

    def built(self):
        return sorted(path.name for path in self.environments.glob("*"))

    def await_pip(self):
        wait_for(lambda: [p for p in self.rig.processes() if "pip install" in p[1]], "pip", 120)

    def age(self):
        for path in self.environments.iterdir():
            os.utime(path, (time.time() - 3600,) * 2)


@pytest.fixture
def lab(rig):
    return Lab(rig)


@pytest.mark.timeout(300)
@pytest.mark.thorough
def test_it_is_built_once_imports_the_latest_code_and_stays_as_it_is_under_a_session(rig, lab):
    lab.save("pyproject.toml", PYPROJECT)
    lab.save("src/lab/__init__.py", CODE)
    lab.set_up("-e .\n")
    assert "gpunb_use_built" in lab.run("connect", "--dry-run").stdout
    assert lab.built() == []

    first = lab.start("connect", "--json", "--no-browser")
    wait_for(lambda: "is built" in first.stderr or first.status is not None, first, 200)
    jupyter = rig.jupyter(first)
    (name,) = lab.built()
    assert jupyter.evaluate("sys.prefix") == f"/home/alice/.gpunb/environments/{name}"
    assert jupyter.evaluate("lab.__file__", after="import lab").startswith("/home/alice/lab/src/")
    assert "Permission denied" in jupyter.run("!pip uninstall -y humanize 2>&1 | tail -n 40")

    lab.save("src/lab/__init__.py", CODE.replace("first", "second"))
    lab.save("pyproject.toml", PYPROJECT + "[tool.ruff]\nline-length = 80\n")
    batch = lab.run("submit", "--wait", "--", "sh", "-c", "cd / && greet")
    assert "second 1,234 1.2" in batch.stdout, batch
    assert BUILDING not in batch.stdout + batch.stderr

    lab.save("requirements.txt", "-e .\nno-such-package\n")
    again = lab.run("connect", "--detach", "--json")
    assert "requirements have changed" in again.stderr
    assert again.stderr.count("/home/alice/lab") == 1, again
    assert again.event("submitted")["session"] == first.event("ready")["session"]
    assert lab.built() == [name]


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_a_failure_ctrl_c_a_cut_link_and_two_commands_at_once_leave_one_whole_environment(rig, lab):
    lab.set_up("no-such-package\n")
    failed = lab.run("connect")
    assert failed.status == 1
    assert "No matching distribution found for no-such-package" in failed.stderr
    assert "No job was submitted" in failed.stderr
    assert lab.built() == rig.jobs() == []

    lab.save("requirements.txt", "humanize\n")
    cancelled = lab.start("connect")
    lab.await_pip()
    cancelled.signal(signal.SIGINT)
    assert cancelled.finish().status == 130
    assert lab.built() == rig.jobs() == []

    job = ("submit", "--wait", "--", "python", "-c", "import humanize")
    one = lab.start(*job)
    lab.await_pip()
    two = lab.start(*job)
    wait_for(lambda: "Waiting for another" in two.stderr, two)
    rig.kill_ssh()
    assert [lab.finish(each).status for each in (one, two)] == [0, 0], f"{one}{two}"
    assert rig.on("login", "ls -A .gpunb/installs", "alice") == ""
    assert len(lab.built()) == 1


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_a_bare_account_gets_jupyter_and_a_session_keeps_its_environment_until_it_ends(rig, lab):
    (rig.home() / ".local/bin/jupyter-lab").unlink()
    rig.write("alice", ".profile", "export MODULEPATH=/nowhere\n")
    lab.save("tools.py", "")
    lab.save("random.py", "raise SystemExit('this hid the standard library')")
    lab.set_up("humanize\n")
    assert "'gpunb connect' will install one" in lab.run("doctor").stdout
    session = lab.run("connect", "--detach", "--json").event("submitted")["session"]
    (old,) = lab.built()

    lab.save("requirements.txt", "arrow\n")
    lab.age()
    assert lab.run("submit", "--wait", "--", "python", "-Ic", "import arrow, tools").status == 0
    assert old in lab.built()

    assert rig.gpunb("stop", session).status == 0
    renewed = rig.gpunb("renew", session)  # from outside the project
    assert (renewed.status, "keeps the old packages" in renewed.stderr) == (0, True)
    jupyter = rig.jupyter(rig.start("attach", session, "--json", "--no-browser"))
    assert jupyter.evaluate("sys.prefix", after="import humanize, tools").endswith(old)

    assert rig.gpunb("stop", session).status == 0
    lab.age()
    assert lab.run("submit", "--wait", "--", "true").status == 0
    wait_for(lambda: len(lab.built()) == 1, lab.built)
    assert old not in lab.built()
    assert "has been cleared away" in rig.gpunb("renew", session).stderr


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_it_is_built_on_the_python_beneath_and_comes_before_that_ones_packages(rig, lab):
    rig.write("alice", "extras/humanize.py", "raise SystemExit('this hid the requirement')")
    rig.write("alice", "extras/from_a_module.py", "")
    rig.on("login", "python3 -m venv base", "alice")
    lab.set_up("humanize\n", 'pre = "export PYTHONPATH=~/extras"\n', site="solo")
    assert lab.python("import humanize, from_a_module").status == 0

    same = lab.python("import humanize", "--pre", "export RATE=0.1")
    assert (same.status, len(lab.built())) == (0, 1), same
    other = lab.python("import humanize", "--venv", "~/base")
    assert "Its Python is /home/alice/base/bin/python3" in other.stderr
    assert (other.status, len(lab.built())) == (0, 2)
    science = SOFTWARE / "conda/envs/science"
    # The index has no compiled wheels for its Python, so ipykernel comes as if from a module.
    kernel = f"export PYTHONPATH={next(science.glob('lib/*/site-packages'))}"
    conda = lab.python("import humanize", "--conda", science, "--pre", kernel)
    assert (conda.status, "envs/science/bin/python3" in conda.stderr) == (0, True), conda
    assert "must work on the login node" in lab.python("", "--module", "nope").stderr


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_it_checks_hashes_and_installs_a_local_wheel_and_a_package_with_its_own_backend(rig, lab):
    backend = """\
import os, zipfile
def build_editable(folder, *arguments, **options):
    info = "lab-1.dist-info"
    with zipfile.ZipFile(f"{folder}/lab-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("__editable__.lab.pth", os.path.abspath("src"))
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: lab\\nVersion: 1\\n"
            "Requires-Dist: arrow\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return "lab-1-py3-none-any.whl"
"""
    system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    lab.save("pyproject.toml", f"{system}[project]\nname = 'lab'\ndynamic = ['dependencies']\n")
    lab.save("backend.py", backend)
    lab.save("src/lab.py", "")
    lab.save("my wheels/README", "")
    wheel = rig.home("dev") / "lab/my wheels/own-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("own.py", "")
        archive.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1")
        archive.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("own-1.dist-info/RECORD", "")
    lines = '-e .\n-f "my wheels"\nown==1 --hash=sha256:{}\n'

    lab.set_up(lines.format("0" * 64))
    assert "DO NOT MATCH THE HASHES" in lab.python("").stderr
    lab.save("requirements.txt", lines.format(hashlib.sha256(wheel.read_bytes()).hexdigest()))
    code = "import arrow, json, lab, os, own; print(json.dumps([os.getcwd(), lab.__file__]))"
    done = lab.python(code)
    assert done.status == 0, done
    folder, file = json.loads(done.stdout)
    assert file == f"{folder}/src/lab.py"


@pytest.mark.thorough
@pytest.mark.timeout(300)
def test_a_full_disk_is_named_and_nothing_is_left_on_it(rig, lab):
    rig.on("login", f"install -d -m 700 -o alice {STATE}/small/alice")
    rig.on("login", f"mkdir -m 700 .gpunb; ln -s {STATE}/small/alice .gpunb/environments", "alice")
    lab.set_up("humanize\n")

    assert "There is no room for the project's environment" in lab.run("connect").stderr
    assert rig.on("login", f"ls -A {STATE}/small/alice") == ""


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_a_shell_on_grid_engine_and_one_in_the_project_itself_have_it_too(rig, lab):
    rig.write("dev", ".config/pip/pip.conf", (rig.home() / ".config/pip/pip.conf").read_text())
    lab.save("src/tools.py", "")
    lab.set_up("humanize\n", 'scheduler = "gridengine"\ngpus = "k40"\n')
    code = ("--", "python", "-c", "import humanize, tools; print(tools.__file__)")

    for site, user in (("login", "alice"), ("local", "dev")):
        done = lab.run("shell", site, "--new", *code)
        assert done.stdout.strip() == f"/home/{user}/lab/src/tools.py", done
