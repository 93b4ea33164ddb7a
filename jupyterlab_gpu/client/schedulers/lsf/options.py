"""Reads options as bsub does, from a command line or from a job script's directives."""

import re
from collections.abc import Sequence

from ..options import STRAY, Option, has_no_value

INTERACTIVE = ("-I", "-Ip", "-Is", "-IS", "-ISp", "-ISs", "-IX", "-XF", "-tty")
# Every other option takes one word.
_NO_VALUE = {
    *INTERACTIVE,
    *("-ar", "-B", "-H", "-h", "-help", "-hl", "-K", "-N", "-Ne", "-r", "-rn", "-ti", "-ul"),
    *("-V", "-x", "-Zs"),
}
_LONG_NAMES = {
    *("-alloc_flags", "-app", "-clusters", "-cn_cu", "-cn_mem", "-core_isolation", "-csm", "-cwd"),
    *("-data", "-datachk", "-datagrp", "-env", "-eo", "-Ep", "-eptl", "-ext", "-extsched", "-freq"),
    *("-gpu", "-hostfile", "-is", "-Jd", "-jobaff", "-jsdl", "-jsdl_strict", "-jsm", "-json"),
    *("-ln_mem", "-ln_slots", "-Lp", "-mig", "-network", "-nnodes", "-notify", "-oo", "-outdir"),
    *("-pack", "-ptl", "-rcacct", "-rnc", "-sla", "-smt", "-sp", "-stage", "-step_cgroup"),
    *("-wa", "-We", "-wt", "-yaml"),
}
# bsub looks for these on every line, even after the first command.
_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*BSUB[ \t]*(-(?:.*\\\n)*.*)")
_OPTION = re.compile(r"-[A-Za-z]")
_QUOTED = r""""([^"]*)"|'([^']*)'"""


def read_options(words: Sequence[str]) -> list[Option]:
    rest, options = list(words), []
    while rest:
        word = rest.pop(0)
        if not _OPTION.match(word):
            options.append(Option(STRAY, word, (word,)))
        elif word in _NO_VALUE:
            options.append(Option(word, "", (word,)))
        elif word in _LONG_NAMES or len(word) == 2:
            value = [rest.pop(0)] if rest and not _OPTION.match(rest[0]) else []
            options.append(Option(word, "".join(value), (word, *value)))
        else:  # as in -n4
            options.append(Option(word[:2], word[2:], (word,)))
    return options


def check_values(options: list[Option]) -> list[Option]:
    """Returns them, but refuses one that has no value: bsub would take the next option for that."""
    for option in options:
        if option.words == (option.name,) and option.name not in _NO_VALUE:
            raise has_no_value("bsub", option.name)
    return options


def directive_lines(script: str) -> list[str]:
    """Each with the lines that continue it, after a backslash."""
    return [found[0] for found in _DIRECTIVE.finditer(script)]


def script_options(script: str) -> list[Option]:
    return read_options([word for text in _DIRECTIVE.findall(script) for word in _words(text)])


def with_directives_unfolded(script: str) -> str:
    """bsub joins a directive's lines, or the shell would take the later ones for commands."""
    return _DIRECTIVE.sub(lambda found: found[0].replace("\\\n", ""), script)


def directive_without(line: str, names: Sequence[str]) -> str:
    """The same directive with those options left out."""
    options = script_options(line)
    kept = [word for each in options if each.name not in names for word in each.words]
    if not any(each.name in names for each in options):
        return line
    return " ".join(["#BSUB", *map(_as_directive_word, kept)]) if kept else "#"


def values_of(options: Sequence[Option], name: str) -> list[str]:
    return [each.value for each in options if each.name == name]


def _words(text: str) -> list[str]:
    """Quotes group, and a word that begins with '#' begins a comment. Nothing is expanded."""
    words = []
    for found in re.finditer(rf"(?:{_QUOTED}|\S)+", text.replace("\\\n", "")):
        if found[0].startswith("#"):
            break
        # Quotes within a word are LSF's own, as in select[hname!='gpu1'].
        words.append(re.sub(rf"^(-\w)?(?:{_QUOTED})$", r"\1\2\3", found[0]))
    return words


def _as_directive_word(word: str) -> str:
    quote = "'" if '"' in word else '"'
    return word if re.fullmatch(r"[^\s#'\"]+", word) else quote + word + quote
