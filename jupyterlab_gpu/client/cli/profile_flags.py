"""Reads a command line as if it were for one site, whose profiles are then flags."""

from collections.abc import Iterable
from dataclasses import dataclass

import click

from ..errors import bad_input
from ..sites.site import Site


@dataclass(frozen=True)
class Reading:
    first_argument: str | None
    words: list[str]
    profile_flags: set[str]

    def spelt_out(self) -> list[str]:
        """The words, with `--profile=NAME` for `--NAME`."""
        if len(self.profile_flags) > 1:
            what = f"{' and '.join(sorted(self.profile_flags))} are each a profile."
            raise bad_input(what, advice="Choose one.")
        return self.words


def read_as(site: Site, params: Iterable[click.Parameter], args: list[str]) -> Reading:
    options = (param for param in params if isinstance(param, click.Option))
    take_values = {flag for option in options if not option.is_flag for flag in option.opts}
    profiles = {f"--{name}": name for name in site.profiles}
    first, spelt_out, chosen = None, [], set()
    words = iter(args)
    for word in words:
        if word in profiles:
            chosen.add(word)
            spelt_out.append(f"--profile={profiles[word]}")
            continue
        spelt_out.append(word)
        if word in take_values:
            spelt_out += [value for value in [next(words, None)] if value is not None]
        elif first is None and not word.startswith("-"):
            first = word
    return Reading(first, spelt_out, chosen)
