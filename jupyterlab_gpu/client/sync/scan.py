"""Walks one side's folder. On the cluster, that costs a round trip for each level."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ...files import names, stamps
from ...files.tree import Listing
from .ignore import is_made_by_a_tool

#: Takes a folder and its entries' stamps by their paths, and returns those that matter.
Choose = Callable[[str, dict[str, str]], dict[str, str]]


@dataclass
class Scan:
    exists: bool = True
    #: Each entry's stamp, by its path.
    entries: dict[str, str] = field(default_factory=dict)
    #: Why, for each folder that could not be read. The root's path is empty.
    unreadable: dict[str, str] = field(default_factory=dict)
    #: The folders that are environments or caches. They are not among the entries.
    made_by_tools: set[str] = field(default_factory=set)

    def with_content(self) -> list[str]:
        return [path for path, stamp in self.entries.items() if stamps.has_content(stamp)]

    def of_kind(self, kind: str) -> list[str]:
        return [path for path, stamp in self.entries.items() if stamp == kind]


def scan(
    listings_of: Callable[[list[str]], Iterable[Listing]],
    choose: Choose = lambda _, entries: entries,
    enters: Callable[[str], bool] = lambda _: True,
    keeps_tool_folder: Callable[[str], bool] = lambda _: False,
) -> Scan:
    """Lists a level of folders at a time, and goes into those that it `enters`.

    An environment or a cache is left out, unless `keeps_tool_folder` is true of it.
    """
    found, level = Scan(), [""]
    while level:
        folders, level = level, []
        for folder, listing in zip(folders, listings_of(folders), strict=True):
            if listing is None:
                found.exists &= bool(folder)
            elif isinstance(listing, str):
                found.unreadable[folder] = listing
            elif folder and is_made_by_a_tool(listing) and not keeps_tool_folder(folder):
                found.made_by_tools.add(folder)
                del found.entries[folder]
            else:
                start = names.child(folder, "")
                chosen = choose(folder, {start + name: stamp for name, stamp in listing.items()})
                found.entries.update(chosen)
                level += [p for p, stamp in chosen.items() if stamp == stamps.FOLDER and enters(p)]
    return found
