"""The page's routes to the record. They are no public interface, and no sign of a user."""

import asyncio
import json
from typing import Any, Callable, Dict, Optional, TypeVar

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from ...cells.journal import latest_of_each_cell, outstanding
from ...cells.run import Run
from .earlier import Earlier
from .recorder import Recorder

T = TypeVar("T")


class _Handler(APIHandler):
    auth_resource = "kernels"  # whose output this is
    _track_activity = False

    def initialize(self, recorder: Recorder, earlier: Earlier, **_: Any) -> None:
        self.recorder = recorder
        self.earlier = earlier

    def field(self, name: str, kind: Callable[[Any], T]) -> T:
        try:
            return kind((self.get_json_body() or {})[name])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise web.HTTPError(400, f"The request needs a valid '{name}'.") from error


class RunsHandler(_Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        """Those of a notebook's runs that may hold news for a page that has heard up to `since`."""
        path, since = self.recorder.full_path(self.field("path", str)), self.field("since", int)
        self.recorder.claim(self.field("client", str), path)
        runs = self.recorder.runs_of(path)
        latest, unsettled = set(latest_of_each_cell(runs)), set(outstanding(runs))
        news = [run for run in runs if run in unsettled or not run.ended or run.changed >= since]
        await self.finish(json.dumps([dict(_summary(run), isLatest=run in latest) for run in news]))


class EarlierHandler(_Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        path = self.recorder.full_path(self.field("path", str))
        found = await _off_the_loop(self.earlier.outstanding, path)
        await self.finish(json.dumps([_summary(run, session) for session, run in found]))


class OutputHandler(_Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        run_id, session = self.field("id", str), self.field("session", _optional)
        if session:
            run = await _off_the_loop(self.earlier.run, session, run_id)
        else:
            self.recorder.catch_up()
            run = self.recorder.journal.runs.get(run_id)
        if run is None:
            raise web.HTTPError(404, "That output is no longer in the record.")
        entries = b",".join(entry.line for entry in run.entries(self.field("after", int)))
        summary = json.dumps(_summary(run, session)).encode()
        await self.finish(b'{"run":%s,"entries":[%s]}' % (summary, entries))


class MarksHandler(_Handler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        """A page has shown these runs up to a moment, and may have saved them."""
        ids, at = self.field("ids", lambda ids: list(map(str, ids))), self.field("at", int)
        session = self.field("session", _optional)
        marks = ("seen", "saved") if self.field("saved", bool) else ("seen",)
        if session:
            await _off_the_loop(self.earlier.deal_with, session, ids, at)
        else:
            for run in filter(None, map(self.recorder.journal.runs.get, ids)):
                behind = [mark for mark in marks if run.facts[mark] < at]
                if any(run.facts[mark] < run.changed or not run.ended for mark in behind):
                    run.note(**dict.fromkeys(behind, at))
        await self.finish("{}")


def _summary(run: Run, session: Optional[str] = None) -> Dict[str, Any]:
    derived = {"changed": run.changed, "size": run.size, "isCut": run.is_cut}
    return dict(run.facts, **derived, hasOutput=run.has_output, session=session)


def _optional(text: Any) -> Optional[str]:
    return None if text is None else str(text)


def _off_the_loop(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    return asyncio.get_event_loop().run_in_executor(None, work, *arguments)
