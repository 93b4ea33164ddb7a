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
        "Resources to check": settings.RESOURCES,
        "Environment to check": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Login": settings.LOGIN,
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(run: Invocation, site: Site, as_json: bool) -> int:
    """Check that gpunb can work at a site, without taking a GPU.

    It checks the login, port forwarding, scheduler, disk quota, Python and Jupyter. Then it lists
    what could go wrong there with the options that you give. What it prints holds no secret, so it
    can go in a support ticket.

    \b
    Examples:
      # Find out why 'gpunb connect' fails
      gpunb doctor me@login.example.org
      # Check a request before you queue for it
      gpunb doctor grete -G A100:2 -t 4h --conda torch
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
