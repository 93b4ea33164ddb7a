"""Compresses JupyterLab's own files, which are most of a first page load.

ssh cannot, because it sees only TLS. Tornado's own setting would also compress downloads, which it
slows, and pages that hold the token, whose compressed length can give a secret away.
"""

import re
from typing import Any

from tornado import httputil, web


def compress_assets(application: Any, base_url: str) -> None:
    assets = re.compile(
        re.escape(base_url) + r"(static|lab/extensions|lab/api/(settings|themes))\b"
    )

    class Compression(web.GZipContentEncoding):
        GZIP_LEVEL = 3  # the server waits for it: level 6 takes twice as long, to save a tenth

        def __init__(self, request: httputil.HTTPServerRequest) -> None:
            super().__init__(request)
            self._wanted = bool(assets.match(request.path))

        def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, last: bool) -> Any:
            self._wanted = self._wanted and status == 200  # an error page holds the token
            if not self._wanted:
                return status, headers, chunk
            return super().transform_first_chunk(status, headers, chunk, last)

        def transform_chunk(self, chunk: bytes, finishing: bool) -> bytes:
            return super().transform_chunk(chunk, finishing) if self._wanted else chunk

    if not application.settings.get("compress_response"):
        application.add_transform(Compression)
