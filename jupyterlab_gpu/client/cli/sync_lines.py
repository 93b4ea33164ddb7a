"""What `connect --sync` says of each push."""

import time

from ..errors import Failure
from ..events import Notice, View
from ..sites.project import FILE_NAME, Project
from ..sync.push import Pushed
from . import file_lists, pushing


class SyncLines:
    def __init__(self, view: View, project: Project) -> None:
        self._view = view
        #: What to say the first time that each of these is sent.
        self._hints = {
            FILE_NAME: f"A change to ignore in {FILE_NAME} counts after 'gpunb trust', and any "
            "other at the next 'gpunb connect'.",
            project.requirements: "A session keeps its packages. A new one gets those changes.",
        }

    def pushed(self, news: Pushed) -> None:
        done = {"sent": list(news.sent), "deleted": news.deleted}
        if parts := [f"{verb} {file_lists.some(paths)}" for verb, paths in done.items() if paths]:
            self._view.show(Notice(f"{time.strftime('%H:%M:%S')} {'; '.join(parts)}"))
        for path in news.sent.keys() & self._hints.keys():
            self._view.show(Notice(self._hints.pop(path)))
        pushing.warn(self._view, news)

    def failed(self, failure: Failure) -> None:
        lines = [
            f"Saved files are not being sent. {failure.what}",
            failure.evidence,
            failure.advice,
        ]
        self._view.show(Notice("\n".join(filter(None, lines)), warning=True))
