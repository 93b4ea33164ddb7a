"""The test cluster, as a test sees it."""

import contextlib
import ctypes
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import requests

from tests.cluster.client import Client
from tests.cluster.jupyter import Jupyter
from tests.cluster.terminal import Terminal
from tests.waiting import PATIENCE, wait_for

SCRIPT = str(Path(__file__).with_name("cluster"))
ROOT = Path(os.environ.get("RIG_DIR", "/var/tmp/gpunb-cluster"))
SOFTWARE = ROOT / "software"
# Each of pytest's workers has a cluster of its own. Two checkouts need a RIG_NAME and RIG_DIR each.
NAME = os.environ["RIG_NAME"] = os.getenv("RIG_NAME", "") + os.getenv("PYTEST_XDIST_WORKER", "")
STATE = ROOT / f"state{NAME}"
MACHINES = ("laptop", "login", "besso", "kaiju1", "whole1", "whole2", "solo")
UIDS = {"dev": 2000, "alice": 2001, "bob": 2002, "carol": 2003, "dave": 2004}
# Has the background process end each login once nobody uses it. It must then exit by itself.
END_PARAMIKOS_LOGINS = """
from contextlib import suppress
from jupyterlab_gpu.client.control.addresses import published
from jupyterlab_gpu.client.errors import Failure
for address in published("background"):
    with suppress(OSError, Failure), address.connect() as listing:
        for login in listing.ask("logins")["places"]:
            with address.connect() as use:
                use.ask("use", login=login)
                use.send("end_after_use")
                use.socket.shutdown(1)
                use.socket.recv(1)
"""


def namespace_of(machine):
    return f"/run/netns/gpunb{NAME}-{machine}"


class Rig:
    """One test's handle on the cluster. What it puts in `undo` runs at the end of the test."""

    def __init__(self):
        self.undo = contextlib.ExitStack()
        self._clients = []

    @staticmethod
    def control(*arguments):
        """Runs the `cluster` script, which must succeed, and returns its output."""
        done = subprocess.run(
            [SCRIPT, *arguments], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
        assert done.returncode == 0, f"{arguments}: {done.stdout}{done.stderr}"
        return done.stdout

    @classmethod
    def boot(cls, variants):
        """Starts the cluster anew, unless it is up as these variants."""
        now = STATE / "variants"
        if not now.exists() or set(now.read_text().split()) != set(variants):
            cls.control("down")
            try:
                cls.control("up", *variants)
            except AssertionError:
                now.unlink(missing_ok=True)  # or the next test would take it to be up
                raise

    @property
    def slurm_version(self):
        """The running Slurm's version, such as (24, 11)."""
        return tuple(map(int, re.findall(r"\d+", self.on("login", "sinfo --version"))[:2]))

    @property
    def has_cgroups(self):
        return (STATE / "cgroups").exists()

    # ------------------------------------------------------------ the user

    def start(self, *arguments, env=()):
        """Starts gpunb on the laptop. `env` is words for env(1): variables, or -C FOLDER."""
        client = Client([SCRIPT, "laptop", "env", *env, "gpunb", *map(str, arguments)])
        self._clients.append(client)
        return client

    def gpunb(self, *arguments):
        """Runs gpunb on the laptop to its end, whatever its status."""
        return self.start(*arguments).finish()

    def sessions(self, *arguments):
        """The rows that `gpunb list` prints."""
        return json.loads(self.gpunb("list", *arguments, "--json").stdout)

    def connect(self, *arguments):
        return self.start("connect", *arguments, "--json", "--no-browser")

    def jupyter(self, client):
        """Waits until the client is ready, and returns its session's Jupyter."""
        return self.jupyter_at(client.event("ready")["url"])

    def jupyter_at(self, url):
        return Jupyter(url, lambda: self.network("laptop"))

    def get(self, url, **options):
        """An HTTP request from the laptop, whatever proxy this machine has."""
        with self.network("laptop"), requests.Session() as web:
            web.trust_env = False
            return web.get(url, timeout=PATIENCE, **options)

    def terminal(self):
        terminal = Terminal([SCRIPT, "laptop"])
        self.undo.callback(terminal.close, force=True)
        return terminal

    def configure(self, text):
        """Appends to gpunb's config file on the laptop."""
        self.write("dev", ".config/gpunb/config.toml", text)

    # ------------------------------------------------------------ the machines

    def on(self, machine, script, user="root"):
        """Runs a bash script on a machine, and returns its output. It must succeed."""
        become = []
        if user != "root":
            # On the laptop, the site's users are strangers with no account.
            groups = "--clear-groups" if machine == "laptop" else "--init-groups"
            ids = (f"--reuid={UIDS[user]}", f"--regid={UIDS[user]}", groups)
            become = ["setpriv", *ids, "env", f"HOME=/home/{user}"]
            script = f"cd 2>/dev/null; {script}"
        return self.control("on", machine, *become, "bash", "-c", script).strip()

    def home(self, user="alice"):
        return STATE / ("laptop" if user == "dev" else "site") / "home" / user

    def write(self, user, name, text, mode=0o644):
        """Append to a file in a user's home folder, making it if need be."""
        path = self.home(user) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)
        path.chmod(mode)
        # A running client's files come and go meanwhile, which `chown -R` takes for an error.
        find = ["find", self.home(user), "-ignore_readdir_race", "!", "-uid", str(UIDS[user])]
        chown = ["chown", "-h", f"{UIDS[user]}:{UIDS[user]}", "{}", "+"]
        subprocess.run([*find, "-exec", *chown], check=True)

    def wrap(self, command, script):
        """Put a site's wrapper script in front of a scheduler's command, which it calls $real."""
        text = f"#!/bin/bash\nreal=/run/schedulers/bin/{command}\n{script}\n"
        self.write("alice", f".local/bin/{command}", text, 0o755)

    def use_local_wheels(self, user="alice"):
        """Has the user's pip install from the cluster's folder of wheels, in place of PyPI."""
        settings = f"[global]\nno-index = true\nfind-links = {SOFTWARE}/wheels\ncompile = false\n"
        self.write(user, ".config/pip/pip.conf", settings)

    def add_kernel(self, name, python, **extras):
        """Gives alice a kernelspec, in which the words of `python` start ipykernel."""
        argv = [*map(str, python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": name, "language": "python", **extras}
        self.write("alice", f".local/share/jupyter/kernels/{name}/kernel.json", json.dumps(spec))

    def wait_for_file(self, path, holds=lambda text: True):
        wait_for(lambda: path.exists() and holds(path.read_text()), path)

    def folder(self, session):
        """The folder of one of alice's sessions."""
        return self.home() / ".gpunb/sessions" / session

    def filesystem(self, machine):
        """The machine's root folder, as a path on this one."""
        return Path("/proc", (STATE / f"{machine}.pid").read_text().strip(), "root")

    @contextlib.contextmanager
    def network(self, machine):
        """Sockets that this thread makes meanwhile belong to the machine."""

        def enter(namespace):
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

        with open("/proc/thread-self/ns/net") as ours, open(namespace_of(machine)) as its:
            enter(its)
            try:
                yield
            finally:
                enter(ours)

    def occupy(self, machine, port, host="127.0.0.1"):
        """Listens on a port of the machine, until the end of the test."""
        with self.network(machine):
            return self.undo.enter_context(socket.create_server((host, port)))

    def configure_sshd(self, machine, *lines):
        """Adds settings to the machine's sshd for new connections, until the end of the test."""
        settings = self.filesystem(machine) / "run/sshd/test.conf"

        def reload():
            before = self.sshd_log(machine).count("Server listening on 0.0.0.0")
            self.on(machine, "kill -HUP $(</run/sshd.pid)")
            wait_for(lambda: self.sshd_log(machine).count("listening on 0.0.0.0") > before, "sshd")

        if not settings.exists():
            self.undo.callback(reload)
            self.undo.callback(settings.unlink)
        with settings.open("a") as file:
            file.write("\n".join([*lines, ""]))
        reload()

    def sshd_log(self, machine):
        return (STATE / f"log/sshd.{machine}").read_text()

    def watch_logins(self, machine="login"):
        """Returns a function that counts what the machine's sshd has logged since."""
        start = len(self.sshd_log(machine))
        return lambda pattern="^Accepted": len(
            re.findall(pattern, self.sshd_log(machine)[start:], re.M)
        )

    def firewall(self, machine, ports, verdict="reject with tcp reset"):
        """Closes ports until the end of the test. Returns a function that opens them sooner."""
        table = f"inet wall{ports.replace('-', '_')}"
        chain = f"add chain {table} rx {{ type filter hook input priority 0; }}"
        rule = f"add rule {table} rx iifname eth0 tcp dport {ports} {verdict}"
        self.on(machine, f"nft 'add table {table}; {chain}; {rule}'")
        remove = functools.partial(
            self.on, machine, f"nft 'add table {table}; delete table {table}'"
        )
        self.undo.callback(remove)
        return remove

    def cut_link(self):
        """Silently drops every packet between the laptop and the login node."""
        self.undo.callback(self.restore_link)
        self.control("link", "cut")

    def restore_link(self):
        self.control("link", "restore")

    def kill_ssh(self):
        """Ends the laptop's connections. paramiko's are ended at sshd, to spare what holds them."""
        return self.kill("^ssh ") or self.kill("^sshd.*: alice")

    def end_shared_logins(self):
        """Ends the logins that linger for later commands, as enough idle time would."""
        folder = self.filesystem("laptop") / "tmp/gpunb-ssh-2000"
        for master in folder.glob("????????????-????????"):
            self.on("laptop", f"ssh -S /tmp/{folder.name}/{master.name} -O exit x || :", "dev")
        if any(folder.glob("control.*/background-*.json")):
            self.on("laptop", f"{SOFTWARE}/gpunb/bin/python -c '{END_PARAMIKOS_LOGINS}'", "dev")

    def add_complex(self, definition, host, value):
        """Adds a resource to Grid Engine and to one host, until the end of the test."""
        change = "qconf -sc >/tmp/sc; {}; qconf -Mc /tmp/sc".format
        self.on("login", change(f"echo '{definition}' >>/tmp/sc"))
        self.undo.callback(
            self.on, "login", change(f"sed -i '/^{definition.split()[0]} /d' /tmp/sc")
        )
        self.on("login", f"qconf -aattr exechost complex_values {value} {host}")
        self.undo.callback(self.on, "login", f"qconf -dattr exechost complex_values {value} {host}")

    def delay_home(self, seconds=3):
        """Each machine caches alice's home for that long, as NFS does, until the end of the test.

        A file that a machine has looked for stays missing there, and an old size stays too.
        """
        caches = ",".join(f"{what}_timeout={seconds}" for what in ("negative", "attr", "entry"))
        for machine in MACHINES[1:]:
            self.on(machine, f"bindfs -o nonempty,{caches} {self.home()} /home/alice")
            self.undo.callback(self.on, machine, "umount --lazy /home/alice")

    def container(self, python):
        """The options for an image with nothing of its own but /mark, and a PATH to `python`."""
        folders = "image/{etc,usr,tmp,proc,sys,dev,home,var/tmp,.singularity.d/env}"
        links = "for name in bin lib lib64; do ln -s usr/$name image; done"
        self.on("login", f"mkdir -p {folders}; touch image/mark; {links}", "alice")
        variables = f"export PATH={python}/bin:/usr/bin LD_LIBRARY_PATH=/.singularity.d/libs\n"
        self.write("alice", "image/.singularity.d/env/90-path.sh", variables)
        binds = ("--bind", "/usr", "--bind", SOFTWARE)
        return ("--module", "apptainer", "--container", "~/image", *binds)

    def take_all_a100s(self):
        """Has a job of bob's hold all four A100s, and returns its id."""
        job = self.on("login", "sbatch --parsable -G A100:4 -t 60 --wrap 'sleep 3600'", "bob")
        self.undo.callback(self.on, "login", f"scancel {job}")
        wait_for(lambda: self.on("login", f"squeue -h -j {job} -t running"), "bob's job")
        return job

    def jobs(self):
        """The names of gpunb's jobs in both schedulers, whatever a script has named them."""
        slurms = "squeue -h -o 'job_name: %j|%o %Z'"
        # Asked for by its number, a job of Grid Engine's outlasts its line in the listing.
        grid_engines = "qstat -u '*' | awk 'NR > 2 {print $1}' | uniq | xargs -rn1 qstat -j"
        listing = self.on("login", f"{slurms}; {grid_engines} 2>&1 || :")
        jobs = re.findall(r"^job_name: +([^|\n]*)(.*?)(?=^job_name:|\Z)", listing, re.M | re.S)
        signs = r"\bjob\.sh\b|/sessions/"
        return [name for name, rest in jobs if name.startswith("gpunb-") or re.search(signs, rest)]

    def processes(self):
        """Every user's processes on every machine, as (pid here, command line)."""
        machines = {os.stat(namespace_of(machine)).st_ino for machine in MACHINES}
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                uid = int(re.search(r"Uid:\s+(\d+)", (process / "status").read_text())[1])
                if uid in UIDS.values() and (process / "ns/net").stat().st_ino in machines:
                    words = (process / "cmdline").read_bytes().replace(b"\0", b" ")
                    found.append((int(process.name), words.decode(errors="replace")))
        return found

    def running(self, start):
        """The command lines of users' processes that begin with this text."""
        return [line for _, line in self.processes() if line.startswith(start)]

    def kill(self, pattern, number=signal.SIGKILL):
        """Signals users' processes whose command lines match, and returns their pids."""
        matches = [pid for pid, command in self.processes() if re.search(pattern, command)]
        for pid in matches:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return matches

    def remove_private_folders(self, node):
        """Removes what a killed job left in the node's /tmp, and checks that it was private."""
        for folder in self.filesystem(node).glob("tmp/gpunb-????????"):
            assert folder.stat().st_mode & 0o077 == 0
            shutil.rmtree(folder, ignore_errors=True)

    def files_holding(self, secret):
        """The files in any home folder or /tmp that hold one of the lines of `secret`."""
        places = [STATE / "site/home", STATE / "laptop/home", STATE / "small"]
        places += [self.filesystem(machine) / "tmp" for machine in MACHINES]
        skipped = ("--exclude-dir=.ssh", "--exclude-dir=site-packages")
        search = ["grep", "-rlsF", "-D", "skip", *skipped, "-f", "-", *places]
        found = subprocess.run(search, input=secret, capture_output=True, text=True).stdout
        return [Path(line) for line in found.splitlines()]

    # ------------------------------------------------------------ between tests

    def interrupt_clients(self):
        for client in self._clients:
            client.signal(signal.SIGINT)
        for client in self._clients:
            client.finish()

    def leftovers(self):
        """The jobs, processes, secrets and temporary folders that are still there."""
        tokens = [url.partition("token=")[2] for client in self._clients for url in client.urls()]
        secrets = self.files_holding("\n".join(["BEGIN PRIVATE KEY", *tokens]))
        runtime = [
            path for m in MACHINES for path in self.filesystem(m).glob("tmp/gpunb-???[!-]????")
        ]
        runtime += self.filesystem("login").glob("tmp/gpunb-hop-*")
        return [*self.jobs(), *self.processes(), *secrets, *runtime]

    def assert_nothing_left(self):
        def all_gone():
            if not any("bin/gpunb" in line for _, line in self.processes()):
                self.end_shared_logins()
            return not self.leftovers()

        wait_for(all_gone, lambda: f"these to go: {self.leftovers()}", 30)

    def reset(self):
        self.undo.close()
        self.on("login", "squeue -h -o %i | xargs -r scancel; qdel -u '*' || true")
        wait_for(lambda: not self.kill(""), "users' processes to end")
        wait_for(lambda: not self.on("login", "squeue -h; qstat -u '*'"), "the queues to empty")
        for machine in MACHINES:
            tmp = self.filesystem(machine) / "tmp"
            owned = ["-mindepth", "1", "-maxdepth", "1", "!", "-user", "root"]
            subprocess.run(["find", tmp, *owned, "-exec", "rm", "-rf", "{}", "+"], check=False)
        self.control("reset")

    def describe(self):
        """The queues, the clients' output and the sessions' logs, for a failed test's report."""
        logs = sorted((STATE / "site/home").glob("*/.gpunb/sessions/*/*log"))
        parts = [self.on("login", "squeue; qstat -u '*'; true"), *map(str, self._clients)]
        parts += [f"{log}:\n{log.read_text(errors='replace')[-3000:]}" for log in logs]
        return "\n".join(parts)
