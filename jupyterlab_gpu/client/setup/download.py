"""Fetches a small file over https, within a limit of size and of time."""

import concurrent.futures
import http.client
import ssl
import urllib.error
import urllib.request
from typing import Any

from ..errors import Failure, bad_input
from ..threads import in_background

SECONDS = 20

_ERRORS = (OSError, ValueError, http.client.HTTPException)
_OR_SAVE_IT = "Or save the file with your browser, and give its path."


def download(url: str, most: int) -> bytes:
    """The file's bytes, up to one more than `most`, so that the caller can refuse a larger one."""
    if not _is_https(url):
        what = f"{without_secrets(url)} is not an https address, so anyone could alter its file."
        raise bad_input(what, advice=f"Give one that begins with https://. {_OR_SAVE_IT}")
    # A socket's timeout is for each read, and a server can send a byte at a time.
    fetching = in_background(_fetch, url, most, expect=_ERRORS)
    try:
        return fetching.result(SECONDS)
    except (concurrent.futures.TimeoutError, *_ERRORS) as error:
        raise Failure(
            f"{without_secrets(url)} could not be fetched.",
            evidence=_in_words(error),
            advice=f"Check the address. {_OR_SAVE_IT}",
        ) from error


def without_secrets(url: str) -> str:
    """The address without its query, which for a private file may hold a token."""
    return url.partition("?")[0]


class _HttpsRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        if not _is_https(target := arguments[-1]):
            raise ValueError(f"It leads on to {without_secrets(target)}, which is not https.")
        arguments[1].close()  # or urllib would read the redirect's body, however long
        return super().redirect_request(*arguments)


def _fetch(url: str, most: int) -> bytes:
    https = urllib.request.HTTPSHandler(context=ssl.create_default_context())
    opener = urllib.request.build_opener(https, _HttpsRedirects)
    # Some hosts turn away urllib's own name.
    request = urllib.request.Request(url, headers={"User-Agent": "gpunb"})
    with opener.open(request, timeout=SECONDS) as response:
        data: bytes = response.read(most + 1)
        if response.length and len(data) <= most:
            raise ValueError("The connection closed before the end of the file.")
        return data


def _is_https(url: str) -> bool:
    return url.lower().startswith("https://")


def _in_words(error: BaseException) -> str:
    if isinstance(error, concurrent.futures.TimeoutError | TimeoutError):
        return f"It had not come after {SECONDS} s."
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        return str(error)
    return str(error.reason if isinstance(error, urllib.error.URLError) else error)
