"""`gpunb sites`: shows the presets and the user's own sites."""

import json
import shutil
import sys
import textwrap

import click

from ...sites.config import config_path
from ...sites.site import LOCAL, Site, known_sites
from ..options import JSON, VERBOSE
from ..output import columns, write


@click.command("sites", params=[JSON, VERBOSE])
def command(as_json: bool) -> None:
    """Show the presets and your own sites, with their profiles and environments."""
    sites = known_sites().values()
    if as_json:
        write(sys.stdout, json.dumps([_fields(site) for site in sites], indent=2))
        return
    for site in sites:
        write(sys.stdout, _describe(site) + "\n")
    write(sys.stdout, "Presets come from the sites' guides, and have not been run at those sites.")
    write(sys.stdout, f"Any ssh destination is a site too. Yours go in {config_path()}")


def _fields(site: Site) -> dict[str, object]:
    return {
        "site": site.name,
        "host": site.settings.get("host"),
        "scheduler": site.settings.get("scheduler"),
        "profiles": list(site.profiles),
        "environments": list(site.environments),
    }


def _describe(site: Site) -> str:
    settings = site.settings
    here = site.name == LOCAL and "host" not in settings
    lines = [f"{site.name}  {settings.get('description', 'This computer' if here else '')}"]
    if not here:
        host = settings.get("host", "host not known: give --host" if site.preset else site.name)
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
