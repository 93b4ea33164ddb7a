"""Saving is bounded by keep_variables, which is 200 MiB here, by the disk and by the time left."""

import subprocess
import sys
import time

import pytest

TOO_LARGE = "(over the limit that keep_variables sets)."
ARRAYS = "import numpy as np\nmegabytes = lambda n: np.ones(n * 10**6, 'u1')\n"
PEAK = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
SLOW = """
import time
class Slow:
    def __reduce__(self):
        time.sleep(600)
"""


def test_the_largest_of_all_notebooks_are_left_out_first_and_files_are_private(jobs):
    one, other = jobs.open(), jobs.open()
    one.run(ARRAYS + "largest = megabytes(130); alias = largest; small = megabytes(20)")
    jobs.save()
    other.run(ARRAYS + "large = megabytes(100); views = [large[1:], large[2:], large[3:]]")

    jobs.save()

    assert 120e6 < sum(path.stat().st_size for path in jobs.files()) < 121e6
    modes = {path.stat().st_mode & 0o777 for path in (jobs.folder, *jobs.folder.rglob("*"))}
    assert modes == {0o600, 0o700}
    jobs.next_job()
    assert jobs.open(one.path).run("assert small.sum() == 20e6").stderr.splitlines() == [
        "gpunb: 3 variables came back from the last job: np, megabytes, small.",
        f"Left out: largest, alias {TOO_LARGE}",
    ]
    assert jobs.open(other.path).evaluate("views[2].base is large") is True


@pytest.mark.thorough
def test_a_disk_that_takes_no_more_costs_only_the_largest(jobs):
    notebook = jobs.open()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, -1))"
    notebook.run(f"{ARRAYS}large, small = megabytes(20), megabytes(5)\n{limit}")

    first = jobs.move(notebook).run("assert small.sum() == 5e6")

    assert "Left out: large (there was no room for it on the disk)." in first.text


def test_what_there_is_no_time_for_is_left_out_and_the_answer_is_not_late(jobs):
    notebook = jobs.open()
    notebook.run(f"{SLOW}slow, quick = Slow(), 1")
    began = time.monotonic()

    jobs.save(seconds=6)

    assert time.monotonic() - began < 60
    jobs.next_job()
    first = jobs.open(notebook.path).run("assert quick == 1")
    assert "Left out: slow (there was no time left to save it)." in first.text


@pytest.mark.thorough
def test_an_earlier_save_is_kept_if_there_is_no_time_for_another_and_is_said_to_be_old(jobs):
    notebook = jobs.open()
    notebook.run(f"{SLOW}model = [1]")
    jobs.save()
    notebook.run("model.append(2)")
    notebook.run("model.append(Slow())")

    jobs.save(seconds=4)
    jobs.next_job()

    first = jobs.open(notebook.path).run("assert model == [1]")
    assert "They are out of date: they were saved before the last 2 cells ran." in first.text


@pytest.mark.thorough
def test_a_save_with_no_time_is_made_good_by_one_that_has_it(jobs):
    notebook = jobs.open()
    notebook.run("x = 1")
    jobs.save(seconds=0)

    assert jobs.move(notebook).evaluate("x") == 1


MEMORY = """
import pathlib, sys
from tests.variables.in_process import Shell, load, save
peak = lambda: {peak}
path = pathlib.Path(sys.argv[2])
if sys.argv[1] == "save":
    shell = Shell({code!r})
    print(peak())
    save(shell, path, 2**31)
else:
    assert load(path)[1]["left_out"] == {{}}
print(peak())
"""


@pytest.mark.parametrize("megabytes", [100, 1000])
@pytest.mark.parametrize("make", ["import numpy as library", "import torch as library"])
@pytest.mark.thorough
def test_no_copy_of_the_variables_is_made(make, megabytes, tmp_path):
    code = f"{make}; x = library.ones(({megabytes}, 10**6), dtype=library.uint8); y = x.T[::2]"
    program = MEMORY.format(peak=PEAK, code=code)

    def kilobytes(step):
        command = [sys.executable, "-c", program, step, tmp_path]
        return list(map(int, subprocess.check_output(command).split()))

    (held, saving), (loading,) = kilobytes("save"), kilobytes("load")

    assert max(saving, loading) - held < 0.25 * megabytes * 1000
