"""Lets the browser keep JupyterLab's scripts from one session to the next.

A browser caches by URL, and each session has a base URL of its own. So the page is told to fetch
its scripts from /gpunb-assets/<key>/, where the key stands for one installation's files. The
session's cookie is not sent there, and Jupyter serves these files with no login anyway.
"""

import contextlib
import glob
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

    def __init__(self, server: Any) -> None:
        self._server = server
        self._application = application = server.web_app
        self._base_url: str = server.base_url
        self._urls: Dict[Any, Dict[str, str]] = {}  # for each app, ours in place of each of its own
        application.default_router.rules.insert(0, routing.Rule(routing.PathMatches(_ASSET), self))
        application.add_transform(_CacheHeaders)

    def use_in_page(self, handler: Any, config: Dict[str, Any]) -> Dict[str, Any]:
        """A copy of the page's configuration, with our URLs in it."""
        urls = self._urls[handler.extensionapp] = self._urls_for(handler.extensionapp)
        settings = ("fullStaticUrl", "fullLabextensionsUrl")
        return {**config, **{s: urls[config[s]] for s in settings if config.get(s) in urls}}

    def find_handler(self, request: httputil.HTTPServerRequest, **_: Any) -> Any:
        is_current = request.path.startswith(tuple(f"{url}/" for url in self._current_urls()))
        # One of our pages has an older key if anything has been installed or upgraded since.
        is_our_page = urlsplit(request.headers.get("Referer", "")).path.startswith(self._base_url)
        if not (is_current or is_our_page):
            return self._application.get_handler_delegate(
                request, web.ErrorHandler, {"status_code": 404}
            )
        may_keep = is_current and _HAS_CONTENT_HASH.search(request.path)
        request.gpunb_caching = _KEEP if may_keep else _DO_NOT_KEEP  # type: ignore[attr-defined]
        request.path = self._base_url + _ASSET.sub(r"\1", request.path)
        return self._application.find_handler(request)

    def _current_urls(self) -> List[str]:
        """Also for an app that has served no page yet, as the session's last job may have."""
        for apps in self._server.extension_manager.extension_apps.values():
            for app in apps:
                if app not in self._urls and hasattr(app, "labextensions_path"):
                    self._urls[app] = self._urls_for(app)
        return [url for urls in self._urls.values() for url in urls.values()]

    def _urls_for(self, app: Any) -> Dict[str, str]:
        """For JupyterLab or Notebook, as its files now are."""
        roots = map(glob.escape, [*app.extra_labextensions_path, *app.labextensions_path])
        patterns = [f"{root}/{name}/static" for root in roots for name in ("*", "@*/*")]
        folders = {
            f"static/{app.name}": app.static_paths,
            "lab/extensions": sorted(found for each in patterns for found in glob.glob(each)),
        }
        return {
            self._base_url + path: f"{_ROOT}{_key_of(its_folders)}/{path}"
            for path, its_folders in folders.items()
        }


class _CacheHeaders(web.OutputTransform):
    def __init__(self, request: httputil.HTTPServerRequest) -> None:
        self._caching = getattr(request, "gpunb_caching", None)

    def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, last: bool) -> Any:
        if self._caching:
            headers["Cache-Control"] = self._caching if status == 200 else _DO_NOT_KEEP
            headers.pop("Set-Cookie", None)  # made for a stranger, as ours were not sent
        return status, headers, chunk


def _key_of(folders: Iterable[str]) -> str:
    """A digest of the name, size and time of each file in those folders that can be read."""
    listing: List[object] = []
    for folder in folders:
        with contextlib.suppress(OSError):
            stats = {each.name: each.stat(follow_symlinks=False) for each in os.scandir(folder)}
            listing += sorted((name, it.st_size, it.st_mtime_ns) for name, it in stats.items())
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]
