"""`gpunb gpus`: shows a site's GPUs, and how many are free."""

import functools
import json
import sys

import click

from ... import shell
from ...launch.free_gpus import read_gpu_pools
from ...launch.plan import find_scheduler
from ...schedulers.gpu_pools import GpuPool
from ...sites import settings
from ...sites.site import Site
from ...units import format_duration
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import columns, write
from ..site_command import SiteCommand


@click.command(
    "gpus",
    cls=SiteCommand,
    groups={
        "Scheduler": (settings.SCHEDULER, settings.ALL["scheduler_args"]),
        "Login": settings.LOGIN,
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(run: Invocation, site: Site, as_json: bool) -> None:
    """Show each kind of GPU at a site, how many are free, and the options that ask for one.

    A node that is in several partitions counts in each.

    \b
    Example:
      # See what is free before you connect
      gpunb gpus me@login.example.org
    """
    request = site.request()
    with run.site_login(login_settings(site)) as site_login:
        node = site_login.login_node()
        scheduler, ask = find_scheduler(request, node.survey), functools.cache(node.ask)
        pools = read_gpu_pools(node, scheduler, request, ask)
        if as_json:
            write(sys.stdout, json.dumps(list(map(_fields, pools)), indent=2))
            return
        others = scheduler.uncounted_places(ask, request.resources.scheduler_args)
    title = scheduler.title
    if pools:
        heading = ("GPU", "PARTITION", "FREE", "TOTAL", "PER NODE", "TIME LIMIT", "ASK WITH")
        write(sys.stdout, columns([heading, *map(_row, pools)]))
    else:
        write(sys.stdout, f"{title} shows no GPUs here. Some sites have a GPU login node.")
    if any(pool.per_node is None for pool in pools):
        note = (
            f"? {title} does not count these GPUs. They go by their names, and nodes are counted."
        )
        write(sys.stdout, f"\n{note}")
    if others:
        note = f"{title} counts no GPUs in: {', '.join(others)}."
        write(
            sys.stdout, f"\n{note} If the site's guide says that one has some, ask with -p alone."
        )


def _options(pool: GpuPool) -> list[str]:
    return [
        word for key, value in pool.settings for word in (settings.ALL[key].flags.split()[0], value)
    ]


def _fields(pool: GpuPool) -> dict[str, object]:
    return {
        "type": pool.kind,
        "partition": pool.place,
        "free": pool.free,
        "total": pool.total,
        "per_node": pool.per_node,
        "time_limit": pool.time_limit,
        "whole_nodes": pool.whole_nodes,
        "options": _options(pool),
    }


def _row(pool: GpuPool) -> tuple[str, ...]:
    limit = format_duration(pool.time_limit) if pool.time_limit else "none"
    options = shell.words(_options(pool)) + ("  (takes a whole node)" if pool.whole_nodes else "")
    counts = map(str, (pool.free, pool.total, pool.per_node or "?"))
    return (pool.kind, pool.place or "-", *counts, limit, options)
