"""Interrupts, restarts and failures: what is kept, and what the notebook is told."""

import json
import os
import signal
import sys

import pytest

from tests.server.lab import Session
from tests.variables.jobs import Jobs
from tests.waiting import wait_for

NONE = (
    "gpunb: No variables came back from the last job.\nThat is because {}. Run the cells again.\n"
)
WHY = "gpunb interrupted this cell, because the job is about to end."
TRAIN = """
import time
try:
    get_ipython().run_cell("inner = 1")
    print("running", flush=True)
    while True:
        time.sleep(0.01)
finally:
    time.sleep(0.5)
    tidied = True
"""
STUBBORN = """
import signal, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
print("running", flush=True)
time.sleep(600)
"""
ECHO = """
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel
class Echo(Kernel):
    implementation = implementation_version = banner = "echo"
    language_info = {"name": "echo"}
    async def do_execute(self, code, *_, **__):
        self.send_response(self.iopub_socket, "stream", {"name": "stdout", "text": code})
        return {"status": "ok", "execution_count": self.execution_count}
IPKernelApp.launch_instance(kernel_class=Echo)
"""


def start(notebook, code):
    request = notebook.send(code)
    notebook.follow(request, until="running")
    return request


def with_module(jobs, name, text):
    """A notebook that has an object of the user's module `name`, which then has this text."""
    module = jobs.jupyter.home / f"{name}.py"
    module.write_text("__version__ = '1'\nclass Thing: pass")
    notebook = jobs.open()
    notebook.run(
        f"import os; os.environ['MINE'] = 'yes'; x = 1\nfrom {name} import Thing; y = Thing()"
    )
    jobs.save()
    jobs.next_job()
    module.write_text(text)
    return notebook.path


def test_a_cell_is_interrupted_only_when_asked_and_its_finally_runs_before_the_save(jobs):
    notebook = jobs.open()
    running = start(notebook, TRAIN)
    queued = notebook.send("never = 1")
    jobs.save(interrupt=False)
    assert [path.name for path in jobs.files()] == ["notebooks.json"]

    jobs.save()

    cell = notebook.follow(running)
    assert (cell.error, cell.stderr.strip()) == ("KeyboardInterrupt: ", WHY)
    assert notebook.follow(queued).count is None
    jobs.next_job()
    assert jobs.open(notebook.path).evaluate("tidied, 'never' in globals()") == (True, False)


def test_cells_that_catch_an_interrupt_get_another(jobs):
    catching = (
        "try:\n print('running', flush=True); time.sleep(600)\nexcept BaseException: n += 1\n"
    )
    queue, loop = jobs.open(), jobs.open()
    start(queue, f"import time; n = 0\n{catching}")
    queue.send("time.sleep(600)")
    jobs.save()
    start(loop, f"import time; n = 0\n{catching * 2}")

    jobs.save(seconds=30, insist=True)

    jobs.next_job()
    assert [jobs.open(each.path).evaluate("n") for each in (queue, loop)] == [1, 2]


def test_saving_leaves_no_trace_and_a_restart_or_a_discard_drops_what_was_saved(jobs):
    def activity():
        return jobs.jupyter.request("GET", f"api/kernels/{notebook.kernel}").json()

    notebook = jobs.open()
    notebook.run("x = 1; x")
    jobs.save()
    before = wait_for(lambda: (now := activity())["execution_state"] == "idle" and now, "rest")
    files = jobs.files()

    jobs.save()

    assert (activity(), jobs.files()) == (before, files)
    assert notebook.evaluate("len(In), Out, _") == (3, {1: 1}, 1)
    cells = "".join(path.read_text() for path in jobs.folder.parent.glob("cells.*"))
    assert "variables.hook" not in cells
    jobs.post("variables/discard")
    assert jobs.files() == []
    jobs.save()
    assert len(jobs.files()) == len(files)
    notebook.restart()
    assert jobs.files() == []
    assert notebook.run("assert 'x' not in globals()").text == ""


@pytest.mark.thorough
def test_a_kernel_that_is_shut_down_keeps_nothing_and_a_restart_restores_nothing(jobs):
    closed, restarted = jobs.open(), jobs.open()
    closed.run("x = 1")
    restarted.run("x = 1")
    jobs.save()
    closed.shut_down()
    jobs.next_job()

    assert jobs.open(closed.path).run("assert 'x' not in globals()").text == ""
    restarted = jobs.open(restarted.path)
    assert restarted.evaluate("x") == 1
    restarted.restart()
    assert restarted.run("assert 'x' not in globals()").text == ""


@pytest.mark.thorough
def test_a_cell_that_ignores_the_interrupt_is_said_to_have(jobs):
    saved_before, never_saved = jobs.open(), jobs.open()
    saved_before.run("x = 1")
    start(never_saved, STUBBORN)
    jobs.save(interrupt=False)
    start(saved_before, f"x = 2{STUBBORN}")

    jobs.save(seconds=1)
    jobs.next_job()

    first = jobs.open(saved_before.path).run("assert x == 1")
    assert "They are out of date: they were saved before the last cell ran." in first.text
    first = jobs.open(never_saved.path).run("pass")
    assert first.text == NONE.format("a cell was still running when the last job ended")


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("text", "why"),
    [
        (
            "__version__ = '1'",
            "y failed to load (AttributeError: ",
        ),
        # Of another length, or Python could take the .pyc that it wrote within the same second.
        ("__version__ = '2.1'\nclass Thing: pass", "was 1 when they were saved, and is now 2.1"),
        ("1 / 0", "which cannot be imported now (ZeroDivisionError: division by zero)"),
        ("raise SystemExit(3)", "loading them failed (SystemExit: 3)"),
    ],
)
def test_a_load_that_fails_leaves_nothing_behind(jobs, text, why):
    path = with_module(jobs, f"changed{len(text)}", text)
    check = "assert not {'os', 'x', 'y'} & {*globals()} and 'MINE' not in __import__('os').environ"

    first = jobs.open(path).run(check)

    assert first.text.startswith("gpunb: No variables came back from the last job.\n")
    assert why in first.text
    wait_for(lambda: jobs.files() == [], jobs.files)


def test_an_import_that_has_gone_costs_only_itself_and_changes_to_a_module_are_named(jobs):
    module = jobs.jupyter.home / "edited.py"
    module.write_text("rate, options, size = 1, {}, 1\ndef old(): pass\ndef kept(): pass")
    notebook = jobs.open()
    notebook.run("import edited, os; from edited import old, kept; x = edited.size == 1")
    notebook.run("edited.rate *= 2; edited.options['a'] = 1\nos.environ['MINE'] = 'yes'")
    module.write_text(module.read_text().replace("old", "renamed"))

    first = jobs.move(notebook).run("assert x and kept is edited.kept")

    summary, left_out, changes = first.text.splitlines()
    assert summary.endswith("came back from the last job: edited, os, kept, x.")
    assert left_out.startswith("Left out: old (cannot be imported now: AttributeError")
    assert changes.endswith("repeat your changes to edited.options, edited.rate.")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("way_out", "why"),
    [
        ("interrupt", "loading them was interrupted"),
        ("restart", "the kernel was restarted as it loaded them"),
        ("kill", "the kernel died as it loaded them"),
        ("next job", "an earlier attempt to load them did not finish"),
    ],
)
def test_a_load_that_hangs_or_dies_leaves_a_working_kernel(jobs, way_out, why):
    name = f"hangs_{way_out[:4]}"
    mark = jobs.jupyter.home / f"{name}.pid"
    hang = f"import os, time\nwith open({str(mark)!r}, 'w') as f: print(os.getpid(), file=f)"
    path = with_module(jobs, name, f"{hang}\ntime.sleep(600)")
    notebook = jobs.open(path, connect=False)
    pid = int(wait_for(lambda: mark.exists() and mark.read_text(), "the load"))

    if way_out == "next job":
        jobs.next_job()
        notebook = jobs.open(path, connect=False)
    elif way_out == "kill":
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: jobs.files() == [], jobs.files)
    else:
        jobs.jupyter.request("POST", f"api/kernels/{notebook.kernel}/{way_out}").raise_for_status()

    notebook.connect()
    assert notebook.run("assert 'os' not in globals()").text == NONE.format(why)


@pytest.mark.thorough
def test_a_kernel_that_dies_as_it_saves_keeps_nothing(jobs):
    notebook = jobs.open()
    notebook.run("import os\nclass Dies:\n    __reduce__ = lambda _: os._exit(1)\nx, y = 1, Dies()")

    first = jobs.move(notebook).run("assert 'x' not in globals()")

    assert first.text == NONE.format("the kernel died as they were being saved")


@pytest.mark.thorough
@pytest.mark.parametrize("harm", ["python", "file"])
def test_another_python_or_a_damaged_file_loads_nothing(jobs, harm):
    notebook = jobs.open()
    notebook.run("x = 1")
    jobs.save()
    jobs.next_job()
    if harm == "python":
        (manifest,) = jobs.folder.rglob("saved.json")
        older = {"python": "3.8.1", "bytecode": "550d0d0a"}
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | older))
    else:
        os.truncate(*jobs.folder.rglob("*.objects"), 1)

    first = jobs.open(notebook.path).run("assert 'x' not in globals()")

    another = f"Python 3.8.1 saved them, and this kernel has {sys.version.split()[0]}"
    assert first.text == NONE.format(another if harm == "python" else "the saved files are damaged")


@pytest.mark.thorough
def test_a_kernel_that_is_not_python_says_so_and_works(jobs):
    jobs.add_kernel("echo", "Echo", sys.executable, "-c", ECHO)
    notebook = jobs.open(kernel="echo")
    notebook.run("one")
    jobs.save()
    jobs.next_job()

    first = jobs.open(notebook.path, "echo").run("two")

    assert first.stdout == "two"
    assert first.stderr == NONE.format("the kernel's language is Echo, and not Python")


@pytest.mark.thorough
def test_with_keep_variables_off_a_cell_is_interrupted_and_nothing_is_saved(tmp_path, config):
    config.write_text('[sites.local]\nkeep_variables = "off"\nrecord_cells = false\n')
    environ = {"PATH": os.defpath, "HOME": str(tmp_path), "GPUNB_CONFIG": str(config)}
    with Session(tmp_path, environ) as session:
        jobs = Jobs(session)
        notebook = jobs.open()
        running = start(notebook, TRAIN)

        jobs.save()

        cell = notebook.follow(running)
        assert (cell.error, cell.stderr.strip()) == ("KeyboardInterrupt: ", WHY)
        assert not jobs.folder.exists()
        jobs.shut_down()


def test_the_routes_need_the_token(session):
    for method, route in [("GET", ""), ("POST", "/save"), ("POST", "/discard"), ("GET", "/note")]:
        answer = session.request(method, f"jupyterlab-gpu/v1/variables{route}", headers={})

        assert answer.status_code == 403
