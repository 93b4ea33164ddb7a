"""Words a kernel's report on its load, for the page and for the text under the first cell."""

from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Tuple

_MOST_NAMES = 30  # of those that came back; any that did not is always named
_NONE_CAME_BACK = "No variables came back from the last job."


class Note(NamedTuple):
    summary: str
    warnings: List[str]  # what did not come back, or not as it was

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in [f"gpunb: {self.summary}", *self.warnings])


def write_note(report: Dict[str, Any]) -> Optional[Note]:
    """Puts the report into words. Returns None if the notebook had no variables."""
    if "problem" in report:
        return Note(_NONE_CAME_BACK, [f"That is because {report['problem']}. Run the cells again."])
    restored, left_out = report.get("restored", []), report.get("left_out", {})
    warnings = []
    if report.get("later_cells"):
        cells = "cell" if report["later_cells"] == 1 else f"{report['later_cells']} cells"
        warnings.append(f"They are out of date: they were saved before the last {cells} ran.")
    warnings += [f"Left out: {names} ({why})." for why, names in _grouped(left_out.items())]
    facts = [(name, each) for name, each in report.get("variables", {}).items() if name in restored]
    reads = ((name, ", ".join(sorted(left_out.keys() & each["reads"]))) for name, each in facts)
    for lost, names in _grouped(pair for pair in reads if pair[1]):
        warnings.append(f"Define {lost} again before you use {names}.")
    for remark, names in _grouped((name, text) for name, each in facts for text in each["remarks"]):
        warnings.append(f"Came back {remark}: {names}.")
    warnings += report.get("remarks", [])
    if not (restored or warnings):
        return None
    if len(restored) > _MOST_NAMES:  # imports are the least worth naming
        restored = sorted(restored, key=lambda name: name not in report["variables"])
    return Note(
        _summarise(restored) if "restored" in report else "Variables were loaded.", warnings
    )


def _summarise(restored: List[str]) -> str:
    if not restored:
        return _NONE_CAME_BACK
    count = "1 variable" if len(restored) == 1 else f"{len(restored)} variables"
    more = f" and {len(restored) - _MOST_NAMES} more" if len(restored) > _MOST_NAMES else ""
    return f"{count} came back from the last job: {', '.join(restored[:_MOST_NAMES])}{more}."


def _grouped(pairs: Iterable[Tuple[str, str]]) -> List[Tuple[str, str]]:
    """From (name, text) to (text, the names that have it)."""
    groups: Dict[str, List[str]] = {}
    for name, text in pairs:
        groups.setdefault(text, []).append(name)
    return [(text, ", ".join(names)) for text, names in groups.items()]
