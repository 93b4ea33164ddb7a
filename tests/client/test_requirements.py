"""Reading a project's requirements, and choosing the environments to clear away."""

import io
import json
import zipfile
from importlib.metadata import PathDistribution

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.launch.project_environment import recipe_for
from jupyterlab_gpu.client.remote.built_environments import Built, expired
from jupyterlab_gpu.client.requirements.recipe import read_recipe
from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sites.request import Environment, Request
from jupyterlab_gpu.record.snapshot import Record

PYPROJECT = """\
[project]
name = "My.Lab"
version = "1.2"
requires-python = ">=3.9"
dependencies = ["numpy>=2", "six; os_name == 'posix'"]
optional-dependencies.Dev = ["pytest; os_name == 'nt' or os_name == 'posix'"]
scripts.train = "lab.cli:main"

[tool.setuptools.packages.find]
where = ["python"]
"""


@pytest.fixture
def read(tmp_path):
    """Writes files, and reads the first as the project's requirements."""

    def read(texts):
        for name, text in texts.items():
            path = tmp_path / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recipe(tmp_path / "project", next(iter(texts)))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_how_a_file_was_saved_and_its_comments_change_nothing(read, encoding, ending):
    def saved(text):
        return text.replace("\n", ending).encode(encoding)

    messy = "# café \\\n\n  numpy==2.1  # why\nsix \\\n\t>=1"
    assert read({"r.txt": saved(messy)}).requirements == ["numpy==2.1", "six >=1"]
    clean = read({"pyproject.toml": PYPROJECT}).digest()
    assert read({"pyproject.toml": saved(PYPROJECT)}).digest() == clean


def test_included_files_are_followed_once_each_and_count(read):
    texts = {
        "env/dev.txt": "-r base.txt\n--constraint=../pins.txt\n-r /site/common.txt\n--pre\n",
        "env/base.txt": "-rdev.txt\nnumpy\nx @ git+https://example.org/x.git#egg=x\n",
        "pins.txt": "numpy<3\n",
    }
    recipe = read(texts)

    assert recipe.constraints == ["numpy<3"]
    assert recipe.requirements == [
        "numpy",
        "x @ git+https://example.org/x.git#egg=x",
        "-r /site/common.txt",
        "--pre",
    ]
    for name in ("env/base.txt", "pins.txt"):
        assert read({**texts, name: texts[name] + "six\n"}).digest() != recipe.digest()


def test_the_content_of_a_wheel_in_the_project_counts(read):
    for line in ("vendor/a-1-py3-none-any.whl", "-f vendor"):
        texts = [{"r.txt": line, "vendor/a-1-py3-none-any.whl": each} for each in ("one", "two")]
        assert read(texts[0]).digest() != read(texts[1]).digest()


def test_only_what_is_installed_counts_in_a_pyproject(read):
    before = read({"pyproject.toml": PYPROJECT}).digest()
    unrelated = PYPROJECT.replace("version", 'description = "new"\nversion') + "[tool.ruff]\nx = 1"

    assert read({"pyproject.toml": unrelated}).digest() == before
    assert read({"pyproject.toml": PYPROJECT.replace(">=2", ">=2.1")}).digest() != before


@pytest.mark.parametrize(
    "line",
    [
        "-e .[dev]",
        ".[dev]",
        '--editable "./[dev]"',
        "-e file:.[dev]",
        "-e .[dev] --config-settings a=b/c",
    ],
)
def test_the_project_itself_becomes_a_wheel_with_its_metadata_and_none_of_its_code(read, line):
    recipe = read({"r.txt": line, "pyproject.toml": PYPROJECT, "python/lab/__init__.py": ""})
    name = "my_lab-1.2-py3-none-any.whl"
    wheel = zipfile.ZipFile(io.BytesIO(recipe.files()[name]))
    package = PathDistribution(zipfile.Path(wheel, "my_lab-1.2.dist-info/"))

    assert (recipe.requirements, recipe.import_folders) == ([], [".", "src", "python"])
    assert recipe.files()["own-packages"] == f"{name}[dev]\n".encode()
    assert all(".dist-info/" in each for each in wheel.namelist())
    assert (package.version, package.metadata["Requires-Python"]) == ("1.2", ">=3.9")
    assert package.entry_points["train"].value == "lab.cli:main"
    assert package.requires == [
        "numpy>=2",
        'six; os_name == "posix"',
        'pytest; (os_name == "nt" or os_name == "posix") and extra == "dev"',
    ]


@pytest.mark.parametrize(
    ("texts", "changed"),
    [
        ({"r.txt": "-e .", "setup.py": "setup()"}, "setup.py"),
        ({"pyproject.toml": "[tool.poetry.dependencies]\nsix = '*'\n"}, "pyproject.toml"),
        (
            {
                "pyproject.toml": "[project]\nname = 'a'\ndynamic = ['dependencies']\n"
                "[tool.setuptools.dynamic]\ndependencies.file = 'needs'",
                "needs": "six",
            },
            "needs",
        ),
    ],
)
def test_what_only_a_build_backend_can_tell_is_left_to_pip(read, texts, changed):
    recipe = read(texts)

    assert (recipe.wheels, recipe.editables) == ([], ['-e "./."'])
    assert read({**texts, changed: texts[changed] + "\nx = '1'"}).digest() != recipe.digest()


def test_hashes_are_checked_in_a_step_of_their_own_and_their_pins_hold_after_it(read):
    texts = {"r.txt": "-e .\nsix==1 \\\n  --hash=sha256:ab \\\n  --hash sha256:cd\n  # via x"}
    files = read({**texts, "pyproject.toml": PYPROJECT}).files()

    assert files["hashed.txt"].decode("utf-8-sig") == "six==1 --hash=sha256:ab --hash sha256:cd\n"
    assert files["requirements.txt"].decode("utf-8-sig") == "six==1\n"


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        ({"r.txt": "six\n-r gone.txt"}, "Line 2 of r.txt names gone.txt, which is not there"),
        ({"r.txt": "./" + "long" * 99}, "which is not there"),
        ({"r.txt": "-r ../secret"}, "outside the project"),
        ({"r.txt": "-e ../sibling"}, "outside the project"),
        ({"r.txt": "-r docs", "docs/a": ""}, "docs cannot be read"),
        ({"r.txt": "-e ."}, "it is no package"),
        ({"r.txt": b"\x00\x01"}, "not a text file"),
        ({"r.txt": "a\n" * 2**22}, "not a text file"),
        ({"environment.yml": "name: x"}, "neither a requirements.txt"),
        ({"pyproject.toml": "[tool.ruff]"}, "no [project] table"),
        ({"pyproject.toml": "[project"}, "has a mistake"),
        ({"pyproject.toml": "[project]\nname = 'a'\ndependencies = 'six'"}, "must be a list"),
        ({"pyproject.toml": "[project]\nname = 'a'\ndependencies = ['six 1']"}, "six 1"),
        ({"pyproject.toml": "[project]\nname = '../a'"}, "../a"),
    ],
)
def test_a_mistake_is_named(read, texts, said):
    with pytest.raises(Failure) as raised:
        read(texts)

    assert said in raised.value.what + raised.value.evidence
    assert raised.value.status == 2


def test_a_link_does_not_lead_it_to_read_outside_the_project(read, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    read({"r.txt": ""})
    (tmp_path / "project/link").symlink_to(tmp_path / "secret")

    with pytest.raises(Failure, match="outside the project"):
        read({"r.txt": "-r link"})


def test_what_cannot_go_with_requirements_is_refused(tmp_path):
    project = Project(tmp_path, requirements="r.txt", settings={"venv": "v"})

    with pytest.raises(Failure, match="container"):
        recipe_for(Request("s", project=project, environment=Environment(container="a.sif")))
    with pytest.raises(Failure, match="both 'requirements' and 'venv'"):
        recipe_for(Request("s", project=project))


def test_an_environment_goes_once_it_is_superseded_or_long_unused_and_never_under_a_job():
    def record(name, **others):
        texts = {"session.json": json.dumps({"built_environment": name}), **others}
        return Record("id", 0, texts, " ".join(texts))

    hour, day = 3600, 86400
    stay = {"new-here-py": 99 * day, "new-here-other": day, "old-elsewhere-py": 29 * day}
    stay |= {"queued-here-py": 99 * day, "justfound-here-py": 60}
    go = {"old-here-py": hour, "ended-here-py": hour, "older-elsewhere-py": 31 * day}
    there = [Built(name, 0, age, True) for name, age in (stay | go).items()]
    there += [Built("building-here-py", 0, hour, False), Built("cut-here-py", 0, day, False)]
    records = [record("queued-here-py"), record("ended-here-py", **{"ended.json": "{}"})]

    assert {each.name for each in expired(there, records, "new-here-py")} == {*go, "cut-here-py"}
