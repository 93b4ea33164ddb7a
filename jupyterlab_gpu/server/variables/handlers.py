"""The private routes for variables. The supervisor calls the first three, and pages the last."""

import json
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from .restorer import Restorer
from .saver import Saver


class _Handler(APIHandler):
    auth_resource = "kernels"
    _track_activity = False

    def initialize(self, saver: Saver, restorer: Restorer, **_: Any) -> None:
        self.saver = saver
        self.restorer = restorer


class VariablesHandler(_Handler):
    """GET variables: answers 200, to show that this server can save variables."""

    @web.authenticated
    @authorized
    def get(self) -> None:
        self.finish("{}")


class SaveHandler(_Handler):
    """POST variables/save: has the kernels save their variables, within `seconds`."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        body: Any = self.get_json_body()
        seconds = body.get("seconds") if isinstance(body, dict) else None
        if not isinstance(seconds, (int, float)) or not abs(seconds) < float("inf"):
            raise web.HTTPError(400, "seconds must be a number")
        await self.saver.save(seconds, bool(body.get("interrupt")), bool(body.get("insist")))
        await self.finish("{}")


class DiscardHandler(_Handler):
    """POST variables/discard: drops what the kernels saved, since this job goes on after all."""

    @web.authenticated
    @authorized
    def post(self) -> None:
        self.saver.discard()
        self.finish("{}")


class NoteHandler(_Handler):
    """GET variables/note?kernel=&client=: what came back, which that client will then show."""

    @web.authenticated
    @authorized
    def get(self) -> None:
        kernel_id, client = self.get_query_argument("kernel"), self.get_query_argument("client")
        is_loading, note = self.restorer.is_loading(kernel_id), self.restorer.note_for(kernel_id)
        if is_loading or note:
            self.restorer.shown_to.setdefault(kernel_id, set()).add(client)
        self.finish(json.dumps({"loading": is_loading, "note": note and note._asdict()}))

    @web.authenticated
    @authorized
    def post(self) -> None:
        """A page says that this kernel replaces one of the last job's, so a note is due."""
        if self.saver.is_on:
            self.restorer.expect(self.get_query_argument("kernel"))
        self.finish("{}")

    @web.authenticated
    @authorized
    def delete(self) -> None:
        """Drops the note, which the user has closed."""
        self.restorer.dismiss(self.get_query_argument("kernel"))
        self.finish("{}")


ROUTES = {
    "variables": VariablesHandler,
    "variables/save": SaveHandler,
    "variables/discard": DiscardHandler,
    "variables/note": NoteHandler,
}
