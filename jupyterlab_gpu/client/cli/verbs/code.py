"""`gpunb code`: opens an editor on a session's folder, inside its job."""

import subprocess
import sys

import click

from ...errors import Failure
from ...sites import settings
from ...sites.site import Site
from ...ssh_host.editor import editor_command, find_editor
from ...ssh_host.gateway import open_ssh
from ...ssh_host.include import check_ssh_uses_stanza
from ...ssh_host.names import SUFFIX, name_for
from ...ssh_host.set_up import set_up
from ..attach_on_demand import ensure_attached
from ..invocation import Invocation
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command("code", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """Open VS Code inside a session's job.

    Run 'gpunb ssh-config --install' once before. For another editor, set 'editor' in your config
    file. If this computer is not connected to the session, gpunb connects in the background first.

    \b
    Example:
      # Edit and debug in the session called exp
      gpunb code exp
    """
    editor = find_editor(site.settings.get("editor"))
    attachment = ensure_attached(run, site, session, "code")
    name = name_for(attachment)
    keys, host = set_up(name, attachment), name + SUFFIX
    check_ssh_uses_stanza(host)
    with open_ssh(attachment, keys.host_key, keys.user_key, connect=False) as opened:
        folder = opened.folder
    words = editor_command(editor, host, folder)
    write(sys.stderr, f"Opening {folder} on {host}.")
    advice = f"Start it yourself, and connect to the ssh host {host}."
    try:
        status = subprocess.run(words).returncode
    except OSError as error:
        raise Failure(f"{words[0]} cannot be run: {error.strerror}.", advice=advice) from error
    if status:
        raise Failure(f"{words[0]} exited with status {status}.", advice=advice)
