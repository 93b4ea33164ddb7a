"""Reads LSF's long account of a job, as `bjobs -UF` and `bhist -l` print it.

The client reads it too. It is the one form that both IBM's LSF and its open relatives give in full:
their `bjobs -o` has no folder, reason or exit status.
"""

import calendar
import re
import time
from typing import List, NamedTuple, Optional

#: For every question. Its commands otherwise try for ever, and print times in an unnamed zone.
PLAIN_ANSWERS = ("TZ=UTC0", "LC_ALL=C", "LSB_NTRIES=1", "LSB_BJOBS_PENDREASON_LEVEL=0")

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
# One event may follow another on its line.
_STAMP = (
    r"(?:^|[;.] )\w{3} ("
    + _MONTHS.replace(" ", "|")
    + r") +(\d\d?) (\d\d):(\d\d):(\d\d)(?: \d{4})?: "
)
_UNITS = "KMGTPE"


class Details(NamedTuple):
    """One job. Times are as they are printed with PLAIN_ANSWERS."""

    id: str
    heading: str  # ends with the job's command, or its whole script
    body: str

    def field(self, name: str) -> str:
        """The likes of `Job Name` and `Status`, which come before the command."""
        found = re.search(rf", {name} <(.*?)>(?:,|$)", self.heading.partition(", Command <")[0])
        return found.group(1) if found else ""

    def event(self, pattern: str) -> str:
        """The last dated line that begins so, without its date."""
        found = re.findall(rf"{_STAMP}((?:{pattern}).*)", self.body, re.M)
        return found[-1][5] if found else ""

    def time_of(self, pattern: str, near: float) -> Optional[float]:
        """When that event was. Few sites print its year, so it is the nearest to `near`."""
        found = re.findall(rf"{_STAMP}(?:{pattern})", self.body, re.M)
        if not found:
            return None
        month, year = _MONTHS.split().index(found[-1][0]) + 1, time.gmtime(near).tm_year
        rest = tuple(map(int, found[-1][1:5]))
        times = (calendar.timegm((year + step, month, *rest)) for step in (-1, 0, 1))
        return min(times, key=lambda each: abs(each - near))

    def started_at(self, near: float) -> Optional[float]:
        return self.time_of(r"(?:\[\d+\] )?[Ss]tarted |Starting ", near)

    def section(self, title: str) -> List[str]:
        """The lines under a title such as `PENDING REASONS`."""
        found = re.search(rf"^ ?{title}:\n((?: (?![A-Z_ ]+:).*\S.*\n?)*)", self.body, re.M)
        return [line.strip() for line in found.group(1).splitlines()] if found else []

    def run_limit(self) -> Optional[int]:
        """In seconds. For a job that has started, LSF has scaled it to the speed of its node."""
        minutes = self._limit("RUNLIMIT", r"(\d+(?:\.\d+)?) min")
        return round(float(minutes) * 60) if minutes else None

    def memory_limit(self) -> Optional[int]:
        """In bytes. The site chooses the unit, which is printed here as it is nowhere else."""
        size = self._limit("MEMLIMIT", rf"(\d+(?:\.\d+)? ?[{_UNITS}])")
        return int(float(size[:-1]) * 1024 ** (1 + _UNITS.index(size[-1]))) if size else None

    def _limit(self, name: str, value: str) -> str:
        """Limits are a row of names over a row of values, whose columns need not line up."""
        rows = re.search(rf"^((?: +[A-Z]+LIMIT)*) +{name}\b.*\n(.*)", self.body, re.M)
        if not rows:
            return ""
        is_time = name == "RUNLIMIT"
        before = [each for each in rows.group(1).split() if (each == "CPULIMIT") == is_time]
        values = re.findall(value, rows.group(2))[len(before) :]
        return values[0] if values else ""


def read_details(text: str) -> List[Details]:
    """Every job in it. `bhist -l` breaks its lines anywhere, and indents the rest by 21 or more."""
    whole_lines = re.sub(r"\n(?: {26}| {21})", "", text)
    parts = re.split(r"^(Job <(\d+(?:\[\d+\])?)>, .*)", whole_lines, flags=re.M)
    return [Details(parts[n + 1], parts[n], parts[n + 2]) for n in range(1, len(parts), 3)]


def was_killed_on_request(history: Details) -> bool:
    """Whether `bhist -l` shows that somebody ran bkill, or brequeue: a session runs once."""
    return bool(history.event(r"Signal <(?:KILL|REQUEUE_\w+)> requested"))
