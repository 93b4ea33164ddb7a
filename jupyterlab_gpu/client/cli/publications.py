"""Puts a published site before the user: for `gpunb sites add`, and as `gpunb init`'s offer."""

import sys

import click

from ..errors import Failure, bad_input
from ..events import Notice, View
from ..remote.login_node import LoginNode
from ..shell import encode
from ..sites import config, published
from ..sites.checker import LARGEST_SHOWN
from ..sites.published import ON_LOGIN_NODE, Publication
from .approval import describe_publication
from .output import write
from .prompts import can_ask_user


def add(publication: Publication, yes: bool) -> None:
    presets, own = config.read_presets(), config.read(config.config_path())
    write(sys.stderr, f"{publication.origin}:\n\n{describe_publication(publication)}")
    for name in publication.sites:
        if published.path_of(name).exists():
            write(sys.stderr, f"It replaces your earlier copy of {name}.")
        elif name in presets:
            write(sys.stderr, f"It takes the place of the preset {name}.")
        if name in own:
            write(sys.stderr, f"Your own [sites.{name}] stays, and wins where they differ.")
    if not (yes or can_ask_user()):
        what = "Nothing was added, as there is no terminal to ask on."
        raise bad_input(what, advice="Run it in a terminal, or add --yes.")
    if not (yes or click.confirm(f"Add {', '.join(publication.sites)}?", default=False, err=True)):
        raise Failure("Nothing was added.", advice="You can copy parts of it to your config file.")
    for name in publication.sites:
        published.keep(publication, name, name)
        write(sys.stdout, f"Added {name}, in {published.path_of(name)}")
    write(sys.stdout, f"Next: gpunb connect {next(iter(publication.sites))}")


def offer(node: LoginNode, view: View, yes: bool) -> Publication | None:
    """The login node's own file, if it has a sound one and the user takes it."""
    found = node.find_file(None, "/", ON_LOGIN_NODE, LARGEST_SHOWN + 1)
    if not (found and found.path):
        return None
    try:
        publication = published.parse(f"{node.survey.host}:{found.path}", encode(found.text))
    except Failure as failure:
        view.show(Notice(f"{failure.what} That file is not used.", warning=True))
        return None
    if not (yes or can_ask_user()):
        text = (
            f"{publication.origin} describes this site. It is not used without a terminal or --yes."
        )
        view.show(Notice(text, warning=True))
        return None
    write(sys.stderr, f"{publication.origin} describes this site:\n")
    write(sys.stderr, describe_publication(publication))
    return publication if yes or click.confirm("Use it?", default=True, err=True) else None
