"""The environments that were built from projects' requirements, and which of them to clear away.

Each is a folder of `<state_dir>/environments`, named RECIPE-PLACE-PYTHON: a digest of what pip is
given, of the project's folder on the cluster, and of the Python and modules beneath it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...record.snapshot import Record
from . import pruning
from .login_node import LoginNode

#: Long enough for a command that has just found one to submit its job.
GRACE_SECONDS = 600
UNUSED_SECONDS = 30 * 86400


@dataclass(frozen=True)
class Built:
    name: str
    used_at: int
    age: int  # seconds
    is_whole: bool


def folder(node: LoginNode) -> str:
    return f"{node.survey.state_dir}/environments"


def recipe_of(name: str | None) -> str | None:
    return name.partition("-")[0] if name else None


def keep(node: LoginNode, name: str) -> bool:
    """Marks it as just used. False if it is not there and whole."""
    return node.call("keep_environment", f"{folder(node)}/{name}").has("whole")


def clear_away(node: LoginNode, current: str, wait: bool = False) -> bool:
    """Removes the expired ones, and returns whether there were any. It need not `wait` for rm."""
    reply = node.call("show_environments", folder(node))
    there = [
        Built(each.path, each.changed_at, each.age, reply.has(f"whole {each.path}"))
        for each in pruning.read_entries(reply)
    ]
    old = expired(there, node.survey.records, current)
    if old:
        pairs = (word for each in old for word in (each.name, str(each.used_at)))
        node.call("discard_environments", folder(node), "wait" if wait else "", *pairs)
    return bool(old)


def expired(there: Sequence[Built], records: Sequence[Record], current: str) -> list[Built]:
    """Those that should go. Of the open `records`, one that cannot be read may be using any."""
    live = [record for record in records if not record.ended]
    recipe, place, _ = current.split("-")

    def should_go(built: Built) -> bool:
        if built.name == current or any(record.may_use_payload(built.name) for record in live):
            return False
        if not built.is_whole:
            return built.age >= pruning.UNFINISHED_SECONDS
        # One that differs only in what is beneath it may belong to another of the site's profiles.
        its_recipe, its_place, *_ = built.name.split("-")
        is_superseded = its_place == place and its_recipe != recipe
        return built.age >= (GRACE_SECONDS if is_superseded else UNUSED_SECONDS)

    return list(filter(should_go, there))
