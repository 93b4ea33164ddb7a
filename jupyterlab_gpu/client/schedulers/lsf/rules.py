"""The options of bsub that a session cannot honour."""

from .. import options as common
from ..options import Rule, Rules
from .options import INTERACTIVE

#: These make LSF run a job again, so they are left out of what is submitted.
RERUN = ("-r", "-Q")
OUTPUT, ERRORS = ("-o", "-oo"), ("-e", "-eo")

_ALWAYS = (
    common.is_an_array("-J", "bsub")._replace(values=r".*\[.*"),
    common.has_a_stray_word(),
    common.submits_nothing("-h", "-help", "-V", "-pack"),
    Rule(
        (*INTERACTIVE, "-K"),
        "keeps bsub attached to the job, which must outlive your connection",
        "Leave it out. 'gpunb shell' opens a terminal in a job, and 'gpunb submit --wait' waits.",
    ),
    Rule(
        ("-json", "-yaml", "-jsdl", "-jsdl_strict", "-O"),
        "takes options from a file, which gpunb cannot check",
        "Give them as options or as #BSUB lines.",
    ),
    Rule(("-Zs",), "spools a command, but bsub is given a script", "Leave it out."),
    *map(common.asks_to_run_again, RERUN),
    *map(common.names_input, ("-i", "-is")),
)
RULES = Rules(
    _ALWAYS,
    without_script=(common.moves_the_job("-cwd"), common.names_output(*OUTPUT, *ERRORS, "-outdir")),
)
