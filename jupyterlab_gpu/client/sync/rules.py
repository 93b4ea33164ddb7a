"""What a push or a pull does with one path. Nothing here touches a file."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Versions:
    """A path's contents: a digest, other text if it matches nothing, or None for no file."""

    here: str | None
    there: str | None
    agreed: str | None  # what both sides last had
    was_sent: bool  # whether a push wrote that there

    @property
    def is_ours_to_delete(self) -> bool:
        return self.here is None and self.was_sent and self.there == self.agreed


class Action(Enum):
    NOTHING = auto()
    COPY = auto()
    DELETE = auto()
    NEWER_THERE = auto()  # it changed on the cluster alone
    KEPT_THERE = auto()  # it was deleted here, and the cluster's is not gpunb's to delete
    CONFLICT = auto()


def for_push(file: Versions) -> Action:
    if file.here == file.there:
        return Action.NOTHING
    if file.here is None:
        return Action.DELETE if file.is_ours_to_delete else Action.KEPT_THERE
    if file.there in (None, file.agreed):
        return Action.COPY
    return Action.NEWER_THERE if file.here == file.agreed else Action.CONFLICT


def for_pull(file: Versions, is_named: bool) -> Action:
    """It never deletes: this computer may have the only copy of what a cluster has purged."""
    if file.there in (None, file.here):
        return Action.NOTHING
    if file.here is None:
        return Action.NOTHING if file.is_ours_to_delete and not is_named else Action.COPY
    if file.here == file.agreed:
        return Action.COPY
    return Action.NOTHING if file.there == file.agreed else Action.CONFLICT
