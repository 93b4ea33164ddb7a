"""gpunb gpus"""

import json
import sys

import click

from .. import shell
from ..schedulers.offer import Offer
from ..sessions.look import read_offers
from ..sessions.plan import check_scheduler, scheduler_of
from ..sites import settings
from ..sites.site import Site
from ..units import format_duration
from .invocation import Invocation
from .options import JSON, VERBOSE, SiteCommand, login_for, site_argument
from .output import columns, write


@click.command(
    "gpus",
    cls=SiteCommand,
    groups={"Login": (*settings.LOGIN, settings.SCHEDULER), "Output": (JSON, VERBOSE)},
)
@site_argument()
@click.pass_obj
def command(run: Invocation, site: Site, as_json: bool) -> None:
    """Show each kind of GPU, how many are free, and the options that ask for one.

    A node that is in several partitions counts in each.
    """
    request = site.request()
    with run.visit(login_for(site)) as visit:
        scheduler = scheduler_of(request, visit.cluster)
        check_scheduler(scheduler, visit.cluster())
        offers = read_offers(visit.cluster(), scheduler.name, request.python)
    if as_json:
        write(sys.stdout, json.dumps(list(map(_fields, offers)), indent=2))
    elif offers:
        heading = ("GPU", "PARTITION", "FREE", "TOTAL", "PER NODE", "TIME LIMIT", "ASK WITH")
        write(sys.stdout, columns([heading, *map(_row, offers)]))
    else:
        write(
            sys.stdout, f"{scheduler.title} shows no GPUs here. Some sites have a GPU login node."
        )


def _options(offer: Offer) -> list[str]:
    return [
        word
        for key, value in offer.settings
        for word in (settings.ALL[key].flags.split()[0], value)
    ]


def _fields(offer: Offer) -> dict[str, object]:
    return {
        "type": offer.kind,
        "partition": offer.place,
        "free": offer.free,
        "total": offer.total,
        "per_node": offer.per_node,
        "time_limit": offer.time_limit,
        "whole_nodes": offer.whole_nodes,
        "options": _options(offer),
    }


def _row(offer: Offer) -> tuple[str, ...]:
    limit = format_duration(offer.time_limit) if offer.time_limit else "none"
    options = shell.words(_options(offer)) + ("  (takes a whole node)" if offer.whole_nodes else "")
    counts = map(str, (offer.free, offer.total, offer.per_node))
    return (offer.kind, offer.place or "-", *counts, limit, options)
