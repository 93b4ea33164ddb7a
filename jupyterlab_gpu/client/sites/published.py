"""Checks a file of sites that a centre or a lab has published, and keeps the user's copies."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit

from ..errors import Failure, bad_input
from ..whole_file import write_whole
from . import config, toml_file
from .checker import LARGEST_SHOWN, Checker
from .definition import LOCAL, Definition

#: Where `gpunb init` looks on a login node.
ON_LOGIN_NODE = "/etc/gpunb/site.toml"


@dataclass(frozen=True)
class Publication:
    origin: str
    text: str
    sites: dict[str, Definition]

    def table(self, name: str) -> dict[str, Any]:
        """A site's table as it was written."""
        return dict(toml_file.parse(self.origin, self.text)["sites"][name])


def parse(origin: str, data: bytes) -> Publication:
    if len(data) > LARGEST_SHOWN:
        raise bad_input(f"{origin} is over 64 KB.", advice="Check that it is a site's TOML file.")
    text = toml_file.text_of(origin, data)
    if text.lstrip().startswith("<"):
        advice = "Give the address of the file itself, which a code host calls 'raw'."
        raise bad_input(f"{origin} is a web page, and not a TOML file.", advice=advice)
    checker = Checker(origin, config.config_path())
    sites = checker.sites(toml_file.parse(origin, text))
    if not sites:
        raise bad_input(f"{origin} defines no site.", advice="It needs a [sites.NAME] table.")
    for name in sites:
        if name == LOCAL:
            advice = "That is the user's own computer."
            raise checker.mistake(f"sites.{name}", "cannot be published", advice)
        if not is_plain_name(name):
            advice = "Use letters, digits, '.' and '-'."
            raise checker.mistake(f"sites.{name}", "is not a usable name", advice)
    return Publication(origin, text, sites)


def is_plain_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]{0,99}", name))


def path_of(name: str) -> Path:
    return _folder() / f"{name}.toml"


def keep(publication: Publication, name: str, as_name: str) -> None:
    """Copies one of its sites, in the place of any earlier copy."""
    origin = " ".join(filter(str.isprintable, publication.origin.split()))
    heading = f"# A copy from {origin}, which 'gpunb sites add' replaces.\n"
    heading += "# Your own changes go in your config file. To remove the site, delete this one.\n"
    text = heading + tomlkit.dumps({"sites": {as_name: publication.table(name)}})
    path = path_of(as_name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode())
    except OSError as error:
        what = f"{path} cannot be written: {error.strerror}."
        raise Failure(what, advice="Make its folder writable, and try again.") from error


def read_copies() -> dict[str, Definition]:
    paths = sorted(_folder().glob("[!.]*.toml"))
    sites = {name: site for path in paths for name, site in config.read(path).items()}
    return {name: replace(site, is_published=True) for name, site in sites.items() if name != LOCAL}


def _folder() -> Path:
    path = config.config_path()
    return path.parent / f"{path.stem}.sites"
