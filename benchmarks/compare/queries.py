"""How often each scheduler is asked, while a job waits and then while its session is open."""

import time

from tests.cluster.rig import STATE

COMMANDS = ("squeue", "sinfo", "scontrol", "qstat", "qconf")
HELD = {
    "slurm": ("login", "--scheduler-arg=--hold"),
    "gridengine": ("zrek", "--host=login", "--module=jupyterlab/4", "--scheduler-arg=-h"),
}
RELEASE = {"slurm": "scontrol release {}", "gridengine": "qrls {}"}


def scheduler_queries(rig, _rounds):
    log = STATE / "site/home/alice/queries"
    for command in COMMANDS:
        rig.wrap(command, f'echo "$(uname -n) {command}" >>~/queries; exec $real "$@"')

    def count_for(minutes, title):
        log.write_text("")
        time.sleep(60 * minutes)
        asked = log.read_text().splitlines()
        slurm = sum(line.startswith("login s") for line in asked) / minutes
        gridengine = sum(line.startswith("login q") for line in asked) / minutes
        print(f"  {title:28} Slurm {slurm:g}, Grid Engine {gridengine:g}", flush=True)

    print("The client's queries, in a minute")
    clients = {name: rig.connect(*request) for name, request in HELD.items()}
    jobs = {name: c.event("queued", lambda e: e["job_id"])["job_id"] for name, c in clients.items()}
    count_for(1, "the first minute of waiting")
    count_for(1, "the second")
    count_for(1, "the third")
    for name, client in clients.items():
        rig.on("login", RELEASE[name].format(jobs[name]))
        client.event("ready")
    count_for(1, "connected")
    rig.interrupt_clients()
