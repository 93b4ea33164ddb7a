"""Recognises a notebook that has been renamed, by the ids of its cells."""

import json
from typing import Dict, Iterable, List, Mapping, Set

from ...cells.run import Run

# Some tools number a notebook's cells, and so short ids are the same in many notebooks.
_SHORTEST_UNIQUE_ID = 8


def runs_under_old_names(runs: Iterable[Run], path: str, cells: Mapping[str, str]) -> Set[Run]:
    """The runs of these cells from when the notebook had another path. It can block on the disk.

    `cells` has the code of each, by its id. A copy has the same ids, so runs are left to a file
    that still has their cells.
    """
    by_path: Dict[str, List[Run]] = {}
    for run in runs:
        cell, old = run.facts["cell"], run.facts["path"]
        is_candidate = run.facts["claimed"] and old != path and cell in cells
        if is_candidate and (len(cell) >= _SHORTEST_UNIQUE_ID or run.facts["code"] == cells[cell]):
            by_path.setdefault(old, []).append(run)
    return {run for old, found in by_path.items() if _has_none_of(old, found) for run in found}


def _has_none_of(path: str, runs: List[Run]) -> bool:
    try:
        with open(path, "rb") as file:
            text = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False
    return not any(json.dumps(cell).encode() in text for cell in {r.facts["cell"] for r in runs})
