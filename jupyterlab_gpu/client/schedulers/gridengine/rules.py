"""The options of qsub and qrsh that a session cannot honour."""

import re

from .. import options as common
from ..options import Rule

_ALWAYS = (
    common.is_an_array("-t", "qsub"),
    common.has_a_stray_word(),
    common.submits_nothing("-verify", "-help", "-inherit"),
    common.submits_nothing("-w", values="[pv]"),
    common.asks_to_run_again("-r", "(?i)y(es)?"),
    common.names_input("-i"),
)


def argument_rules(has_script: bool) -> list[Rule]:
    if has_script:
        prefix = Rule(("-C",), "changes what begins a directive", "Begin them with '#$'.")
        return [*_ALWAYS, prefix]
    folder = Rule(("-wd",), "names a folder, which is ignored", "Use --dir.", refuses=False)
    return [*_ALWAYS, folder, common.names_output("-o", "-e")]


def script_rules() -> list[Rule]:
    return list(_ALWAYS)


def script_faults(script: str) -> list[str]:
    """Grid Engine knows only gpunb's job.sh, which is in the session's folder."""
    if re.search(r"(?m)^[^#\n]*\bqstat\b.*\bscript_file\b", script):
        return [
            "asks Grid Engine for its own path, and will get that of gpunb's job script. Use "
            "$SGE_O_WORKDIR, which is --dir or else the script's folder."
        ]
    return []
