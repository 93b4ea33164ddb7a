"""`connect --sync` in the background process, where no terminal shows what it could not send."""

import logging
from collections.abc import Callable
from pathlib import Path

from ..errors import Failure
from ..remote.caller import Caller
from ..remote.site_login import SiteLogin
from ..sites.project import Project
from ..state.held import HeldSync
from ..sync.push import Pushed
from ..sync.sides import Place
from ..sync.syncing import Syncing

log = logging.getLogger(__name__)


def start_syncing(
    sync: HeldSync, share: Callable[[Caller], SiteLogin], notify: Callable[[Failure], None]
) -> Syncing:
    place = Place(Project(Path(sync.root), ignore=sync.ignore), sync.dir, sync.python)
    return Syncing(share, place, _Notices(sync.root, notify))


class _Notices:
    def __init__(self, root: str, notify: Callable[[Failure], None]) -> None:
        self._root = root
        self._notify = notify

    def pushed(self, news: Pushed) -> None:
        if news.sent or news.deleted:
            log.info("%s: Sent %d and deleted %d", self._root, len(news.sent), len(news.deleted))
        if unsent := [*news.conflicts, *news.problems]:
            others = f", nor were {len(unsent) - 1} more" if unsent[1:] else ""
            advice = f"To see why, run 'gpunb push' in {self._root}."
            self.failed(Failure(f"{unsent[0]!r} was not sent{others}.", advice=advice))

    def failed(self, failure: Failure) -> None:
        log.info("%s: %s %s", self._root, failure.what, failure.evidence)
        self._notify(failure)
