"""Keeps the new files of a push out of the batch jobs that were submitted before it.

As it starts, such a job takes in whatever else the project's folder has (code_copy/filling.py), and
could not tell these from an earlier job's results.
"""

import contextlib
import os
from typing import List

from . import names


def note_new_files(root: bytes, paths: List[str]) -> None:
    jobs = os.path.join(root, b".gpunb/jobs")
    listing = b"".join(names.encode(path) + b"\0" for path in paths)
    for name in os.listdir(jobs) if paths and os.access(jobs, os.R_OK) else []:
        note = os.path.join(jobs, name, b".gpunb/pushed-later")
        with contextlib.suppress(OSError), open(note, "ab") as file:
            file.write(listing)
