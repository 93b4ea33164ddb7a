"""What every question to Slurm needs: no filters, marked lines and the right cluster."""

from ..asking import Answer, Command
from ..options import last_value
from .options import read_options

# Sites wrap these commands in scripts that print, so our lines carry a mark.
_MARK = "gpunb"

_SEPARATOR = ";;"

# Filters that people export for their own squeue and scancel, and that would hide our job.
_FILTERS = (
    *(f"SQUEUE_{name}" for name in ("ACCOUNT", "FORMAT2", "LICENSES", "NAMES", "PARTITION")),
    *(f"SQUEUE_{name}" for name in ("PRIORITY", "QOS")),
    *(f"SCANCEL_{name}" for name in ("ACCOUNT", "BATCH", "INTERACTIVE", "NAME", "PARTITION")),
    *(f"SCANCEL_{name}" for name in ("QOS", "STATE", "USER", "WCKEY")),
    "SINFO_PARTITION",
)

UNFILTERED = ("env", *(word for name in _FILTERS for word in ("-u", name)), "SLURM_TIME_FORMAT=%s")


def marked_format(*columns: str) -> str:
    return "--format=" + _SEPARATOR.join([_MARK, *columns])


def marked_rows(answer: Answer, columns: int) -> list[list[str]]:
    lines = (line.partition(_MARK + _SEPARATOR)[2] for line in answer.text.splitlines())
    rows = (line.rstrip().split(_SEPARATOR, columns - 1) for line in lines)
    return [row for row in rows if len(row) == columns]


def cluster_option(arguments: Command) -> Command:
    """The -M among a job's arguments, without which a job on that other cluster is not found."""
    chosen = last_value(read_options(arguments), "clusters")
    return (f"--clusters={chosen}",) if chosen else ()
