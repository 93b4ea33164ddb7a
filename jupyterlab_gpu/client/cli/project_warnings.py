"""Warns when a push or a pull may not be for the folder that the user has in mind."""

from .. import shell
from ..events import Notice, View
from ..sites.request import LoginSettings
from ..state import projects
from ..sync.sides import Place


def warn_of_other_clone(view: View, login: LoginSettings, place: Place) -> None:
    if other := projects.note_use(place.project, login, place.dir):
        text = (
            f"{other} also uses {place.dir} on {login.site}, so each gets the other's edits. To "
            "keep them apart, give one another dir, in gpunb.toml or with --dir."
        )
        view.show(Notice(text, warning=True))


def warn_of_session_elsewhere(view: View, login: LoginSettings, place: Place, verb: str) -> None:
    """Warns if the project's live sessions all work in other folders than `place`."""
    sessions = (each for each in projects.live_sessions(place.project) if each.is_at(login))
    folders = {projects.dir_of_session(each.id): each.id for each in sessions}
    for folder, session_id in folders.items() if place.dir not in folders else ():
        if folder:
            command = shell.words(["gpunb", verb, "--dir", folder])
            text = f"{session_id} works in {folder}, and not in {place.dir}. For it: {command}"
            view.show(Notice(text, warning=True))
