"""Decides when a verb means the project's site, and by which login. Says why if there is none."""

from dataclasses import replace

from .. import shell
from ..errors import Failure, bad_input
from ..events import Notice
from ..sites import project_file
from ..sites.project import FILE_NAME, Project
from ..sites.settings import Layer, as_options
from ..sites.site import Site
from ..state import known, logins, projects
from ..state.known import KnownSession
from .invocation import Invocation


def with_project_login(site: Site, is_new_work: bool, wanted: str | None, run: Invocation) -> Site:
    """Turns the project's login into options, which lead to its sessions from any folder.

    A verb that manages sessions leaves the project out, if those that it means are elsewhere.
    """
    way = site.login_options_of_project() if site.project else {}
    if not is_new_work:
        site = site.unless_broken()
    if not way:
        return site
    live = [each for each in known.remembered() if each.is_live and each.login.site == site.name]
    elsewhere = [each for each in live if not _is_at(each, way)]
    meant = [each for each in live if each in known.called(wanted)] if wanted else live
    if not is_new_work and meant and all(each in elsewhere for each in meant):
        return replace(site, project=None)
    if elsewhere and not wanted:
        options = shell.words(as_options(way))
        ids = ", ".join(each.id for each in elsewhere)
        text = f"In this project, {site.name} means {options}. That leaves out {ids}, "
        run.view.show(Notice(text + "which 'gpunb list' shows.", warning=True))
    logins.note_options_of_project(site.name, way)
    return replace(site, flags={**way, **site.flags})


def _is_at(session: KnownSession, way: Layer) -> bool:
    return all(getattr(session.login, key) == way[key] for key in way.keys() - {"ssh"})


def implies_its_site(project: Project | None) -> bool:
    """Whether no SITE means the project's. It does not if all live sessions are at other sites."""
    if not (project and project.site):
        return False
    live = [each for each in known.remembered() if each.is_live]
    return not live or any(project.is_for(each.login.site) for each in live)


def own_session(project: Project, verb: str, run: Invocation) -> KnownSession | None:
    """The project's only live session, if its site also has sessions from other projects."""
    live = [each for each in known.remembered() if each.is_live and project.is_for(each.login.site)]
    own = [each for each in projects.live_sessions(project) if each in live]
    roots = {each.id: projects.root_of_session(each.id) for each in live if each not in own}
    if own or not (roots and all(roots.values())):
        return own[0] if len(own) == 1 and roots else None
    lines = "\n".join(f"{session_id} is from {root}" for session_id, root in roots.items())
    if verb == "stop":
        what = "This project has no live session. Nothing was stopped."
        advice = f"To stop another's, name it: gpunb stop {live[-1].id}"
        raise bad_input(what, evidence=lines, advice=advice)
    run.view.show(Notice(f"This project has no live session. {lines}", warning=True))
    return None


def missing_site(what: str = "Missing argument 'SITE'.") -> Failure:
    advice = "Give a site from 'gpunb sites', an ssh destination, or 'local'. "
    advice += "'gpunb list' shows where your sessions are."
    return bad_input(what, advice=advice + why_no_site())


def why_no_site() -> str:
    """A further line of advice, if this folder's project might have given the site."""
    if not (path := project_file.find()):
        return ""
    if not (project := projects.approved_project(path)):
        return f"\n{path} is not used until it is approved: gpunb trust"
    return "" if project.site else f'\nOr write site = "NAME" at the top of {path}.'


def not_in_project(verb: str, project: Project | None) -> Failure:
    if project:
        what = f"{project.path} names no site to {verb} with."
        return bad_input(what, advice='Write site = "NAME" at its top.')
    return bad_input(
        f"'gpunb {verb}' is for a project, and there is no {FILE_NAME} in this folder or above it.",
        advice="To make this folder one: gpunb init SITE --project",
    )
