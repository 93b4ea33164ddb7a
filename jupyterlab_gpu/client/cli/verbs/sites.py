"""`gpunb sites`: shows the presets and the user's own sites, or adds a published one."""

import json
import shutil
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import click

from ...errors import bad_input
from ...sites import published, toml_file
from ...sites.checker import LARGEST_SHOWN
from ...sites.config import config_path
from ...sites.definition import LOCAL
from ...sites.project import Project
from ...sites.site import Site, known_sites
from ...state.projects import approved_project
from ..options import JSON, VERBOSE
from ..output import columns, write


@click.group(
    "sites", params=[JSON, VERBOSE], invoke_without_command=True, subcommand_metavar="[add ...]"
)
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Show the sites that gpunb knows: its presets, and your own.

    Each has its profiles, which are named sets of options, and its environments. 'gpunb init' adds
    a site.

    \b
    Example:
      # See what you can give as SITE
      gpunb sites
    """
    if ctx.invoked_subcommand:
        if as_json:
            ctx.fail("--json is for the list of sites.")
        return
    project = approved_project()
    sites = known_sites(project and Project(project.root, sites=project.sites)).values()
    if as_json:
        write(sys.stdout, json.dumps([_fields(site) for site in sites], indent=2))
        return
    for site in sites:
        write(sys.stdout, _describe(site) + "\n")
    write(sys.stdout, "Presets come from the sites' guides, and have not been run at those sites.")
    write(sys.stdout, f"Any ssh destination is a site too. Yours go in {config_path()}")


@command.command("add", params=[VERBOSE])
@click.argument("source", metavar="FILE|https://...", type=click.Path(readable=False))
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def add(source: str, yes: bool) -> None:
    """Add a site from a file that a centre or a lab has published.

    It shows the file and asks first. Adding it again updates your copy.

    \b
    Examples:
      # From your centre's web page
      gpunb sites add https://hpc.example.org/gpunb.toml
      # From a file that a colleague sent
      gpunb sites add lab.toml
    """
    from ...setup.download import download, without_secrets
    from .. import publications

    if "://" in source:
        origin, data = without_secrets(source), download(source, LARGEST_SHOWN)
    else:
        origin, data = str(Path(source).absolute()), _read(Path(source))
    publications.add(published.parse(origin, data), yes)


def _read(path: Path) -> bytes:
    try:
        return toml_file.first_bytes(path, LARGEST_SHOWN)
    except OSError as error:
        advice = "Give a file on this computer, or an address that begins with https://."
        raise bad_input(f"{path} cannot be read: {error.strerror}.", advice=advice) from error


def _fields(site: Site) -> dict[str, object]:
    return {
        "site": site.name,
        "host": site.settings.get("host"),
        "scheduler": site.settings.get("scheduler"),
        "profiles": list(site.profiles),
        "environments": list(site.environments),
    }


def _describe(site: Site) -> str:
    # Its own description beats that of its default profile.
    own = replace(site, flags={"profile": None}).settings
    settings = site.settings | {key: own[key] for key in own.keys() & {"description"}}
    here = site.name == LOCAL and "host" not in settings
    lines = [f"{site.name}  {settings.get('description', 'This computer' if here else '')}"]
    if not here:
        is_preset = site.preset and not site.preset.is_published
        host = settings.get("host", "host not known: give --host" if is_preset else site.name)
        lines.append(f"  {host} ({settings.get('scheduler', 'scheduler detected')})")
    if site.profiles:
        profiles = site.profiles.items()
        lines.append(columns((f"  --{name}", p.get("description") or "") for name, p in profiles))
    if site.environments:
        default = settings.get("environment")
        names = [f"{name} (default)" if name == default else name for name in site.environments]
        lines += textwrap.wrap(
            f"--environment {', '.join(names)}",
            min(shutil.get_terminal_size().columns, 100),
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
    return "\n".join(line.rstrip() for line in lines)
