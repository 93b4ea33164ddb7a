"""What a browser gets while it must wait: for a job, a login, or a forward's program."""

import re
import socket
from typing import NamedTuple

_LONGEST_REQUEST = 65536
_ANSWER = """\
HTTP/1.1 {status}\r
Content-Type: text/html; charset=utf-8\r
Cache-Control: no-store\r
Refresh: {seconds}\r
Connection: close\r
\r
<!doctype html>
<html lang="en">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<body style="font: 1rem/1.5 system-ui; max-width: 36rem; margin: 15vh auto; padding: 1rem">
<h1>{title}</h1>
"""
_OF_EDITS = "Any edits that this browser has kept are offered then, when you open their file."


class Waiting(NamedTuple):
    """The words of one such page. Anyone on this computer can see them, with no token."""

    title: str
    what: str
    advice: str


FOR_JOB = Waiting(
    "Not connected",
    "gpunb is not connected to a job on this port. This page tries again until it is.",
    "<code>gpunb list</code> shows whether your job is queued, running or has ended.",
)
FOR_NEXT_JOB = Waiting(
    "Waiting for the next job",
    "This session is between two jobs. Jupyter will open here when the next one is ready.",
    "<code>gpunb list</code> says why the job waits.",
)
FOR_LOGIN = Waiting(
    "Login needed",
    "gpunb has lost its login. Jupyter will open here once you have logged in again.",
    "To do so, run <code>gpunb open</code> in a terminal.",
)


def asks_for_a_page(first_bytes: bytes) -> bool:
    """Whether a browser wants something to show. An open page's own requests do not."""
    return bool(re.match(rb"(?is)GET .*\r\naccept: text/html", first_bytes))


def show_waiting_page(browser: socket.socket, words: Waiting) -> None:
    browser.recv(_LONGEST_REQUEST)  # or closing would reset the connection
    paragraphs = words.what, _OF_EDITS, words.advice
    browser.sendall(page_that_retries("503 Service Unavailable", 3, words.title, *paragraphs))


def page_that_retries(status: str, seconds: int, title: str, *paragraphs: str) -> bytes:
    """A whole HTTP reply, which the browser asks for again after that long. The words are HTML."""
    head = _ANSWER.format(status=status, seconds=seconds, title=title)
    return (head + "".join(f"<p>{each}\n" for each in paragraphs)).encode()
