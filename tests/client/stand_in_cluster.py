"""A login node for quick tests: real bash and real records, with stand-ins for Slurm's commands.

No job runs. A test plays the job, by listing it and writing its files at times on the fake clock.
"""

import re
import subprocess

from jupyterlab_gpu.client import ssh
from jupyterlab_gpu.client.launch.owner import SessionOwner
from jupyterlab_gpu.client.launch.renew import renew
from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.remote.login_node import LoginNode
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.sites.request import LoginSettings, Request
from jupyterlab_gpu.client.ssh.connection import BASH, Output
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ready, Started, job_name, to_json
from tests.client.fakes import FakeAccess, FakeConnection, new_caller
from tests.client.stand_ins import folder_of_tools, stand_in
from tests.waiting import PATIENCE, wait_for

REQUEST = Request("lab", scheduler="slurm")

# Each job is a file in $SLURM/jobs, named by its id, that holds its line of squeue.
_DOWN = '[ ! -e "$SLURM/down" ] || { echo "Unable to contact slurm controller"; exit 1; }'
_COMMANDS = {
    "sbatch": """
        while [ -e "$SLURM/hold" ]; do sleep 0.02; done
        [ ! -e "$SLURM/rejection" ] || { cat "$SLURM/rejection"; exit 1; }
        id=17; while [ -e "$SLURM/jobs/$id" ]; do id=$((id + 1)); done
        echo "gpunb;;$id;;gpunb-${PWD##*/};;PENDING;;n/a;;N/A;;gpu;;1;;Resources" >"$SLURM/jobs/$id"
        echo "Submitted batch job $id"
    """,
    "squeue": f'{_DOWN}; cat "$SLURM"/jobs/* 2>/dev/null; exit 0',
    "scancel": f"""{_DOWN}
        for no in "$SLURM/refusal" "$SLURM/refusal$1"; do
            [ ! -e "$no" ] || {{ cat "$no"; exit 1; }}
        done
        [ ! -e "$SLURM/slow" ] || exit 0
        line=$(sed -E 's/PENDING|RUNNING/CANCELLED/' "$SLURM/jobs/$1")
        echo "$line" >"$SLURM/jobs/$1"
    """,
    "sinfo": "echo 'gpunb;;gpu;;gpu:A100:4;;(null);;2:00:00'",
    "scontrol": "exit 1",
}


class StandInCluster:
    def __init__(self, tmp_path, home, clock, monkeypatch):
        self.clock = clock
        self.state_dir = home / ".gpunb"
        self.calls = []  # (when, shell text)
        self.bytes_moved = 0
        self._hooks = []
        self._slurm = tmp_path / "slurm"
        (self._slurm / "jobs").mkdir(parents=True)
        (self._slurm / "slurm.conf").write_text("ClusterName=test\n")
        self._tools = folder_of_tools(tmp_path / "bin")
        for name, script in _COMMANDS.items():
            stand_in(self._tools / name, script)
        self._environment = {
            "PATH": str(self._tools),
            "HOME": str(home),
            "SLURM": str(self._slurm),
            "SLURM_CONF": str(self._slurm / "slurm.conf"),
        }
        self.state_dir.mkdir()
        (self.state_dir / "sessions").mkdir(mode=0o700)
        # A payload that lists no files is whole, which saves the upload.
        uploaded = self.state_dir / "payload" / payload.digest()
        uploaded.mkdir(parents=True)
        (uploaded / "contents").touch()
        (uploaded / payload.PACKAGE.name).symlink_to(payload.PACKAGE)
        self.access = FakeAccess(clock, lambda: _BashConnection(self))
        monkeypatch.setattr(ssh, "access_to", lambda login: self.access)
        monkeypatch.setattr(LoginNode, "watch_time", self._watch_on_the_clock)

    # ------------------------------------------------------------ clients

    def new_owner(self):
        """The SessionOwner of a new command, with its Caller."""
        site = SiteLogin(LoginSettings("lab", "login"), new_caller())
        return SessionOwner(site), site.caller

    def log_in(self):
        """The LoginNode of a new command."""
        return self.new_owner()[0].login_node()

    def submit(self):
        """A session that some earlier command has queued."""
        return self.new_owner()[0].start(REQUEST, new=True)

    def renew(self, session):
        """Queues that session's next job, as another command."""
        return renew(self.log_in(), session.id, lambda _: REQUEST, now=False)

    def before(self, call, action):
        """Calls `action` once, just before that function of scripts/login_node/ next runs."""
        self._hooks.append((call, action))

    def lose_the_network(self):
        self.access.is_up = False
        self.access.connections[-1].drop()

    # ------------------------------------------------------------ the scheduler

    @property
    def jobs(self):
        """Each job's state, by its id."""
        return {path.name: path.read_text().split(";;")[3] for path in self._slurm.glob("jobs/*")}

    @property
    def query_times(self):
        return [when for when, call in self.calls if re.match("ask .* squeue ", call)]

    def list_job(self, session, state, why="None", start="N/A"):
        node = "besso" if state == "RUNNING" else "n/a"
        row = ["gpunb", "17", job_name(session.id), state, node, str(start), "gpu", "1", why]
        (self._slurm / "jobs" / "17").write_text(";;".join(row) + "\n")

    def forget_job(self):
        (self._slurm / "jobs" / "17").unlink()

    def go_down(self):
        (self._slurm / "down").touch()

    def come_up(self):
        (self._slurm / "down").unlink()

    def reject_jobs(self, words):
        (self._slurm / "rejection").write_text(words)

    def refuse_to_cancel(self, words, job_id=""):
        """Refuses for that job, or else for all."""
        (self._slurm / f"refusal{job_id}").write_text(words)

    def keep_listing_cancelled_jobs(self):
        """As PBS and LSF do, until a job's last process has gone."""
        (self._slurm / "slow").touch()

    def hold_sbatch(self):
        (self._slurm / "hold").touch()

    def release_sbatch(self):
        (self._slurm / "hold").unlink(missing_ok=True)
        self._await_launchers()

    # ------------------------------------------------------------ the job

    def folder(self, session):
        return self.state_dir / "sessions" / session.id

    def write(self, session, name, text=""):
        (self.folder(session) / name).write_text(text)

    def start_job(self, session):
        self.list_job(session, "RUNNING")
        self.write(session, files.STARTED, to_json(Started("17", "besso")))

    def make_ready(self, session):
        self.write(session, files.READY, to_json(Ready(["besso"], 7778)))

    # ------------------------------------------------------------ for the connection

    def run(self, script):
        call = re.search(rb"^mark=\S+; (.*?); section end;", script, re.M | re.S)[1].decode()
        for hook in [each for each in self._hooks if re.search(rf"(^|; ){each[0]} ", call)]:
            self._hooks.remove(hook)
            hook[1]()
        self.calls.append((self.clock.now, call))
        done = subprocess.run(
            BASH, input=script, env=self._environment, capture_output=True, timeout=PATIENCE
        )
        self._await_launchers()
        self.bytes_moved += len(script) + len(done.stdout)
        return Output.decoded(done.returncode, done.stdout, done.stderr)

    def _await_launchers(self):
        """Keeps the fake clock from running ahead of the real sbatch."""
        if not (self._slurm / "hold").exists():
            for launcher in self.state_dir.glob(f"sessions/*/{files.LAUNCHER}"):
                wait_for(launcher.with_name(files.LAUNCHER_EXIT).exists, "sbatch to exit")

    def _watch_on_the_clock(self, seconds):
        self.clock.sleep_until_something_happens(seconds)
        return 0


class _BashConnection(FakeConnection):
    inherits_environment = True

    def __init__(self, cluster):
        super().__init__()
        self._cluster = cluster

    def reply_to(self, script):
        return self._cluster.run(script) if script else Output(0, "", "")
