"""The two exceptions by which any part of the supervisor ends the session."""

from typing import Optional

from ..record.contents import Problem


class SessionFailed(Exception):
    """A failure for the user to read: what went wrong, and what to do next."""

    def __init__(self, what: str, advice: str) -> None:
        super().__init__(what)
        self.problem = Problem(what, advice)


class SessionOver(Exception):
    """An end that is no failure of ours. Its `reason` and `status` go in ended.json."""

    def __init__(self, reason: str, status: Optional[int] = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.status = status
