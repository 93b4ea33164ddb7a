"""The login of `push` and `pull`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from ..cancellation import Cancelled
from ..errors import bad_input
from ..events import Notice
from ..remote.site_login import SiteLogin
from ..sites.site import Site
from ..sync.sides import Place
from .invocation import Invocation
from .login import login_settings
from .project_warnings import warn_of_session_elsewhere

SITE = click.Option(["--site"], metavar="SITE", help="Use this site instead of the project's.")


@contextmanager
def project_login(run: Invocation, site: Site, verb: str) -> Iterator[tuple[SiteLogin, Place]]:
    if not (place := Place.of(site.request())):
        raise bad_input(
            "This project is used where it lies, so there is nothing to push or pull.",
            advice="Name a cluster as its site in gpunb.toml, or give --dir.",
        )
    login = login_settings(site)
    if "dir" not in site.flags:
        warn_of_session_elsewhere(run.view, login, place, verb)
    run.catch_signals()
    with run.site_login(login) as site_login:
        site_login.warm_ups.clear()  # they are for the payload, which it does not need
        try:
            yield site_login, place
        except Cancelled:
            run.view.show(Notice("Cancelled. Each file is whole. The same command does the rest."))
            raise
