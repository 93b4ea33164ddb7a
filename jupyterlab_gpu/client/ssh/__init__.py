"""Ways to reach a login node, behind one interface."""

from ..sites.request import Login
from .connection import Connection, Echo
from .local import Local
from .openssh import OpenSSH


def log_in(login: Login, echo: Echo) -> Connection:
    """`echo` shows what the server says during the login, such as a banner or instructions."""
    return Local() if login.host is None else OpenSSH(login.host, login.user, echo)
