"""The options of qsub and qrsh that a session cannot honour."""

import re

from .. import options as common
from ..options import Rule, Rules
from ..script_faults import asks_for_own_path

_ALWAYS = (
    common.is_an_array("-t", "qsub"),
    common.has_a_stray_word(),
    common.submits_nothing("-verify", "-help", "-inherit"),
    common.submits_nothing("-w", values="[pv]"),
    common.asks_to_run_again("-r", "(?i)y(es)?"),
    common.names_input("-i"),
)
RULES = Rules(
    _ALWAYS,
    with_script=(common.changes_directive_prefix("-C", "#$"),),
    without_script=(
        Rule(("-wd",), "names a folder, which is ignored", "Use --dir.", refuses=False),
        common.names_output("-o", "-e"),
    ),
)


def script_faults(script: str) -> list[str]:
    asks_for_path = re.search(r"(?m)^[^#\n]*\bqstat\b.*\bscript_file\b", script)
    return [asks_for_own_path("Grid Engine", "SGE_O_WORKDIR")] if asks_for_path else []
