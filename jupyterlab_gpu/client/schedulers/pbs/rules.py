"""The options of qsub that a session cannot honour."""

import re

from .. import options as common
from ..options import Rule, Rules
from ..script_faults import REQUEUES_ITSELF, asks_for_own_path, late_directives, without_comments
from .options import PREFIX, directive_lines

#: Those that say where output goes, or whether it is kept.
OUTPUT_OPTIONS = ("-o", "-e", "-j", "-k", "-R")

_INTERACTIVE = "asks for an interactive job, which would end with its terminal"
_USE_SHELL = "Leave it out. 'gpunb shell' opens a terminal in the job."
_ALWAYS = (
    common.is_an_array("-J", "qsub"),
    common.is_an_array("-t", "qsub"),  # as a script that was written for Torque has it
    Rule(("--",), "names a program to run in place of gpunb's job", "Leave it out."),
    common.submits_nothing("--version", "--help"),
    common.has_a_stray_word(),
    Rule(("-I", "-X"), _INTERACTIVE, _USE_SHELL),
    Rule(("-W",), _INTERACTIVE, _USE_SHELL, r"(?i)interactive\s*=\W*true\W*"),
    Rule(
        ("-W",),
        "has qsub wait for the job's end",
        "Leave it out, and use 'gpunb submit --wait'.",
        r"(?i)block\s*=\W*true\W*",
    ),
    Rule(("-z",), "hides the job's id, which gpunb needs", "Leave it out."),
    Rule(("-u",), "names a user for the job, but a session is yours alone", "Leave it out."),
    common.asks_to_run_again("-r", "y"),
    Rule(
        ("-l",),
        "asks for GPUs in Torque's words, which PBS rejects unless the site rewrites them",
        "Write a select statement, such as select=1:ncpus=4:ngpus=1.",
        r"nodes=.*:gpus=.*",
        refuses=False,
    ),
)
RULES = Rules(
    _ALWAYS,
    with_script=(common.changes_directive_prefix("-C", PREFIX),),
    without_script=(common.names_output("-o", "-e"),),
)


def script_faults(script: str) -> list[str]:
    commands, faults = without_comments(script), late_directives(script, PREFIX, directive_lines)
    if re.search(r"\bqstat\b.*\bSubmit_arguments\b", commands):
        faults.append(asks_for_own_path("PBS", "PBS_O_WORKDIR"))
    if re.search(r"\bqrerun\b", commands):
        faults.append(REQUEUES_ITSELF)
    return faults
