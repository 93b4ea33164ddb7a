"""Sends /proxy/PORT/ on to the same path under the session's base URL.

Dask, TensorBoard and guides to jupyter-server-proxy write such links for a server at `/`.
server_config.py runs this inside servers of any age, and so on Python 2.7 too.
"""

from tornado.web import RequestHandler
from traitlets.config import Application

app = Application.instance()
init_webapp = app.init_webapp  # type: ignore[attr-defined]


class ToBaseUrl(RequestHandler):
    """Needs no login: it serves nothing, and the browser sends its cookie only to the base URL."""

    def check_xsrf_cookie(self):  # type: () -> None
        pass

    def prepare(self):  # type: () -> None
        self.redirect(self.settings["base_url"] + str(self.request.uri)[1:], status=307)


def with_redirect():  # type: () -> None
    init_webapp()
    app.web_app.add_handlers(".*$", [("/proxy/.*", ToBaseUrl)])  # type: ignore[attr-defined]


app.init_webapp = with_redirect  # type: ignore[attr-defined]
