"""`gpunb doctor`: checks a site, and prints each finding."""

import json
import platform
import shutil
import sys
import textwrap
from dataclasses import asdict

import click

from .... import __version__
from ...errors import FAILED
from ...setup import doctor
from ...sites import settings
from ...sites.site import Site
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command(
    "doctor",
    cls=SiteCommand,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(run: Invocation, site: Site, as_json: bool) -> int:
    """Check login, forwarding, scheduler, quota, Python and Jupyter, without taking a GPU.

    It then lists the traps that this site has for your request. What it prints holds no secret,
    so it can go in a ticket.
    """
    request, login, findings = site.request(), login_settings(site), []
    if not as_json:
        python, system = platform.python_version(), platform.system()
        write(sys.stdout, f"gpunb {__version__}, Python {python} on {system}; site {site.name}")
    with run.site_login(login) as site_login:
        for finding in doctor.examine(site_login, request):
            findings.append(finding)
            if not as_json:
                write(sys.stdout, _in_words(finding))
    if as_json:
        write(sys.stdout, json.dumps(list(map(asdict, findings)), indent=2))
    return FAILED if any(finding.result == doctor.FAILED for finding in findings) else 0


def _in_words(finding: doctor.Finding) -> str:
    heading = f"{finding.result:8} {finding.check:11} "
    lines = [*finding.message.splitlines(), *([f"Fix: {finding.advice}"] if finding.advice else [])]
    if sys.stdout.isatty():
        width = max(40, shutil.get_terminal_size().columns - len(heading))
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrapper.wrap(line)]
    return heading + f"\n{' ' * len(heading)}".join(lines)
