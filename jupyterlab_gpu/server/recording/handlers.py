"""The `cells/` routes, by which a page gets the output that it missed.

They are private to the sidebar, and do not count as user activity.
"""

import asyncio
import json
from typing import Any, Callable, Dict, Optional, TypeVar

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from ...cells.journal import latest_of_each_cell, unseen_or_unsaved
from ...cells.run import Run
from .other_sessions import OtherSessions
from .recorder import Recorder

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


class RunsHandler(_Handler):
    """cells/runs: a notebook's runs that a page, up to date until `since`, may have missed.

    It also tells the recorder which notebook that page's `client` shows.
    """

    @web.authenticated
    @authorized
    async def post(self) -> None:
        path, since = self.recorder.full_path(self.field("path", str)), self.field("since", int)
        self.recorder.set_notebook(self.field("client", str), path)
        runs = self.recorder.runs_of(path)
        latest, missed = set(latest_of_each_cell(runs)), set(unseen_or_unsaved(runs))
        wanted = [run for run in runs if run in missed or not run.ended or run.changed >= since]
        await self.finish(
            json.dumps([dict(_summary(run), isLatest=run in latest) for run in wanted])
        )


class OtherSessionsHandler(_Handler):
    """cells/earlier: a notebook's runs in other sessions, whose output the user may have missed."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        path = self.recorder.full_path(self.field("path", str))
        found = await _in_thread(self.other_sessions.unseen_or_unsaved, path)
        await self.finish(json.dumps([_summary(run, session) for session, run in found]))


class OutputHandler(_Handler):
    """cells/output: one run's output `after` a moment, from this session or another."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        run_id, session = self.field("id", str), self.field("session", _optional_str)
        if session:
            run = await _in_thread(self.other_sessions.load_run, session, run_id)
        else:
            self.recorder.catch_up()
            run = self.recorder.journal.runs.get(run_id)
        if run is None:
            raise web.HTTPError(404, "That output is no longer in the record.")
        entries = b",".join(entry.line for entry in run.entries(self.field("after", int)))
        summary = json.dumps(_summary(run, session)).encode()
        await self.finish(b'{"run":%s,"entries":[%s]}' % (summary, entries))


class MarksHandler(_Handler):
    """cells/marks: notes that a page has shown these runs up to `at`, and if it saved them."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        ids, at = self.field("ids", lambda ids: list(map(str, ids))), self.field("at", int)
        session = self.field("session", _optional_str)
        marks = ("seen", "saved") if self.field("saved", bool) else ("seen",)
        if session:
            await _in_thread(self.other_sessions.mark_handled, session, ids, at)
        else:
            for run in filter(None, map(self.recorder.journal.runs.get, ids)):
                behind = [mark for mark in marks if run.facts[mark] < at]
                if any(run.facts[mark] < run.changed or not run.ended for mark in behind):
                    run.update_facts(**dict.fromkeys(behind, at))
        await self.finish("{}")


ROUTES = {
    "cells/runs": RunsHandler,
    "cells/earlier": OtherSessionsHandler,
    "cells/output": OutputHandler,
    "cells/marks": MarksHandler,
}


def _summary(run: Run, session: Optional[str] = None) -> Dict[str, Any]:
    """A run as the page gets it, without its output. `session` is None for this session."""
    derived = {"changed": run.changed, "size": run.size, "isCut": run.is_cut}
    return dict(run.facts, **derived, hasOutput=run.has_output, session=session)


def _optional_str(text: Any) -> Optional[str]:
    return None if text is None else str(text)


def _in_thread(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    return asyncio.get_event_loop().run_in_executor(None, work, *arguments)
