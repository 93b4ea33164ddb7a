"""Works out which session a lone word stands for, so that SITE can be left out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .. import shell
from ..errors import Failure, bad_input, say_which
from ..events import Notice
from ..sites.project import Project
from ..sites.request import LoginSettings
from ..sites.settings import DESTINATION_KEYS, Layer
from ..sites.site import Site
from ..ssh.destination import is_alias
from ..state import known, logins, projects
from ..state.known import KnownSession
from ..state.short_commands import is_site
from .invocation import Invocation


@dataclass(frozen=True)
class NamedSession:
    """A session that this computer knows, and what its cluster is to be asked for."""

    known: KnownSession
    #: Its id or, if the user gave that, its name, which a newer session may have taken.
    wanted: str

    def site(self, flags: Layer, sites: Mapping[str, Site]) -> Site:
        """Its site, with this command's flags.

        The profile that led there is left out, since `renew` would take it for a change.
        """
        options = logins.options_of(self.known.login)
        way = {key: value for key, value in options.items() if key != "profile"}
        return replace(site_of(self.known, sites), flags={**way, **flags}).unless_broken()

    def way_there(self, site: Site) -> Site:
        """That site, with only the flags that lead to the session. No project can move it."""
        login, outside = self.known.login, replace(site, project=None)
        way: Layer = logins.options_of(login)
        has_lost_site = not outside.is_defined and login.host not in (
            None,
            site.name,
            way.get("host"),
        )
        if has_lost_site or way.get("profile") not in (None, *outside.profiles):
            way = {"ssh": login.ssh, "host": login.host, "user": login.user}
            if login.state_dir != LoginSettings.state_dir or outside.is_defined:
                way["state_dir"] = login.state_dir
        if site.project:
            way["share_login"] = login.share_login
        own: Layer = {key: site.flags[key] for key in DESTINATION_KEYS if key in site.flags}
        return replace(outside, flags={**way, **own})


def site_of(session: KnownSession, sites: Mapping[str, Site]) -> Site:
    """A session's site, with the project it came from. Another project lends only its sites."""
    site = sites.get(session.login.site, Site(session.login.site))
    if project := projects.of_session(session.id):
        return replace(site, project=project)
    if site.project and site.name in site.project.sites:
        return replace(site, project=Project(site.project.root, sites=site.project.sites))
    return replace(site, project=None)


def sessions_called(word: str, sites: Mapping[str, Site]) -> list[KnownSession]:
    """The sessions that a word can mean in SITE's place. An ssh alias beats an ended one."""
    found = [] if is_site(word, sites) else known.called(word)
    return [] if found and not found[0].is_live and _is_host(word) else found


def may_be_session(word: str, sites: Mapping[str, Site]) -> bool:
    """Whether it has the form of a session's name or a job's id, and is no site or host."""
    if is_site(word, sites) or "." in word or word == "localhost":
        return False
    return word.isdecimal() or not _is_host(word)  # ssh reads a number as an address


def choose_named(found: list[KnownSession], word: str, verb: str) -> NamedSession:
    latest = found[-1]
    if latest.is_live and len(found) > 1:
        raise _ambiguous(found, f"{len(found)} sessions are called {word}.", verb)
    return NamedSession(latest, latest.id if word.casefold() == latest.id else str(latest.name))


def only_live(verb: str) -> NamedSession | None:
    live = [each for each in known.remembered() if each.is_live]
    if len(live) > 1:
        raise _ambiguous(live, f"This computer knows of {len(live)} live sessions.", verb)
    return NamedSession(live[0], live[0].id) if live else None


def not_a_site(word: str, session: KnownSession, verb: str, takes_session: bool) -> Failure:
    """The error for a session's name in a place where only a site will do."""
    if takes_session:
        advice = [f"The name is enough: {shell.words(['gpunb', verb, word])}"]
        advice += ["A command goes after '--'."] * (verb == "shell")
    else:
        advice = [f"For its site: {session.login.command_line(verb)}"]
    if verb == "connect":
        way_back = "open" if session.is_live else "renew"
        advice.insert(0, f"To get back to it: {shell.words(['gpunb', way_back, word])}")
    advice.append(f"For a host of that name, write {shell.word(f'ssh://{word}')}.")
    what = f"{word} is a session on {session.login.site}, and not a site."
    return bad_input(what, advice="\n".join(advice))


def learn_older_sessions(run: Invocation, word: str, sites: Mapping[str, Site]) -> None:
    """Asks the places where an older gpunb left sessions, whose names it did not note."""
    from ..sessions.past import recent_sessions

    sessions = known.remembered()
    unread = [each for each in logins.remembered() if not any(s.is_at(each) for s in sessions)]
    if not unread or is_site(word, sites) or known.called(word) or _is_host(word):
        return
    for login in unread:
        try:
            if not recent_sessions(run.logins.log_in(login)):
                logins.forget(login)
        except Failure as failure:
            run.view.show(_not_searched(login, word, failure))
        if known.called(word):
            return


def _not_searched(login: LoginSettings, word: str, failure: Failure) -> Notice:
    return Notice(f"{login.site} may have a session called {word}. {failure.what}", warning=True)


def _is_host(word: str) -> bool:
    """Whether a word is plainly a host: by its form, or by the user's ssh config."""
    try:
        return "@" in word or word.startswith("ssh://") or is_alias(word)
    except Failure:  # ssh refuses it as a name
        return False


def _ambiguous(sessions: list[KnownSession], what: str, verb: str) -> Failure:
    return say_which(
        what,
        (f"{each.id}  on {each.login.site}" for each in sessions),
        f"gpunb {verb} {sessions[-1].id}\nIf one has ended meanwhile, 'gpunb list' finds that out.",
    )
