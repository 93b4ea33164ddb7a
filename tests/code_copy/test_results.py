"""A job's copy of its project: what it holds, and how what the job writes comes back."""

import errno
import os
import random
import shutil
import subprocess

import pytest

from jupyterlab_gpu.code_copy import filling, layout, settling
from jupyterlab_gpu.code_copy.results import Results
from jupyterlab_gpu.files.job_copies import note_new_files
from jupyterlab_gpu.record import files


class Job:
    """Is submitted when it is made."""

    def __init__(self, project, name, *paths):
        self.name, self.project = name, project
        self.copy = layout.Copy(f"{project}/{layout.JOBS}/{name}")
        self.root = project / layout.JOBS / name / project.name
        self.record = project.parents[1] / "sessions" / name
        filling.make(self.copy, str(self.record.parent), list(paths or ["train.py"]), [])
        write(self.record / files.copy_mark(name), "")

    def start(self):
        filling.complete(self.copy, ())
        return self

    def run(self, script):
        return subprocess.check_output(["sh", "-ec", script], cwd=self.root, text=True)

    def show(self):
        Results(self.copy, self.name).show()

    def end(self):
        return settling.settle(self.copy, self.name)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def push(project, name, text):
    if not (project / name).exists():
        note_new_files(os.fsencode(project), [name])
    write(project / "draft", text)
    (project / name).parent.mkdir(exist_ok=True)
    (project / "draft").rename(project / name)


def contents(project):
    paths = {path.relative_to(project).as_posix(): path for path in project.rglob("*")}
    return {n: p.read_text() for n, p in paths.items() if p.is_file() and n[:6] != ".gpunb"}


def news(project):
    return settling.take_news(str(project))


def copies(project):
    return sorted(os.listdir(project / layout.JOBS))


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "home/study/train.py", "one")
    return tmp_path / "home/study"


@pytest.fixture(params=["hard links", "no hard links"])
def _each_file_system(request, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


each_file_system = pytest.mark.usefixtures("_each_file_system")


def test_no_later_change_to_the_code_reaches_the_job_or_is_undone_by_it(project):
    write(project / "old.py", "old")
    write(project / "edited.py", "before")
    job = Job(project, "a", "train.py", "old.py", "edited.py")
    push(project, "train.py", "two")
    push(project, "old/__init__.py", "would shadow old.py")
    (project / "old.py").unlink()
    (project / "edited.py").write_text("in place")
    write(project / "__pycache__/train.pyc", "two")
    pushed = contents(project)

    job.start()

    assert contents(job.root) == {"train.py": "one", "old.py": "old", "edited.py": "before"}
    job.end()
    assert (contents(project), copies(project), news(project)) == (pushed, [], [])


@each_file_system
def test_it_reaches_what_the_cluster_alone_has_and_its_results_come_back(project):
    write(project / "data/x", "x")
    write(project.parent / "sets/y", "y")
    (project / "linked").symlink_to("../sets")
    job = Job(project, "a")
    write(project / "earlier.txt", "e")

    said = job.start().run(
        "cat data/x ../sets/y linked/y earlier.txt; echo >data/z; mkdir -p out/deep empty; "
        'printf r >out/deep/r; printf u >../up; ln -s "$PWD/out" latest; printf f >>earlier.txt'
    )
    job.show()
    job.end()

    assert said == "xyye"
    results = {"data/z": "\n", "out/deep/r": "r", "earlier.txt": "ef"}
    assert contents(project) == {"train.py": "one", "data/x": "x", **results}
    assert ((project / "latest/deep/r").read_text(), (project / "../up").read_text()) == ("r", "u")
    assert ((project / "empty").is_dir(), copies(project), news(project)) == (True, [], [])


def test_while_it_runs_a_log_grows_outside_and_old_checkpoints_go(project):
    job = Job(project, "a").start()
    job.run("mkdir logs tmp; printf 1 >logs/a; printf 1 >tmp/1.pt; printf 1 >last.pt")
    job.show()
    job.run("printf 2 >>logs/a")
    assert (project / "logs/a").read_text() == "12"

    job.run("rm -r tmp; printf 2 >new; mv new last.pt")
    job.show()

    assert contents(project) == {"train.py": "one", "logs/a": "12", "last.pt": "2"}
    assert not (project / "tmp").exists()


@each_file_system
def test_a_result_never_takes_the_place_of_a_later_push(project):
    write(project / "gone.py", "old")
    job = Job(project, "a", "train.py", "gone.py").start()
    job.run("printf mine >train.py; printf mine >new.txt; printf mine >gone.py")
    push(project, "train.py", "two")
    push(project, "new.txt", "pushed")
    (project / "gone.py").unlink()

    job.show()
    job.end()

    kept = dict.fromkeys(["train.a.py", "new.a.txt", "gone.a.py"], "mine")
    assert contents(project) == {"train.py": "two", "new.txt": "pushed", **kept}
    told = news(project)
    assert "a: train.py had changed meanwhile, so the job's is kept as train.a.py" in told
    assert (len(told), news(project)) == (3, [])


@each_file_system
@pytest.mark.parametrize("name", ["model", "out/model"])
def test_of_two_queued_jobs_the_second_takes_the_name_and_both_results_are_kept(project, name):
    jobs = [Job(project, "a"), Job(project, "b")]

    for job in jobs:
        job.start().run(f"mkdir -p out; yes {job.name} | head -c 2000000 >{name}")
        job.end()

    firsts = {path: text[0] for path, text in contents(project).items()}
    assert firsts == {"train.py": "o", name: "b", f"{name}.before-b": "a"}
    assert f"{name}.before-b" in news(project)[0]


def test_a_result_from_before_the_submission_is_replaced_as_by_hand(project):
    write(project / "result", "old")
    job = Job(project, "a").start()

    job.run("printf new >result; printf edited >train.py")
    job.end()

    assert (contents(project), news(project)) == ({"train.py": "edited", "result": "new"}, [])


def test_a_folder_that_the_job_made_afresh_does_not_mix_with_the_old_one(project):
    write(project / "out/r", "old")
    job = Job(project, "a").start()

    job.run("rm -rf out train.py; mkdir out; printf new >out/r")
    job.show()
    job.end()

    assert contents(project) == {"train.py": "one", "out/r": "old", "out.a/r": "new"}
    assert news(project) == ["a: The folder that it made as out is kept as out.a"]


def test_a_large_file_takes_no_room_and_a_push_still_does_not_change_it(project):
    with (project / "big").open("wb") as file:
        file.truncate(40 * 2**20)
    job = Job(project, "a", "big")
    assert (job.root / "big").samefile(project / "big")

    push(project, "big", "small")

    assert job.start().run("wc -c <big").strip() == str(40 * 2**20)
    job.end()
    assert contents(project) == {"train.py": "one", "big": "small"}


def test_a_later_command_settles_only_jobs_that_have_gone(project):
    killed, cancelled, running, unsent, lost, new = (Job(project, name) for name in "abcdef")
    killed.start().run("printf r >result")
    for job in (killed, cancelled):
        write(job.record / files.CLOSED, "{}")
    for job in (unsent, lost, new):
        shutil.rmtree(job.record)
    for job in (running, lost):
        os.utime(job.copy.place, (0, 0))

    settling.settle_finished(str(project), unwanted=unsent.name)

    assert (copies(project), contents(project)) == (["c", "f"], {"train.py": "one", "result": "r"})


def test_a_copy_that_cannot_be_made_leaves_nothing(project, monkeypatch):
    def no_room(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(shutil, "copyfileobj", no_room)

    with pytest.raises(OSError, match="quota"):
        Job(project, "a")
    assert copies(project) == []


def test_a_copy_stays_until_all_of_its_results_are_out(project):
    write(project / "src/a.py", "a")
    job = Job(project, "a", "src/a.py").start()
    job.run("printf r >src/result")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "makedirs", _refusing("src", os.makedirs))
        failure = job.end()
    assert (copies(project), "src/result: Permission denied" in failure) == (["a"], True)

    job.end()

    assert (copies(project), (project / "src/result").read_text()) == ([], "r")
    assert news(project) == []  # the failure is no longer true


def _refusing(name, action):
    def refuse(path, *arguments, **options):
        if os.path.basename(path) == name:
            raise OSError(errno.EACCES, "Permission denied")
        return action(path, *arguments, **options)

    return refuse


class Killed(BaseException):
    pass


def _killed_after(steps, work):
    """Cuts it short before one of its changes to the disk."""

    def counted(action):
        def step(*arguments, **options):
            nonlocal steps
            if (steps := steps - 1) < 0:
                raise Killed
            return action(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("link", "rename", "unlink"):
            patch.setattr(os, name, counted(getattr(os, name)))
        try:
            work()
        except Killed:
            return True
    return False


@each_file_system
@pytest.mark.parametrize("seed", range(20))
def test_no_last_result_or_push_is_lost_whatever_the_order_and_wherever_a_kill_falls(project, seed):
    chance = random.Random(seed)
    names = ["train.py", "r.txt", "out/r.txt", "é \n'.bin"]
    queued, running, last = [Job(project, name) for name in "abc"], [], {}
    for step in range(60):
        name, text, dice = chance.choice(names), f"<{step}>", chance.random()
        if queued and (dice < 0.15 or not running):
            running.append(queued.pop().start())
        elif dice < 0.25:
            # A push replaces only what it sent.
            if contents(project).get(name) in (None, "one", last.get(("push", name))):
                push(project, name, text)
                last["push", name] = text
        elif running and dice < 0.65:
            job = chance.choice(running)
            if chance.random() < 0.5:
                (job.root / name).unlink(missing_ok=True)
            write(job.root / name, text)
            last[job.name, name] = text
        elif running:
            job = chance.choice(running)
            work = job.show if dice < 0.9 else job.end
            if _killed_after(chance.randrange(16), work) or dice >= 0.9:
                running.remove(job)
    for record in project.parents[1].glob("sessions/*"):
        write(record / files.CLOSED, "{}")

    settling.settle_finished(str(project))

    assert (set(last.values()) - set(contents(project).values()), copies(project)) == (set(), [])


@pytest.mark.parametrize("first_job", ["ends", "is killed"])
def test_a_chain_goes_on_from_a_checkpoint_that_was_pulled_but_takes_no_later_push(
    project, first_job
):
    for name in ("step", "config"):
        write(project / name, "1")
    first = Job(project, "a", "train.py", "step", "config").start()
    first.run("printf 2 >step; printf 2 >config; printf generated >train.py")
    first.show()
    second = Job(project, "b", "train.py", "step", "config")
    first.run("printf 33 >step; printf 33 >config; printf again >train.py")
    if first_job == "ends":
        first.end()
    push(project, "config", "pushed")

    assert contents(second.start().root) == {"train.py": "generated", "step": "33", "config": "2"}
    second.run("printf 4 >step")
    second.end()
    assert [contents(project)[name] for name in ("step", "step.before-b")] == ["4", "33"]


def test_a_script_that_only_the_cluster_has_runs_as_it_was_submitted_too(project):
    write(project / "made_there.py", "one")
    job = Job(project, "a")
    write(project / "made_there.py", "two")

    assert job.start().run("cat made_there.py") == "one"
