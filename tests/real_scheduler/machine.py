"""This machine as a site, with a config file and state of its own. It clears away all it made."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from subprocess import TimeoutExpired

import tomlkit

from jupyterlab_gpu.client.cancellation import Cancellation
from jupyterlab_gpu.client.cli.display import Display
from jupyterlab_gpu.client.control import addresses
from jupyterlab_gpu.client.errors import Failure, bad_input, one_of
from jupyterlab_gpu.client.launch.plan import find_scheduler
from jupyterlab_gpu.client.prompter import Nobody
from jupyterlab_gpu.client.remote.caller import Caller
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.sites.request import LoginSettings
from jupyterlab_gpu.client.sites.site import Site, known_sites
from jupyterlab_gpu.record import files
from tests.real_scheduler.commands import LocalClient, poll, run
from tests.real_scheduler.dialects import DIALECTS
from tests.waiting import wait_for

#: The time limit of most jobs, so that one ends even if the checks are killed outright.
MINUTES = 10
SUBMIT_SECONDS = 30
# Where Jupyter and IPython would otherwise write in the user's home folder.
JUPYTERS_FOLDERS = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")


class Machine:
    """As a context manager, it changes this process's folder and variables."""

    def __init__(self, parent, settings, patience):
        """`settings` are the user's, as in a config file."""
        self.settings, self.patience = settings, patience
        self._parent = parent
        self._clients, self._ended = [], set()
        #: What must be done first at the end of a check, or of the run.
        self.undo = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as made:
            self.folder = Path(tempfile.mkdtemp(prefix="gpunb-check-", dir=self._parent)).resolve()
            made.callback(self._remove_folders)
            self.work, self.config = self.folder / "work", self.folder / "config.toml"
            self.work.mkdir()
            os.chdir(self.work)
            os.environ.update(GPUNB_CONFIG=str(self.config), PWD=str(self.work))
            os.environ.update(XDG_STATE_HOME=f"{self.folder}/client")
            os.environ.update(XDG_CACHE_HOME=f"{self.folder}/cache")
            self._find_scheduler(made)
            self._configure()
            made.callback(self.clear_away)
            self._made = made.pop_all()
        return self

    def __exit__(self, *_):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        self._made.close()

    def _find_scheduler(self, made):
        # The contract's jobs have folders that `gpunb list` could not read.
        login = LoginSettings("local", None, state_dir=f"{self.folder}/contract")
        caller = Caller(Display(False), Nobody(), Cancellation())
        self.node = made.enter_context(SiteLogin(login, caller)).login_node()
        request = replace(Site("local").request(), scheduler=self.settings.get("scheduler"))
        self.scheduler = find_scheduler(request, self.node.survey)
        if self.scheduler.name not in DIALECTS:
            raise bad_input(
                f"No {one_of(SCHEDULERS[name].title for name in DIALECTS)} was found here.",
                advice="Run this on a login node, in a shell where you can submit a job.",
            )
        self.dialect = DIALECTS[self.scheduler.name]
        if self.scheduler.list_jobs(self.node.survey.user, ["gpunb"], (), self.node.ask) is None:
            raise Failure(
                f"{self.scheduler.title} does not answer gpunb, so nothing was checked.",
                advice="If its own commands work here, report what this prints:\n"
                f"gpunb doctor local --scheduler {self.scheduler.name} --verbose",
            )

    def _configure(self):
        lines = [f"export {n}={shlex.quote(f'{self.folder}/{n}')}" for n in JUPYTERS_FOLDERS]
        pre = self.folder / "pre.sh"
        pre.write_text("\n".join([*lines, self.settings.get("pre", ""), ""]))
        site = {
            **self.settings,
            "scheduler": self.scheduler.name,
            "state_dir": f"{self.folder}/cluster",
            "time": f"{MINUTES}m",
            "pre": f". {shlex.quote(str(pre))}",
            "venv": sys.prefix,
            "no_browser": True,
        }
        self.config.write_text(tomlkit.dumps({"sites": {"local": site}}))
        self.request = known_sites()["local"].request()

    # ------------------------------------------------------------ gpunb

    def start(self, verb, *arguments):
        self._clients.append(LocalClient([verb, "local", *arguments], self.patience))
        return self._clients[-1]

    def connect(self, *options):
        return self.start("connect", "--new", "--json", *options)

    def row(self, session):
        """What `gpunb list` says of a session."""
        rows = self.start("list", "--json").json()
        return next(row for row in rows if row["session"] == session)

    def passing(self, *words):
        """The options that pass these to the scheduler, beside the user's own."""
        words = (*self.request.resources.scheduler_args, *words)
        return [f"--scheduler-arg={word}" for word in words]

    # ------------------------------------------------------------ the scheduler's own commands

    def version(self):
        found = re.search(self.dialect.version_pattern, run(self.dialect.version).text)
        return found and found[1]

    def details(self, job_id):
        return run(f"{self.dialect.show} {shlex.quote(job_id)}").text

    def cancel(self, job_id):
        return run(f"{self.dialect.cancel} {shlex.quote(job_id)}")

    def is_live(self, job_id):
        """Also if the scheduler does not say."""
        if job_id not in self._ended and re.search(self.dialect.over, self.details(job_id)):
            self._ended.add(job_id)
        return job_id not in self._ended

    def submitted(self):
        """The ids that submit commands have printed in our folder. No other job is ever touched."""
        logs = self.folder.glob(f"*/sessions/*/{files.LAUNCHER_LOG}")
        ids = (self.scheduler.submitted_id(log.read_text(errors="replace")) for log in logs)
        return sorted(filter(None, ids))

    def live_jobs(self):
        return list(filter(self.is_live, self.submitted()))

    # ------------------------------------------------------------ what is left

    def processes(self):
        """On this machine, those that were started for the checks, by their ids."""
        mark, found = f"GPUNB_CONFIG={self.config}\0".encode(), {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_bytes()
        return found

    def secrets(self):
        """The files that hold a session's token or key."""
        tokens = {url.partition("token=")[2] for each in self._clients for url in each.urls()}
        found = []
        for path in filter(Path.is_file, self.folder.rglob("*")):
            with contextlib.suppress(FileNotFoundError):
                text = path.read_text(errors="replace")
                if path.name in (files.TOKEN, files.KEY) or any(t in text for t in tokens):
                    found.append(str(path))
        return found

    def assert_nothing_left(self):
        def left():
            return [*self.live_jobs(), *self.processes().values(), *self.secrets()]

        poll(lambda: not left(), lambda: f"these to go: {left()}")

    def describe(self):
        """For a check that has failed."""
        logs = sorted(self.folder.glob("*/sessions/*/*log"), key=os.path.getmtime)[-4:]
        parts = [*map(str, self._clients[-4:])]
        parts += [f"{log}:\n{log.read_text(errors='replace')[-2000:]}" for log in logs]
        return "\n".join(parts)

    def clear_away(self):
        """Ends our processes and jobs, without relying on the gpunb that is being checked."""
        with contextlib.ExitStack() as steps:  # each is tried, from the last, whatever fails
            steps.callback(self._end_jobs)
            steps.callback(self._end_clients)
            steps.callback(self.undo.close)

    def _end_clients(self):
        for client in self._clients:
            client.signal(signal.SIGKILL)
        wait_for(lambda: all(each.status is not None for each in self._clients), "gpunb to end")
        self._clients.clear()

    def _end_jobs(self):
        cancelled, give_up = set(), time.monotonic() + SUBMIT_SECONDS

        def all_gone():
            # A submit command may be under way, so its process is looked for before its id.
            submitting = self.processes() and time.monotonic() < give_up
            live = self.live_jobs()
            cancelled.update(id for id in set(live) - cancelled if self.cancel(id).status == 0)
            return not (submitting or live)

        try:
            poll(all_gone, "the jobs to end")
        except (AssertionError, TimeoutExpired) as error:
            jobs = " ".join(sorted(set(self.submitted()) - self._ended))
            advice = f"Cancel them yourself: {self.dialect.cancel} {jobs}"
            raise Failure(f"These jobs were not seen to end: {jobs}", advice=advice) from error
        finally:
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        # A job that was killed outright leaves its secrets, which are not the next check's fault.
        for path in self.secrets():
            Path(path).unlink(missing_ok=True)

    def _remove_folders(self):
        sockets = addresses.folder()
        shutil.rmtree(sockets)
        with contextlib.suppress(OSError):  # unless the user's own gpunb is using it
            sockets.parent.rmdir()
        os.chdir(self.folder.parent)
        shutil.rmtree(self.folder)
