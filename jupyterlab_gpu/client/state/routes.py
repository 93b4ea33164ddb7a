"""Remembers which route last led to a site's nodes, so that it is tried first."""

from . import store


def remember(host: str | None, route: str) -> None:
    store.save("routes", host, route)


def remembered(host: str | None) -> str | None:
    found = store.load("routes", host)
    return found if isinstance(found, str) else None
