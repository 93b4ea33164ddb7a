"""Runs the checks on this machine's scheduler, and prints a table. See scripts/check-scheduler."""

import shlex
import signal
import sys
import time
from pathlib import Path

import click
import pytest

from jupyterlab_gpu import __version__
from jupyterlab_gpu.client.cli.display import Display
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sites import settings
from tests.real_scheduler.machine import Machine
from tests.real_scheduler.results import Results

HERE = Path(__file__).resolve().parent
SETTINGS = [each for each in settings.RESOURCES if each.key not in ("time", "devices", "launch")]
SETTINGS += [settings.ALL[key] for key in ("modules", "pre", "route")]


def gpunbs_option(setting):
    def check(context, option, value):
        try:
            setting.check(value or "")
        except ValueError as error:
            raise click.BadParameter(str(error)) from error
        return value

    names = [*setting.flags.split(), setting.key]
    return click.Option(
        names, metavar=setting.metavar, multiple=setting.repeats, help=setting.help, callback=check
    )


@click.command(params=list(map(gpunbs_option, SETTINGS)))
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, writable=True),
    default=Path.home(),
    help="Where to make the run's own folder, which the nodes must see. Your home unless told.",
)
@click.option(
    "--patience",
    type=click.IntRange(0),
    default=5,
    metavar="MINUTES",
    help="How long each job may wait in the queue (5).",
)
@click.option(
    "--fill-with",
    metavar="'OPTIONS'",
    help="Check a full queue, with gpunb's options for a job of which only one can run at a time.",
)
@click.option("--stop-server", metavar="COMMAND", help="Check an outage, which this begins.")
@click.option("--start-server", metavar="COMMAND", help="What ends that outage.")
@click.option(
    "-k", "only", default="", metavar="EXPRESSION", help="Only some checks, as in pytest."
)
def main(folder, patience, fill_with, stop_server, start_server, only, **given):
    """Checks gpunb against this machine's PBS, LSF or Slurm, with small real jobs.

    Give the options that a job needs at your site, as in -p gpu -A lab.
    """
    if bool(stop_server) != bool(start_server):
        raise click.UsageError("Give both --stop-server and --start-server, or neither.")
    allowed = {
        "--fill-with": fill_with and words_of(fill_with),
        "--stop-server": stop_server,
        "--start-server": start_server,
    }
    given = {key: value for key, value in given.items() if value}
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with Machine(folder, given, patience * 60) as machine:
            status = run_checks(machine, allowed, only)
    except Failure as failure:
        Display(False).fail(failure)
        status = failure.status
    sys.exit(status)


def words_of(options):
    try:
        return shlex.split(options)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--fill-with") from error


def run_checks(machine, allowed, only):
    title = f"{machine.scheduler.title} ({machine.version() or 'of an unknown version'})"
    print(f"Checking {title}, with jobs from {machine.folder}")
    results, began = Results(machine, allowed), time.monotonic()
    status = pytest.main([str(HERE), f"-c{HERE}/checks.ini", "-k", only], plugins=[results])
    minutes = (time.monotonic() - began) / 60
    print(
        f"\ngpunb {__version__} on {title}, {time.strftime('%Y-%m-%d')}, in {minutes:.1f} minutes"
    )
    request = ", ".join(f"{key} {value}" for key, value in machine.settings.items())
    print(f"Options: {request or 'none'}\n\n{results.table()}")
    return int(status)


if __name__ == "__main__":
    main(prog_name="scripts/check-scheduler")
