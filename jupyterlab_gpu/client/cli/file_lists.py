"""Words for lists of a project's files, whose names may be anything."""

from collections.abc import Collection, Iterable, Mapping

from ..units import format_bytes

_MOST_NAMES = 3
_MOST_LINES = 10


def name(path: str) -> str:
    return path if path.isprintable() else ascii(path)


def count(paths: Collection[str]) -> str:
    """A single file by its name, and others by their number."""
    return name(next(iter(paths))) if len(paths) == 1 else f"{len(paths):,} files"


def with_size(sizes: Mapping[str, int]) -> str:
    return f"{count(sizes)} ({format_bytes(sum(sizes.values()))})"


def some(paths: Collection[str]) -> str:
    shown = ", ".join(map(name, sorted(paths)[:_MOST_NAMES]))
    return shown + (f" and {len(paths) - _MOST_NAMES:,} more" if len(paths) > _MOST_NAMES else "")


def lines(texts: Iterable[str]) -> str:
    every = list(texts)
    more = [f"and {len(every) - _MOST_LINES:,} more"] if len(every) > _MOST_LINES else []
    return "\n".join([*every[:_MOST_LINES], *more])


def problems(why: Mapping[str, str]) -> str:
    return lines(f"{name(path)}: {why[path]}" for path in sorted(why))
