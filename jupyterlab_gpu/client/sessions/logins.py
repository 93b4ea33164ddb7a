"""Where this computer has had sessions, so that `gpunb list` knows where to look.

Only a hint: the sessions themselves are on the clusters.
"""

import contextlib
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import platformdirs

from ..sites.request import Login


def remember(login: Login) -> None:
    with contextlib.suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        _file(login).write_text(json.dumps(asdict(login)))


def forget(login: Login) -> None:
    with contextlib.suppress(OSError):
        _file(login).unlink()


def remembered() -> list[Login]:
    logins = []
    for path in sorted(_folder().glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            facts = json.loads(path.read_text())
            logins.append(Login(**{**facts, "flags": tuple(facts["flags"])}))
    return logins


def _folder() -> Path:
    return platformdirs.user_state_path("gpunb", appauthor=False) / "logins"


def _file(login: Login) -> Path:
    place = json.dumps([login.host, login.user, login.state_dir])
    return _folder() / f"{hashlib.sha256(place.encode()).hexdigest()[:16]}.json"
