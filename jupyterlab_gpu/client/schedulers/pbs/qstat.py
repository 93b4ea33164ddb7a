"""Reads the long form in which PBS lists jobs, queues, servers and nodes.

Its JSON form is not used. Some versions print invalid JSON, turn names into numbers, and print the
same for a server that is down as for one with no jobs.
"""

import re

from ..asking import Command

#: Attributes by their full names, such as `Resource_List.walltime`.
Attributes = dict[str, str]


def unfolded(command: Command) -> Command:
    """That command, with its folded lines joined on the login node and its errors after them.

    Otherwise an error can land in the middle of a line. It names a function in reading.sh.
    """
    return ("unfolded", *command)


def read_records(text: str, heading: str = "") -> dict[str, Attributes]:
    """Each record's attributes, by its name.

    `heading` is the word before a name: `Job Id`, `Queue` or `Server`. pbsnodes prints none.
    Other lines, such as errors and a wrapper's remarks, are passed over.
    """
    start = re.compile(rf"{re.escape(heading)}: *(\S+) *" if heading else r"(\S+) *")
    records: dict[str, Attributes] = {}
    current: Attributes = {}
    for line in text.replace("\r\n", "\n").replace("\n\t", "").split("\n"):
        if attribute := re.fullmatch(r" +([\w.-]+) = ?(.*)", line):
            current.setdefault(attribute[1], attribute[2].strip())
        elif name := start.fullmatch(line):
            current = records[name[1]] = {}
    return {name: attributes for name, attributes in records.items() if attributes}
