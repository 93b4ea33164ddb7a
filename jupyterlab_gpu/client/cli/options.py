"""Makes flags out of the table of settings, and `--NAME` out of each of a site's profiles."""

import difflib
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from ..background import requests
from ..errors import Failure, bad_input, suggest
from ..events import Notice
from ..sites import settings
from ..sites.config import config_path
from ..sites.project import Project
from ..sites.request import LoginSettings
from ..sites.settings import Layer, Setting
from ..sites.site import Site, find_site, known_sites
from ..ssh.connection import Unreachable
from ..ssh.destination import is_alias
from ..ssh_host.names import SUFFIX
from ..state import known
from ..state.projects import approved_project
from ..state.short_commands import is_site
from . import approval, completers, project_site, session_names
from .invocation import Invocation
from .profile_flags import read_as
from .project_site import missing_site
from .session_names import NamedSession, site_of

# As OpenSSH says it, and as the resolvers of Linux, macOS and Windows do.
_NO_SUCH_HOST = re.compile("resol(ve|ution)|not known|getaddrinfo")

F = TypeVar("F", bound=Callable[..., Any])
Groups = Mapping[str, Iterable[Setting | click.Option]]

# In `ctx.meta`.
_NAMED = "gpunb.named_session"
_IS_NEW_WORK = "gpunb.is_new_work"

JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print JSON alone on stdout.")
BACKGROUND = click.Option(
    ["--background"], is_flag=True, help="Return once it is ready, and keep it connected."
)


def _log_everything(ctx: click.Context, param: click.Parameter, verbose: bool) -> None:
    if verbose and not ctx.resilient_parsing:
        ctx.obj.verbose = True
        logging.basicConfig(level=logging.DEBUG, format="%(relativeCreated)6.0f ms  %(message)s")


VERBOSE = click.Option(
    ["-v", "--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_log_everything,
    help="Show the commands that run, and tracebacks.",
)


class Reports(Enum):
    """What a verb's stdout is for, which decides where its events and errors go."""

    RESULT = auto()  # its own result alone
    BATCH_JOB = auto()  # the job's output or, with --json, the events
    SESSION = auto()  # the events, in words or as JSON


class SiteCommand(click.Command):
    """A verb whose first argument is a SITE, which its callback gets with the flags applied.

    If it also has a SESSION, the name or id of one that this computer knows stands for both. If it
    cannot do without a SITE and is given nothing, it gets the project's site, or else the only live
    session.
    """

    def __init__(
        self,
        *args: Any,
        groups: Groups,
        takes_command: bool = False,
        reports: Reports = Reports.RESULT,
        project_only: bool = False,
        ignores_project: bool = False,
        **kwargs: Any,
    ) -> None:
        """With `takes_command`, what follows `--` reaches the callback as `words`, unread.

        With `project_only` it needs a project, and takes a SITE only as the option `site`.
        """
        super().__init__(*args, **kwargs)
        self._takes_command = takes_command
        self._reports = reports
        self._project_only = project_only
        self._ignores_project = ignores_project
        self._project: Project | None = None
        self._groups = {
            title: [
                member if isinstance(member, click.Option) else _option(member)
                for member in members
                if isinstance(member, click.Option) or member.flags
            ]
            for title, members in groups.items()
        }
        self.params += [option for options in self._groups.values() for option in options]
        arguments = {each.name: each for each in self.params if isinstance(each, click.Argument)}
        self._takes_session = "session" in arguments
        self._needs_site = project_only or arguments["site"].required
        if not (project_only or ignores_project):
            arguments["site"].required = False
        if self._takes_session:
            arguments["session"].type = completers.SessionWord()

    @cached_property
    def _sites(self) -> dict[str, Site]:
        return known_sites(self._project)

    def _is_new_work(self, has_new_flag: bool) -> bool:
        """Whether it does more than manage sessions, which no project's file may hinder."""
        return has_new_flag or (self._needs_site and not self._takes_session)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        vars(self).pop("_sites", None)  # each run reads the config file for itself
        self._project = None
        if ctx.resilient_parsing:  # for completion, which a mistake must not disturb
            self._project = approved_project()
            with suppress(Failure):
                args = self._spell_out_profiles(args)[1]
            return super().parse_args(ctx, args)
        if self._takes_command:
            end = args.index("--") if "--" in args else len(args)
            args, ctx.params["words"] = args[:end], args[end + 1 :]
        if not set(args).isdisjoint(ctx.help_option_names):  # even amid mistakes, or as a value
            return super().parse_args(ctx, ctx.help_option_names[:1])
        try:
            if not self._ignores_project:
                is_needed = self._is_new_work("--new" in args)
                self._project = approval.require_project() if is_needed else approved_project()
            rest = self._parse_with_profiles(ctx, list(args))
        except Exception:
            # The parser gave up before it had read the flags that say how to report that.
            ctx.obj.verbose = "-v" in args or "--verbose" in args
            self._choose_view(ctx.obj, "--json" in args, "--dry-run" in args)
            raise
        self._choose_view(
            ctx.obj, bool(ctx.params.get("as_json")), bool(ctx.params.get("only_show"))
        )
        return rest

    def _choose_view(self, run: Invocation, as_json: bool, is_dry_run: bool) -> None:
        reports = Reports.RESULT if is_dry_run else self._reports
        run.json_events = as_json and reports is not Reports.RESULT
        run.progress_on_stdout = reports is Reports.SESSION

    def _parse_with_profiles(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parses, and gives a mistake that has to do with a site or a profile its own advice."""
        site, args = self._spell_out_profiles(args)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if site and site.profiles and not error.possibilities:
                flags = [f"--{name}" for name in site.profiles]
                raise bad_input(
                    f"{error.option_name} is neither an option of {self.name} nor a profile of "
                    f"{site.name}.",
                    advice=suggest(error.option_name, flags),
                ) from error
            raise
        except click.MissingParameter as error:
            if error.param and error.param.name == "site":
                raise missing_site(error.format_message()) from error
            raise
        except click.UsageError as error:
            for name in site.profiles if site else ():
                if error.message.endswith(f"({name})"):
                    raise bad_input(error.message, advice=f"Did you mean '--{name}'?") from error
            if self._takes_command and "extra argument" in error.message:
                raise bad_input(error.message, advice="A command goes after '--'.") from error
            raise

    def invoke(self, ctx: click.Context) -> Any:
        """Checks the flags that are settings, and calls the verb with them applied to its site."""
        given = {key: ctx.params.pop(key) for key in settings.ALL if key in ctx.params}
        flags = {key: _check(key, value) for key, value in given.items() if value not in (None, ())}
        try:
            with closing(ctx.obj.visits):
                self._resolve_site(ctx, flags)
                _revive_background(ctx.obj)
                return super().invoke(ctx)
        except Unreachable as error:
            name = getattr(ctx.params.get("site"), "name", "")
            if name not in self._sites and _NO_SUCH_HOST.search(error.evidence):
                error.advice = "\n".join([error.advice, *self._other_meanings(name)])
            raise

    def _other_meanings(self, word: str) -> Iterator[str]:
        """For a word that was tried as a host, and is none."""
        if self._project and self._project.is_for(word):
            yield (
                f"{self._project.path} names it. If it is another user's site or ssh alias, that "
                f"file needs its host, under [sites.{word}]."
            )
        own = self._sites.get(self._project.site or "") if self._project else None
        if own and word in own.profiles:
            yield f"Did you mean the profile '--{word}'?"
        for site in difflib.get_close_matches(word, self._sites, n=1, cutoff=0.7):
            yield f"Did you mean the site '{site}'?"
        names = {each.name or each.id for each in known.remembered() if self._takes_session}
        for name in difflib.get_close_matches(word, names - {word}, n=1):
            yield f"Did you mean the session '{name}'? 'gpunb list' shows them all."

    def _resolve_site(self, ctx: click.Context, flags: Layer) -> None:
        word = ctx.params.get("site") if self._project or not self._project_only else None
        if word and session_names.sessions_called(bare := word.removesuffix(SUFFIX), self._sites):
            word = bare
        named = self._only_session(ctx, flags) if word is None else self._named(ctx, word, flags)
        if named:
            ctx.meta[_NAMED] = named
            ctx.params.update(site=named.site(flags, self._sites), session=named.wanted)
            return
        if word is not None and self._is_session_of_project(ctx, word, flags):
            word, ctx.params["session"] = None, word
        if word is None and self._project and self._wants_one_site(ctx, flags):
            word = self._project.site
        if word is not None:
            is_new_work = ctx.meta[_IS_NEW_WORK] = self._is_new_work(bool(ctx.params.get("new")))
            site = find_site(word, flags, self._sites)
            wanted = ctx.params.get("session")
            ctx.params["site"] = project_site.settle(site, is_new_work, wanted, ctx.obj)
        elif self._project_only:
            raise project_site.not_in_project(str(self.name), self._project)
        elif self._needs_site:
            raise missing_site()
        elif flags:
            ctx.fail(f"{settings.ALL[next(iter(flags))].flags} needs a SITE.")

    def _wants_one_site(self, ctx: click.Context, flags: Layer) -> bool:
        """`list`, `detach` and `stop --all` look everywhere, in a project as outside one."""
        stops_one = self.name == "stop" and not ctx.params.get("every")
        return self._needs_site or stops_one or bool(flags)

    def _is_session_of_project(self, ctx: click.Context, word: str, flags: Layer) -> bool:
        """Whether a lone word that this computer does not know is for the project's site to say."""
        is_alone = self._takes_session and not ctx.params["session"] and not ctx.params.get("new")
        is_in_project = bool(self._project and self._project.site) and "host" not in flags
        return is_alone and is_in_project and session_names.may_be_session(word, self._sites)

    def _only_session(self, ctx: click.Context, flags: Layer) -> NamedSession | None:
        if "host" in flags or self._is_new_work(bool(ctx.params.get("new"))):
            return None
        if not (self._project and project_site.is_implied(self._project)):
            return session_names.only_live(str(self.name)) if self._needs_site else None
        if not self._wants_one_site(ctx, {}) or not flags.keys().isdisjoint(settings.WAY_THERE):
            return None
        own = project_site.own_session(self._project, str(self.name), ctx.obj)
        return NamedSession(own, own.id) if own else None

    def _named(self, ctx: click.Context, word: str, flags: Layer) -> NamedSession | None:
        """The session that the word in SITE's place stands for, if it is no site."""
        verb = str(self.name)
        takes_session = self._takes_session and not ctx.params.get("new")
        is_alone = takes_session and ctx.params["session"] is None
        if is_alone and "host" not in flags and verb != "detach":
            session_names.learn_older_sessions(ctx.obj, word, self._sites)
        found = session_names.sessions_called(word, self._sites)
        if found and is_alone:
            return session_names.choose_named(found, word, verb)
        if found and "host" not in flags:  # with that, the word only labels the site
            raise session_names.not_a_site(word, found[-1], verb, takes_session)
        return None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        profiles = completers.profile_flags(ctx, incomplete)
        return [
            *profiles,
            *super().shell_complete(ctx, incomplete),
        ]

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), *["[-- COMMAND]"] * self._takes_command]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self._groups.items():
            with formatter.section(title):
                formatter.write_dl([row for o in options if (row := o.get_help_record(ctx))])

    def _spell_out_profiles(self, args: list[str]) -> tuple[Site | None, list[str]]:
        """Finds the site among the words, and rewrites its `--NAME` as `--profile=NAME`.

        A profile keeps its flag even against an option of the same name. So which word is SITE
        depends on the site, and each one that is named is tried.
        """
        for word in [] if self._project_only else args:
            site = self._site_for(word)
            if site and (reading := read_as(site, self.params, args)).first_argument == word:
                return site, reading.spelt_out()
        if site := self._implied_site("--new" in args):
            reading = read_as(site, self.params, args)
            first, may_be_session = reading.first_argument, self._takes_session and self._project
            if (
                not first
                or self._project_only
                or (may_be_session and not is_site(first, self._sites))
            ):
                return site, reading.spelt_out()
        return None, args

    def _site_for(self, word: str) -> Site | None:
        """The defined site that a word names, or that has a session of that name."""
        site = self._sites.get(word) or self._sites.get(word.rpartition("@")[2])
        if site or word.startswith("-") or not self._takes_session:
            return site
        return next((site_of(each, self._sites) for each in known.called(word)[-1:]), None)

    def _implied_site(self, has_new_flag: bool) -> Site | None:
        """The defined site that is meant when none is named."""
        if self._project and (name := self._project.site):
            takes_any = self._is_new_work(has_new_flag) or not self._needs_site
            if takes_any or project_site.is_implied(self._project):
                return find_site(name, {}, self._sites)
        live = [each for each in known.remembered() if each.is_live] if self._takes_session else []
        return site_of(live[0], self._sites) if len(live) == 1 and self._needs_site else None


def site_argument(**options: Any) -> Callable[[F], F]:
    return click.argument("site", shell_complete=completers.sites, **options)


def login_settings(site: Site, ended_too: bool = False) -> LoginSettings:
    """How this command logs in: also by the options with which a live session was started."""
    from ..launch.whereabouts import Whereabouts

    ctx = click.get_current_context()
    run: Invocation = ctx.obj
    if named := ctx.meta.get(_NAMED):
        way_there: Site = named.way_there(site)
        return way_there.login(is_alias, _ask_for_host)
    ask_once = cache(_ask_for_host)
    is_new_work = bool(ctx.meta.get(_IS_NEW_WORK))
    where = Whereabouts(
        site, lambda each: each.login(is_alias, ask_once), run.visits, run.view, is_new_work
    )
    return where.login(ctx.params.get("session"), ended_too)


def _revive_background(run: Invocation) -> None:
    try:
        requests.revive()
    except Failure as failure:
        run.view.show(Notice(f"{failure.what} {failure.advice}", warning=True))


def _ask_for_host(site: str) -> str:
    keep = f'host = "..." under [sites.{site}] in {config_path()}'
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise bad_input(
            f"The guide that the {site} preset comes from does not name its login host.",
            advice=f"Give it with --host, or write {keep}.",
        )
    click.echo(
        f"The {site} preset has no login host. To be asked only once, write {keep}.", err=True
    )
    return str(_check("host", click.prompt("Login host", err=True).strip() or " "))


def _option(setting: Setting) -> click.Option:
    return click.Option(
        [*setting.flags.split(), setting.key],
        metavar=setting.metavar or None,
        is_flag=None if setting.metavar else True,
        multiple=setting.repeats,
        default=None,
        shell_complete=completers.values,
        help=setting.help + (" Repeats." if setting.repeats else ""),
    )


def _check(key: str, value: object) -> Any:
    setting = settings.ALL[key]
    try:
        return setting.check(value)
    except ValueError as error:
        flag = setting.flags.split()[-1]
        raise bad_input(f"{flag} cannot be {value!r}.", advice=str(error)) from error
