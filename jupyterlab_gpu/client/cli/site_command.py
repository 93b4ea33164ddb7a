"""The click command of each verb that works on a site: its parsing, its advice and its help."""

import re
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from enum import Enum, auto
from typing import Any

import click
from click.shell_completion import CompletionItem

from ..background import requests
from ..errors import Failure, bad_input, suggest
from ..events import Notice
from ..sites import settings
from ..sites.project import Project
from ..sites.settings import Setting
from ..ssh.connection import Unreachable
from ..state.projects import approved_project
from . import approval, completers
from .invocation import Invocation
from .options import checked, option_for
from .project_site import missing_site
from .site_lookup import SiteLookup, Verb

# As OpenSSH says it, and as the resolvers of Linux, macOS and Windows do.
_NO_SUCH_HOST = re.compile("resol(ve|ution)|not known|getaddrinfo")

Groups = Mapping[str, Iterable[Setting | click.Option]]

_ARGUMENTS = {
    "SITE": "A name from 'gpunb sites', an ssh destination, or 'local'.",
    "SESSION": "A session's name or id, or its job's id. A name or id that this computer knows "
    "needs no SITE. If you have only one session, you can leave SESSION out.",
}


class Reports(Enum):
    """What a verb's stdout is for, which decides where its events and errors go."""

    RESULT = auto()  # its own result alone
    BATCH_JOB = auto()  # the job's output or, with --json, the events
    SESSION = auto()  # the events, in words or as JSON


class SiteCommand(click.Command):
    """A verb whose first argument is a SITE, which its callback gets with the flags applied.

    `groups` has its options, under their headings in --help. Each of the site's profiles is an
    option too, as `--NAME`.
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
        self._ignores_project = ignores_project
        self._groups = {
            title: [
                member if isinstance(member, click.Option) else option_for(member)
                for member in members
                if isinstance(member, click.Option) or member.flags
            ]
            for title, members in groups.items()
        }
        self.params += [option for options in self._groups.values() for option in options]
        arguments = {each.name: each for each in self.params if isinstance(each, click.Argument)}
        self._verb = Verb(
            str(self.name),
            takes_session="session" in arguments,
            needs_site=project_only or arguments["site"].required,
            project_only=project_only,
        )
        if not (project_only or ignores_project):
            arguments["site"].required = False
        if self._verb.takes_session:
            arguments["session"].type = completers.SessionWord()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # for completion, which a mistake must not disturb
            lookup = SiteLookup(self._verb, approved_project())
            with suppress(Failure):
                args = lookup.spell_out_profiles(self.params, args)[1]
            return super().parse_args(ctx, args)
        if self._takes_command:
            end = args.index("--") if "--" in args else len(args)
            args, ctx.params["words"] = args[:end], args[end + 1 :]
        if not set(args).isdisjoint(ctx.help_option_names):  # even amid mistakes, or as a value
            return super().parse_args(ctx, ctx.help_option_names[:1])
        try:
            self._lookup = SiteLookup(self._verb, self._project_for(args))
            rest = self._parse_with_profiles(ctx, list(args))
        except Exception:
            # The parser gave up before it had read the flags that say how to report that.
            ctx.obj.verbose = "-v" in args or "--verbose" in args
            self._choose_view(ctx.obj, "--json" in args, "--dry-run" in args)
            raise
        self._choose_view(
            ctx.obj, bool(ctx.params.get("as_json")), bool(ctx.params.get("is_dry_run"))
        )
        return rest

    def _project_for(self, args: list[str]) -> Project | None:
        """The current folder's project. Only new work asks the user to approve it."""
        if self._ignores_project:
            return None
        is_needed = self._verb.is_new_work("--new" in args)
        return approval.require_project() if is_needed else approved_project()

    def _choose_view(self, run: Invocation, as_json: bool, is_dry_run: bool) -> None:
        reports = Reports.RESULT if is_dry_run else self._reports
        run.json_events = as_json and reports is not Reports.RESULT
        run.progress_on_stdout = reports is Reports.SESSION

    def _parse_with_profiles(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parses, and gives a mistake that has to do with a site or a profile its own advice."""
        site, args = self._lookup.spell_out_profiles(self.params, args)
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
        flags = {
            key: checked(key, value) for key, value in given.items() if value not in (None, ())
        }
        try:
            with closing(ctx.obj.logins):
                self._lookup.resolve(ctx, flags)
                _revive_background(ctx.obj)
                return super().invoke(ctx)
        except Unreachable as error:
            name = getattr(ctx.params.get("site"), "name", "")
            if name not in self._lookup.sites and _NO_SUCH_HOST.search(error.evidence):
                error.advice = "\n".join([error.advice, *self._lookup.other_meanings(name)])
            raise

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        profiles = completers.profile_flags(ctx, incomplete)
        return [*profiles, *super().shell_complete(ctx, incomplete)]

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), *["[-- COMMAND]"] * self._takes_command]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = [each.human_readable_name for each in self.params]
        if rows := [(name, text) for name, text in _ARGUMENTS.items() if name in names]:
            with formatter.section("Arguments"):
                formatter.write_dl(rows)
        for title, options in self._groups.items():
            with formatter.section(title):
                formatter.write_dl([row for o in options if (row := o.get_help_record(ctx))])


def _revive_background(run: Invocation) -> None:
    try:
        requests.revive()
    except Failure as failure:
        run.view.show(Notice(f"{failure.what} {failure.advice}", warning=True))
