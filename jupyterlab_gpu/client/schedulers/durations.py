"""Reads a time limit as schedulers print it."""

from ...job.current import parse_limit


def to_seconds(text: str | None) -> int | None:
    """Reads `[[D-]H:M:]S`. None for anything else, such as UNLIMITED."""
    return parse_limit(f"limit={text}", "limit")
