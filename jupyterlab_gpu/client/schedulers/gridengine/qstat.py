"""Reads the XML that qstat prints."""

import re
from xml.etree import ElementTree

from ..asking import Answer


def qstat_xml(answer: Answer) -> ElementTree.Element | None:
    """The XML that qstat printed, amid whatever a wrapper added. None if there is none."""
    listing = re.search(r"<job_info.*</job_info>", answer.text, re.S)
    if answer.status or not listing:
        return None
    try:
        # Other jobs' names can hold bytes that are not XML. Ours are ASCII.
        return ElementTree.fromstring(re.sub(r"[^\n -~]", "?", listing[0]))
    except ElementTree.ParseError:
        return None
