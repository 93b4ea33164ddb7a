"""A push as the user sees it: the question before a large one, and the account of what it did."""

import textwrap
from collections import Counter

from ..cancellation import Cancellation
from ..errors import Failure, bad_input
from ..events import Notice, View
from ..remote.site_login import SiteLogin
from ..sync.push import Pushed, push
from ..sync.sides import Place
from ..units import format_bytes
from . import file_lists
from .invocation import Invocation
from .project_warnings import warn_of_other_clone
from .prompts import can_ask_user, says_yes

_LEAVE_OUT = "To leave some out, name them in .gitignore, or under ignore in gpunb.toml."


def push_project(run: Invocation, site_login: SiteLogin, place: Place, asks: bool = True) -> Pushed:
    """Pushes, and says what was sent. With `asks`, a large first push needs the user's consent.

    Follow it with `warn` or `require_all_sent`, which report what was not sent.
    """

    def approve(sizes: dict[str, int]) -> None:
        if asks:
            run.view.end_progress()
            _ask_about(sizes, site_login.caller.cancellation)

    warn_of_other_clone(run.view, site_login.login, place)
    pushed = push(site_login, place, approve)
    run.view.show(Notice(_summary(pushed)))
    return pushed


def _summary(pushed: Pushed) -> str:
    folder, deleted = file_lists.name(pushed.folder), file_lists.count(pushed.deleted)
    if pushed.sent:
        line = f"Sent {file_lists.with_size(pushed.sent)} to {folder}"
        line += f", and deleted {deleted} there." if pushed.deleted else "."
    elif pushed.deleted:
        line = f"Deleted {deleted} in {folder}."
    else:
        line = f"Sent nothing to {folder}." if _shortfall(pushed) else f"{folder} is up to date."
    if pushed.newer_there:
        line += f"\nNewer there, for 'gpunb pull': {file_lists.some(pushed.newer_there)}"
    if pushed.kept_there:
        what = "Deleted here, but kept there, as no push wrote that version"
        line += f"\n{what}: {file_lists.some(pushed.kept_there)}"
    return line


def warn(view: View, pushed: Pushed) -> None:
    """Warns of the files that were not sent, for a command that goes on without them."""
    _warn_of_passed_over(view, pushed)
    if failure := _shortfall(pushed):
        lines = [failure.what, textwrap.indent(failure.evidence, "    "), failure.advice]
        view.show(Notice("\n".join(lines), warning=True))


def require_all_sent(view: View, pushed: Pushed, consequence: str = "") -> None:
    """Fails if files were not sent. `consequence` is a last line for the advice."""
    _warn_of_passed_over(view, pushed)
    if failure := _shortfall(pushed):
        failure.advice += f"\n{consequence}" if consequence else ""
        raise failure


def _warn_of_passed_over(view: View, pushed: Pushed) -> None:
    if pushed.passed_over:
        what = "Links that lead out of the project, and special files, are never sent"
        view.show(Notice(f"{what}: {file_lists.some(pushed.passed_over)}", warning=True))


def _shortfall(pushed: Pushed) -> Failure | None:
    """Why the cluster does not have all that is here, if it does not."""
    why = dict.fromkeys(pushed.conflicts, "it changed both here and on the cluster")
    advice = []
    if why:
        advice.append(
            "Each side keeps its own. 'gpunb pull' puts the cluster's version beside yours, and "
            "the push after that sends yours."
        )
    if pushed.problems:
        advice.append(f"Mend that, and push again. {_LEAVE_OUT}")
    if not (why := why | pushed.problems):
        return None
    what = f"{file_lists.count(why)} {'was' if len(why) == 1 else 'were'} not sent."
    return Failure(what, evidence=file_lists.problems(why), advice="\n".join(advice))


def _ask_about(sizes: dict[str, int], cancellation: Cancellation) -> None:
    what = f"This first push is large: {file_lists.with_size(sizes)}."
    largest = _largest_parts(sizes)
    if not can_ask_user():
        advice = f"To send it all: gpunb push --yes\n{_LEAVE_OUT}"
        raise bad_input(what, evidence=largest, advice=advice)
    if not says_yes(f"{what}\n{textwrap.indent(largest, '    ')}\nSend it all?", cancellation):
        raise Failure("Nothing was sent.", advice=_LEAVE_OUT)


def _largest_parts(sizes: dict[str, int]) -> str:
    """The top-level entries with the most bytes, and the one with the most files."""
    size_of, count_of = Counter[str](), Counter[str]()
    for path, size in sizes.items():
        part = "".join(path.partition("/")[:2])
        size_of[part] += size
        count_of[part] += 1
    parts = dict([*size_of.most_common(3), *count_of.most_common(1)])
    return "\n".join(
        f"{file_lists.name(part)}  {format_bytes(size_of[part])}"
        + (f" in {count_of[part]:,} files" if count_of[part] > 1 else "")
        for part in parts
    )
