"""Where this computer has had sessions, so that `gpunb list` knows where to look.

Only a hint: the sessions themselves are on the clusters.
"""

import contextlib
from dataclasses import asdict

from .. import hints
from ..sites.request import Login


def remember(login: Login) -> None:
    hints.note("logins", _place(login), asdict(login))


def forget(login: Login) -> None:
    hints.forget("logins", _place(login))


def remembered() -> list[Login]:
    logins = []
    for facts in hints.recall_all("logins"):
        with contextlib.suppress(TypeError, KeyError):
            logins.append(Login(**{**facts, "flags": tuple(facts["flags"])}))
    return logins


def _place(login: Login) -> list[str | None]:
    return [login.host, login.user, login.state_dir]
