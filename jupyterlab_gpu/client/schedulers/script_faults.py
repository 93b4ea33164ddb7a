"""The warnings about a job script's text that several schedulers give. Each follows its name."""

import re

REQUEUES_ITSELF = "requeues itself, but a session runs once. Submit it again instead."


def without_comments(script: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", script)


def asks_for_own_path(title: str, folder_variable: str) -> str:
    """A script that asks for its path gets that of job.sh, which is all the scheduler knows."""
    return (
        f"asks {title} for its own path, and will get that of gpunb's job script. Use "
        f"${folder_variable}, which is --dir or else the script's folder."
    )
