"""Dates as the record of cells and src/missed/record.ts count them: microseconds since 1970."""

import time
from datetime import datetime, timedelta, timezone
from typing import Any

from jupyter_client.jsonutil import parse_date

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def now() -> int:
    return int(time.time() * 1e6)


def from_header(date: Any) -> int:
    """The date in a message's header, with no rounding. The present if it is not a date."""
    parsed = parse_date(date)
    return (parsed - _EPOCH) // timedelta(microseconds=1) if isinstance(parsed, datetime) else now()


def for_header(at: int) -> datetime:
    return _EPOCH + timedelta(microseconds=at)
