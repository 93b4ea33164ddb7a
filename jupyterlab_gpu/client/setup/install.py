"""Installs a private JupyterLab on the cluster, and reports each step."""

from ..remote.installation import install_jupyter
from ..remote.site_login import SiteLogin
from ..sites.request import Request


def install(site: SiteLogin, request: Request, prefix: str | None, packages: list[str]) -> None:
    """Logs in and installs. `request` has the environment in which to look for a Python."""
    with site.caller.cancellation.allowed():
        node = site.login_node()
    install_jupyter(node, request, prefix, packages)
