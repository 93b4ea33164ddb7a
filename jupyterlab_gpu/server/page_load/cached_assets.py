"""Lets the browser keep JupyterLab's scripts from one session to the next.

A browser caches by URL, and each session has a base URL of its own. So the page is told to fetch
its scripts from /gpunb-assets/<key>/, where the key stands for one installation's files. The
session's cookie is not sent there, and Jupyter serves these files with no login anyway.
"""

import hashlib
import os
import re
from typing import Any, Dict, Iterable, List
from urllib.parse import urlsplit

from tornado import httputil, routing, web

_ROOT = "/gpunb-assets/"
_ASSET = re.compile(_ROOT + r"[0-9a-f]+/((?:static|lab/extensions)/.*)")
_HAS_CONTENT_HASH = re.compile(r"[0-9a-f]{16}[^/]*$")
_KEEP, _DO_NOT_KEEP = "private, max-age=31536000, immutable", "no-store"


class CachedAssets(routing.Router):
    """Gives the page those URLs, and passes requests for them to Jupyter's own handlers."""

    def __init__(self, application: Any, base_url: str) -> None:
        self._application = application
        self._base_url = base_url
        self._current: Dict[str, str] = {}  # for each of Jupyter's own URLs, ours
        application.default_router.rules.insert(0, routing.Rule(routing.PathMatches(_ASSET), self))
        application.add_transform(_CacheHeaders)

    def use_in_page(self, handler: Any, config: Dict[str, Any]) -> Dict[str, Any]:
        """A copy of the page's configuration, with our URLs in it."""
        app, config = handler.extensionapp, dict(config)
        roots = [*app.extra_labextensions_path, *app.labextensions_path]
        names = sorted(each["name"] for each in config.get("federated_extensions", ()))
        folders = {
            "fullStaticUrl": list(app.static_paths),
            "fullLabextensionsUrl": [os.path.join(r, n, "static") for n in names for r in roots],
        }
        for setting, its_folders in folders.items():
            url = config.get(setting, "")
            ours = f"{_ROOT}{_key_of(its_folders)}/{url[len(self._base_url) :]}"
            if url.startswith(self._base_url) and _ASSET.match(ours + "/"):
                config[setting] = self._current[url] = ours
        return config

    def find_handler(self, request: httputil.HTTPServerRequest, **_: Any) -> Any:
        is_current = request.path.startswith(tuple(f"{url}/" for url in self._current.values()))
        # A page has another key if an earlier job served it, or an extension has been added since.
        is_our_page = urlsplit(request.headers.get("Referer", "")).path.startswith(self._base_url)
        if not (is_current or is_our_page):
            return self._application.get_handler_delegate(
                request, web.ErrorHandler, {"status_code": 404}
            )
        may_keep = is_current and _HAS_CONTENT_HASH.search(request.path)
        request.gpunb_caching = _KEEP if may_keep else _DO_NOT_KEEP  # type: ignore[attr-defined]
        request.path = self._base_url + _ASSET.sub(r"\1", request.path)
        return self._application.find_handler(request)


class _CacheHeaders(web.OutputTransform):
    def __init__(self, request: httputil.HTTPServerRequest) -> None:
        self._caching = getattr(request, "gpunb_caching", None)

    def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, last: bool) -> Any:
        if self._caching:
            headers["Cache-Control"] = self._caching if status == 200 else _DO_NOT_KEEP
            headers.pop("Set-Cookie", None)  # made for a stranger, as ours were not sent
        return status, headers, chunk


def _key_of(folders: Iterable[str]) -> str:
    """A digest of the name, size and time of each file in those folders."""
    listing: List[object] = []
    for folder in filter(os.path.isdir, folders):
        stats = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(folder)}
        listing += sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items())
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]
