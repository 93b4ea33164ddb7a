"""Variables go from a real kernel to the next, through a session's real server."""

import pytest

from jupyterlab_gpu.server.variables.note import write_note
from tests.cluster.jupyter import await_subscription

TRAINING = """
import random, numpy as np, torch, xml.dom.minidom
from torch import nn
random.seed(1); np.random.seed(2); torch.manual_seed(3)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 32), nn.Dropout(0.3), nn.Linear(32, 1))
    def forward(self, x):
        return self.layers(x) * scale

def train(steps):
    losses = []
    for _ in range(steps):
        x = torch.randn(16, 8) + random.random() + np.random.rand()
        loss = (model(x) - x.sum(1, keepdim=True)).square().mean()
        loss.backward()
        if scheduler.last_epoch % 2:
            optimizer.step()
            optimizer.zero_grad()
        scheduler.step()
        losses.append(loss.item())
    return losses

scale, model = 2, Net()
optimizer = torch.optim.Adam(model.parameters(), 0.01)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 0.9 ** step)
log = open("log.txt", "w")
train(5)
"""


def test_training_goes_on_with_the_losses_of_an_unbroken_run(jobs):
    notebook = jobs.open()
    notebook.run(TRAINING)
    jobs.save()
    saved = {path: path.read_bytes() for path in jobs.files()}
    unbroken = notebook.evaluate("train(10)")
    jobs.shut_down()
    for path, content in saved.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    notebook = jobs.open(notebook.path)
    first = notebook.run("losses = train(10)")

    assert notebook.evaluate("losses") == unbroken
    assert first.count == 1
    assert first.text == (
        "gpunb: 11 variables came back from the last job: "
        "random, np, torch, xml, nn, Net, train, scale, model, optimizer, scheduler.\n"
        "Left out: log (an open file).\n"
    )
    assert notebook.evaluate("xml.dom.minidom.__name__, len(In), Out") == ("xml.dom.minidom", 4, {})
    assert jobs.files() == []


DEFINITIONS = """
import collections, dataclasses, enum, functools, inspect, logging, os, sys, typing
import concurrent.futures as futures
from random import random as draw, seed
from os import environ
from sys import path as search_path

os.makedirs("project/lib", exist_ok=True)
open("project/lib/settings.py", "w").write("options = {'rate': 1}\\nget = lambda: options['rate']")
os.chdir("project")
sys.path.insert(0, os.path.abspath("lib"))
from settings import options, get
options["rate"] = 5
os.environ.update(MINE="yes", CUDA_VISIBLE_DEVICES="7", PATH="/mine:" + os.environ["PATH"])

factor = 2
def scaled(x):
    return x * factor
def set_factor(new):
    global factor
    factor = new
def make_counter():
    n = 0
    def add():
        nonlocal n
        n += 1
    return add, lambda: n
add, count = make_counter()
add()

@functools.lru_cache(maxsize=7)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

class Colour(enum.Enum):
    RED = 1

registry = []
class Base:
    def __init_subclass__(cls):
        registry.append(cls)
    def size(self):
        return factor

@dataclasses.dataclass
class Point(Base):
    x: int
    tags: list = dataclasses.field(default_factory=list)
    def size(self):
        return super().size() + self.x
    @functools.cached_property
    def twice(self):
        return 2 * self.x

class Trouble(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} at {where}")
        self.where = where

Pair = collections.namedtuple("Pair", "a b")
T = typing.TypeVar("T")
point, colour, trouble, pair = Point(1), Colour.RED, Trouble("smoke", 3), Pair(1, 2)
tags, shell, out = point.tags, get_ipython(), sys.stdout
logger = logging.getLogger("mine")
logger.setLevel(5)
seed(4)
"""


def test_code_comes_back_alive_and_sees_the_notebooks_globals(jobs):
    notebook = jobs.open()
    assert notebook.run(DEFINITIONS).text == ""

    notebook = jobs.move(notebook)
    first = notebook.run("factor = 10; tags.append('new'); add()")

    assert first.stderr.splitlines()[1:] == [
        "The notebook had set CUDA_VISIBLE_DEVICES. It now has this job's own value."
    ]
    for expression, value in {
        "scaled(2), set_factor(3), factor, point.size(), count()": (20, None, 3, 4, 2),
        "fibonacci(30), fibonacci.cache_info().maxsize": (832040, 7),
        "point == Point(1, ['new']), point.twice, colour is Colour.RED": (True, 2, True),
        "dataclasses.asdict(Point(2)), type(pair) is Pair": ({"x": 2, "tags": []}, True),
        "str(trouble), trouble.where, isinstance(trouble, Trouble)": ("smoke at 3", 3, True),
        "registry == [Point], type('New', (Base,), {}) in registry": (True, True),
        "inspect.getsource(scaled)": "def scaled(x):\n    return x * factor\n",
        "draw() == __import__('random').Random(4).random(), seed(1), draw() < 0.2": (
            True,
            None,
            True,
        ),
        "environ is os.environ, search_path is sys.path, out is sys.stdout": (True, True, True),
        "shell is get_ipython(), logger.level, futures.__name__": (True, 5, "concurrent.futures"),
        "get(), options.update(rate=6), get()": (5, None, 6),
        "os.path.basename(os.getcwd()), environ['MINE'], environ['PATH'][:7]": (
            "project",
            "yes",
            "/mine:/",
        ),
        "environ.get('CUDA_VISIBLE_DEVICES'), 'cloudpickle' in sys.modules": (None, False),
    }.items():
        assert notebook.evaluate(expression) == value, expression


def test_a_client_that_connects_draws_none_of_the_notebooks_random_numbers(jobs):
    notebook = jobs.open()
    notebook.run("import random; random.seed(4)")

    await_subscription(notebook.channel)  # which asks for the kernel's banner, as clients do

    assert notebook.evaluate("random.random() == random.Random(4).random()")


RESOURCES = """
import ctypes, logging, multiprocessing.pool, os, socket, sqlite3, subprocess, tempfile, threading
import ipywidgets, numpy as np

def write(name, mode="a"):
    with open(name, mode) as file:
        file.write("x")

class Reopens:
    def __init__(self):
        self.file = open("reopened", "w")
    def __getstate__(self):
        return {}

class OnLoad:
    def __init__(self, *call):
        self.call = call
    def __reduce__(self):
        return self.call[0], self.call[1:]

class InC:
    def __getstate__(self):
        return {"path": b"made-in-c"}
    def __setstate__(self, state):
        if ctypes.CDLL(None).creat(state["path"], 0o600) < 0:
            raise OSError("no file")

class CleansUp:
    def __del__(self):
        write("cleaned")

class Harmless:
    def __getstate__(self):
        return {"n": 1}
    def __setstate__(self, state):
        import colorsys
        self.n = np.add(state["n"], 1)

write("data")
writing, reading = open("results", "w"), open("data")
writing.write("precious"); writing.flush()
with open("data") as closed: pass
holder, numbers = {"file": writing}, (n for n in range(3))
mapped = np.memmap("mapped", "u1", "w+", shape=8)
part_of_mapped = np.asarray(mapped)[2:]
folder, handler = tempfile.TemporaryDirectory(), logging.FileHandler("handled")
logger = logging.getLogger("mine"); logger.addHandler(handler)
database, slider = sqlite3.connect("database"), ipywidgets.IntSlider()
pool, lock = multiprocessing.pool.ThreadPool(1), threading.Lock()
reopens, cleans_up, in_c, harmless = Reopens(), CleansUp(), InC(), Harmless()
truncates, appends = OnLoad(open, "results", "w"), [OnLoad(write, "results")]
makes_folder, runs = OnLoad(os.mkdir, "made"), OnLoad(os.system, "touch ran")
fails, crashes = OnLoad(lambda: 1 / 0), OnLoad(os._exit, 1)
def report():
    writing.write("more")
"""


def test_nothing_is_reopened_or_done_again_and_each_that_is_left_out_is_named(jobs):
    notebook = jobs.open()
    notebook.run(RESOURCES)
    home = jobs.jupyter.home

    notebook = jobs.move(notebook)
    note = notebook.run("pass").stderr.splitlines()

    assert sorted(note[1:]) == [
        "Came back without the logger's handlers: logger.",
        "Define writing again before you use report.",
        "Left out: cleans_up (an object that cleans something up when it is deleted).",
        "Left out: closed (a closed file).",
        "Left out: crashes (loading it would crash the kernel).",
        "Left out: database (a database connection).",
        "Left out: fails (it would fail to load: ZeroDivisionError: division by zero).",
        "Left out: folder (a temporary folder).",
        "Left out: handler (a log handler).",
        "Left out: holder (holds an open file).",
        "Left out: in_c (it would fail to load: OSError: no file).",
        "Left out: lock (a lock).",
        "Left out: mapped, part_of_mapped (a memory-mapped file).",
        "Left out: numbers (a generator).",
        "Left out: pool (a pool of workers).",
        "Left out: reopens (an object with an open file).",
        "Left out: runs (loading it would start or signal a process).",
        "Left out: slider (a widget).",
        "Left out: truncates, appends, makes_folder (loading it would open or change a file).",
        "Left out: writing, reading (an open file).",
    ]
    assert notebook.evaluate("int(harmless.n), 'reading' in globals()") == (2, False)
    assert (home / "results").read_text() == "precious"
    assert [name for name in ("made", "ran", "made-in-c") if (home / name).exists()] == []


@pytest.mark.thorough
def test_variables_go_on_through_several_jobs_and_wait_for_a_notebook_that_is_not_opened(jobs):
    used, unopened = jobs.open(), jobs.open()
    used.run("import xml.dom.minidom, os; x = 1; os.environ['MINE'] = 'yes'")
    unopened.run("y = 2")

    used = jobs.move(jobs.move(used))

    assert used.evaluate("x, xml.dom.minidom.Node.TEXT_NODE, os.environ['MINE']") == (1, 3, "yes")
    assert jobs.open(unopened.path).evaluate("y") == 2
    assert jobs.files() == []


OWN_MODULES = """
import os
os.makedirs("repository/models"), os.makedirs("elsewhere")
open("repository/tools.py", "w").write("class Tool: place = 'repository'")
open("repository/models/small.py", "w").write("size = 1")
open("repository/late.py", "w").write("size = 2")
open("elsewhere/tools.py", "w").write("class Tool: place = 'elsewhere'")
os.chdir("repository")
import tools, models.small
def late_size():
    import late
    return late.size
tool, size = tools.Tool(), late_size()
os.chdir("../elsewhere")
"""


def test_own_modules_are_found_where_they_were_though_the_notebook_has_moved_on(jobs):
    notebook = jobs.open()
    notebook.run(OWN_MODULES)

    notebook = jobs.move(jobs.move(notebook))

    assert notebook.evaluate("tool.place, models.small.size, late_size()") == ("repository", 1, 2)
    assert notebook.evaluate("os.path.basename(os.getcwd())") == "elsewhere"


def test_a_long_list_of_what_came_back_names_variables_before_imports():
    report = {"restored": [*(f"module{n}" for n in range(30)), "step"]}

    note = write_note(report | {"variables": {"step": {"reads": [], "remarks": []}}})

    assert "job: step, module0," in note.summary
    assert note.summary.endswith("module28 and 1 more.")
