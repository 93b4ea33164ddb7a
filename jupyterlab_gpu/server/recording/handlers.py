"""The `cells/` routes, by which a page gets the output that it missed.

They are private to the sidebar, and do not count as user activity.
"""

import asyncio
import functools
import json
from typing import Any, Callable, Dict, List, Optional, Tuple, TypeVar

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from ...cells.journal import latest_of_each_cell, of_notebook, unseen_or_unsaved
from ...cells.run import Run, state_without_kernel
from ..paths import absolute_path
from .moved_notebooks import runs_under_old_names
from .other_sessions import OtherSessions
from .recorder import Recorder
from .widgets.for_page import lines_for_page

T = TypeVar("T")


class _Handler(APIHandler):
    auth_resource = "kernels"  # whose output this is
    _track_activity = False

    def initialize(self, recorder: Recorder, other_sessions: OtherSessions, **_: Any) -> None:
        self.recorder = recorder
        self.other_sessions = other_sessions

    def field(self, name: str, kind: Callable[[Any], T]) -> T:
        """A field of the JSON body, converted by `kind`. A missing or bad one gives a 400."""
        try:
            return kind((self.get_json_body() or {})[name])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise web.HTTPError(400, f"The request needs a valid '{name}'.") from error

    def optional(self, name: str, kind: Callable[[Any], T]) -> T:
        """A list or a dict, which is empty if the body lacks it."""
        return self.field(name, kind) if name in (self.get_json_body() or {}) else kind(())

    def notebook_path(self) -> str:
        return absolute_path(self.settings["serverapp"], self.field("path", str))

    async def in_earlier_jobs(self, ids: List[str]) -> List[Tuple[str, Run]]:
        """Finds the runs that a page has kept from before the session moved to this job."""
        missing = set(ids) - self.recorder.journal.runs.keys()
        return await _in_thread(self.other_sessions.in_earlier_jobs, missing) if missing else []

    def summary(self, run: Run, session: Optional[str] = None) -> Dict[str, Any]:
        """A run as the page gets it, without its output. `session` is None for this job."""
        derived = {"changed": run.changed, "size": run.size, "isCut": run.is_cut}
        summary = dict(run.facts, **derived, hasOutput=run.has_output, session=session)
        if session and self.other_sessions.is_earlier_job(session):
            summary.update(isEarlierJob=True, state=state_without_kernel(run.facts["state"]))
        return summary


class RunsHandler(_Handler):
    """cells/runs: a notebook's runs that a page, up to date until `since`, may have missed.

    Those in `ids`, which its cells still wait for, are among them. It also tells the recorder which
    notebook that page's `client` shows.
    """

    @web.authenticated
    @authorized
    async def post(self) -> None:
        path, since = self.notebook_path(), self.field("since", int)
        ids, cells = self.optional("ids", _strings), self.optional("cells", dict)
        self.recorder.set_notebook(self.field("client", str), path)
        journal = self.recorder.journal
        moved = await _in_thread(runs_under_old_names, list(journal.runs.values()), path, cells)
        earlier = [self.summary(run, session) for session, run in await self.in_earlier_jobs(ids)]
        self.recorder.catch_up()
        awaited = set(filter(None, map(journal.runs.get, ids)))
        runs = of_notebook(journal.runs.values(), path, moved | awaited)
        latest, missed = set(latest_of_each_cell(runs)), awaited.union(unseen_or_unsaved(runs))
        wanted = [run for run in runs if run in missed or not run.ended or run.changed >= since]
        own = [dict(self.summary(run), isLatest=run in latest) for run in wanted]
        await self.finish(json.dumps(earlier + own))


class OtherSessionsHandler(_Handler):
    """cells/earlier: a notebook's runs in other jobs, whose output the user may have missed."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        path, cells = self.notebook_path(), self.optional("cells", dict)
        found = await _in_thread(self.other_sessions.unseen_or_unsaved, path, cells)
        await self.finish(json.dumps([self.summary(run, session) for session, run in found]))


class OutputHandler(_Handler):
    """cells/output: one run's output `after` a moment, from this job or another."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        run_id, session = self.field("id", str), self.field("session", _optional_str)
        after = self.field("after", int)
        if not session:
            session = next((name for name, _ in await self.in_earlier_jobs([run_id])), None)
        if session:
            run = await _in_thread(self.other_sessions.load_run, session, run_id)
        else:
            self.recorder.catch_up()
            run = self.recorder.journal.runs.get(run_id)
        if run is None:
            raise web.HTTPError(404, "That output is no longer in the record.")
        is_live = functools.partial(self.recorder.may_have_widget, run.facts["kernel"])
        entries = b",".join(lines_for_page(run, after, is_live))
        captured_by = self.recorder.widgets_capturing(run)
        summary = json.dumps(dict(self.summary(run, session), capturedBy=captured_by))
        await self.finish(b'{"run":%s,"entries":[%s]}' % (summary.encode(), entries))


class MarksHandler(_Handler):
    """cells/marks: notes that a page has shown these runs up to `at`, and if it saved them."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        ids, at = self.field("ids", _strings), self.field("at", int)
        session, is_saved = self.field("session", _optional_str), self.field("saved", bool)
        marks = ("seen", "saved") if is_saved else ("seen",)
        if session:
            await _in_thread(self.other_sessions.mark_handled, session, ids, at)
        else:
            for run in filter(None, map(self.recorder.journal.runs.get, ids)):
                behind = [mark for mark in marks if run.facts[mark] < at]
                if any(run.facts[mark] < run.changed or not run.ended for mark in behind):
                    run.update_facts(**dict.fromkeys(behind, at))
            if is_saved:
                await self._mark_in_earlier_jobs(ids, at)
        await self.finish("{}")

    async def _mark_in_earlier_jobs(self, ids: List[str], at: int) -> None:
        for session, run in await self.in_earlier_jobs(ids):
            if run.facts["saved"] < run.changed <= at:
                await _in_thread(self.other_sessions.mark_handled, session, [run.id], run.changed)


ROUTES = {
    "cells/runs": RunsHandler,
    "cells/earlier": OtherSessionsHandler,
    "cells/output": OutputHandler,
    "cells/marks": MarksHandler,
}


def _strings(values: Any) -> List[str]:
    return list(map(str, values))


def _optional_str(text: Any) -> Optional[str]:
    return None if text is None else str(text)


def _in_thread(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    return asyncio.get_event_loop().run_in_executor(None, work, *arguments)
