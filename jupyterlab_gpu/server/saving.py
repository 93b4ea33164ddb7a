"""A page's save that writes a file only if it is still the version that the page knows.

JupyterLab looks first and writes afterwards, so two tabs can both pass the look, and a request that
hung can land on a later save. Here the two steps are one. The request is Jupyter's own
`PUT api/contents/...` with one more header. src/documents/files.ts is the other end.
"""

import asyncio
import contextlib
import json
import weakref
from typing import Any, Dict, NamedTuple, Optional

from jupyter_client.jsonutil import json_default
from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, path_regex
from jupyter_server.utils import url_path_join
from tornado import httputil, routing, web

HEADER = "X-Gpunb-Save"

Model = Dict[str, Any]


class Condition(NamedTuple):
    """The header's JSON."""

    writer: str  # one open document in one tab
    number: int  # counts that writer's saves
    last_modified: str
    hash: Optional[str]

    def holds_for(self, file: Model) -> bool:
        # Prefer the hash, because sync tools change a file's time without changing its content.
        if self.hash and file.get("hash"):
            return bool(self.hash == file["hash"])
        return bool(self.last_modified == json_default(file["last_modified"]))


class ConditionalSaveHandler(APIHandler):
    """Answers as Jupyter does, or 412 with the version that is on disk."""

    auth_resource = "contents"

    def initialize(self, locks: Dict[str, asyncio.Lock], numbers: Dict[str, int]) -> None:
        self._locks = locks
        self._numbers = numbers

    @web.authenticated
    @authorized
    async def put(self, path: str = "") -> None:
        path, contents = path.strip("/"), self.contents_manager
        condition, model = self._condition(), self.get_json_body()
        if not (isinstance(model, dict) and "content" in model):
            raise web.HTTPError(400, "There is nothing to save.")
        if not contents.allow_hidden and await ensure_async(contents.is_hidden(path)):
            raise web.HTTPError(400, "Hidden files cannot be saved.")
        async with self._locks.setdefault(path, asyncio.Lock()):
            if condition.number < self._numbers.get(condition.writer, 0):
                raise web.HTTPError(409, "A later save has overtaken this one.")
            self._numbers[condition.writer] = condition.number
            exists = await ensure_async(contents.file_exists(path))
            before = await self._version(path) if exists else None
            if before and not condition.holds_for(before):
                return await self._answer(412, before)
            saved = await ensure_async(contents.save(model, path))
            after = await self._version(path)
        if after["last_modified"] == saved["last_modified"]:  # or another program has written it
            saved = {**saved, **after}
        return await self._answer(200, saved)

    def _condition(self) -> Condition:
        with contextlib.suppress(TypeError, ValueError):
            condition = Condition(**json.loads(self.request.headers[HEADER]))
            if isinstance(condition.writer, str) and isinstance(condition.number, int):
                return condition
        raise web.HTTPError(400, f"{HEADER} is malformed.")

    async def _version(self, path: str) -> Model:
        get: Any = self.contents_manager.get
        try:
            return dict(await ensure_async(get(path, content=False, require_hash=True)))
        except TypeError:  # before jupyter-server 2.11, and in other contents managers
            return dict(await ensure_async(get(path, content=False)))

    async def _answer(self, status: int, file: Model) -> None:
        self.set_status(status)
        await self.finish(json.dumps(file, default=json_default))


class _ConditionalSaves(routing.PathMatches):
    """Leaves every other request for a file to Jupyter."""

    def match(self, request: httputil.HTTPServerRequest) -> Optional[Dict[str, Any]]:
        ours = request.method == "PUT" and HEADER in request.headers
        return super().match(request) if ours else None


def accept_conditional_saves(server: Any) -> None:
    matcher = _ConditionalSaves(url_path_join(server.base_url, "api/contents") + path_regex)
    shared: Dict[str, Any] = {"locks": weakref.WeakValueDictionary(), "numbers": {}}
    server.web_app.add_handlers(".*$", [routing.Rule(matcher, ConditionalSaveHandler, shared)])
