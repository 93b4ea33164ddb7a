"""Joins resource requirement strings, which are the values of bsub's -R, into one.

A command line's -R replaces all of a script's, and LSF's relatives take only one.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from ...errors import bad_input

_SECTION = re.compile(r"\b(\w+)\[([^][]*)\]")
_USAGE = re.compile(r"(?:^|[:,|])\s*(\w+)\s*=\s*([^:,|]*)")


def section(texts: Iterable[str], name: str) -> list[str]:
    """What each `name[...]` in those strings holds."""
    return [body for text in texts for key, body in _SECTION.findall(text) if key == name]


def reserved(texts: Iterable[str]) -> dict[str, str]:
    """The amount of each resource in their `rusage` sections."""
    return dict(pair for body in section(texts, "rusage") for pair in _USAGE.findall(body))


def can_be_joined(text: str) -> bool:
    """False for compound and alternative requirements, where a part may apply to only some."""
    if not _SECTION.search(text):
        return not re.search(r"[][{}]", text)
    outside = _SECTION.sub("\0", text)
    has_choices = any("||" in body for body in section([text], "rusage"))
    return not (has_choices or re.search(r"[][{}]|\0[\s)]*(\|\||\+)", outside))


def without_usage(text: str, names: Iterable[str]) -> str:
    """The requirement with those resources left out of its `rusage`."""
    dropped = set(names)

    def rest(found: re.Match[str]) -> str:
        if found[1] != "rusage":
            return found[0]
        kept = _USAGE.sub(lambda each: "" if each[1] in dropped else each[0], found[2])
        return f"rusage[{kept.strip(':, ')}]"

    return _SECTION.sub(rest, text)


def usage(amounts: Mapping[str, object]) -> str:
    return f"rusage[{':'.join(f'{name}={amount}' for name, amount in amounts.items())}]"


def joined(texts: Sequence[str], takes_commas: bool) -> str:
    """One string that asks for all that they do. With `takes_commas`, reservations stay apart."""
    sections: dict[str, list[str]] = {"select": [], "rusage": []}
    for text in texts:
        if not can_be_joined(text):
            raise bad_input(
                "gpunb cannot add to a requirement that has alternatives or several parts.",
                evidence=f"-R {text}",
                advice="Put all of the request in it, and leave out --cpus, --mem, --gres, "
                "--constraint and any other -R.",
            )
        # What is in no section selects hosts, as in -R a100.
        for name, body in [("select", _SECTION.sub("", text)), *_SECTION.findall(text)]:
            if body.strip() and body.strip() not in sections.setdefault(name, []):
                sections[name].append(body.strip())
    parts = (
        f"{name}[{_joined_bodies(name, bodies, takes_commas)}]"
        for name, bodies in sections.items()
        if bodies
    )
    return " ".join(parts)


def _joined_bodies(name: str, bodies: list[str], takes_commas: bool) -> str:
    if len(bodies) == 1:
        return bodies[0]
    if name == "select":
        return " && ".join(f"({body})" for body in bodies)
    if name in ("order", "same"):
        return ":".join(bodies)
    if name == "rusage":
        # After a colon, a duration would also end the reservations beside it.
        is_timed = bool({"duration", "decay"} & reserved(f"rusage[{b}]" for b in bodies).keys())
        if takes_commas or not is_timed:
            return ("," if is_timed else ":").join(bodies)
    raise bad_input(
        f"The request has two {name}[...] sections that cannot be joined.",
        evidence=" ".join(f"{name}[{body}]" for body in bodies),
        advice="Give all of it in one -R, and leave out the option that adds the other: "
        "--cpus adds span, and --mem, --gpus and --gres add rusage.",
    )
