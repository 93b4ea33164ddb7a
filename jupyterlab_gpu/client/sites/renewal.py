"""Makes the request for a session's next job: the last one's, with this command's changes."""

from dataclasses import fields, replace

from ...record.contents import Description
from ..schedulers.resources import Resources
from . import settings
from .request import Request
from .settings import Layer
from .site import Site, gpu_keys, overlay

#: What `renew` can change. A session stays with its scheduler.
CHANGEABLE = tuple(each for each in settings.RESOURCES if each is not settings.SCHEDULER)
_KEYS = {each.key for each in CHANGEABLE}


def next_request(site: Site, last: Description) -> Request:
    """Starts from the record, since the session may be from a computer with other settings."""
    old, new, profile = _as_settings(last), _resources_in(site.flags), last.profile
    if "profile" in site.flags:
        profile, new = site.flags["profile"], _resources_in(site.asked_for())
        old = _without_profile(old, site, last.profile)
    elif (kind := _gpu_type(new)) and kind != _gpu_type(old):
        # A profile's partition is for its own kind of GPU, so another kind brings its own.
        profile = _profile_with(site, kind)
        old = _with_profile(_without_profile(old, site, last.profile), site, profile)
    notes = {"whole_node_partitions": site.settings.get("whole_node_partitions")}
    request = Site(last.site or site.name, flags=overlay([notes, old, new])).request()
    return replace(
        request,
        profile=profile,
        start_in=last.request.get("start_in"),
        keep_variables=site.settings.get("keep_variables", last.keep_variables // 2**20),
        ssh_host=site.settings.get("ssh_host", last.ssh_host),
        sshd=site.settings.get("sshd", last.sshd),
        check_forwarding=False,
        built_environment=last.built_environment,
    )


def _as_settings(description: Description) -> Layer:
    request = description.request
    resources = Resources.from_request(request)
    layer = {k: tuple(v) if isinstance(v, list) else v for k, v in request.items()}
    layer |= {f.name: getattr(resources, f.name) for f in fields(resources) if f.name in request}
    return layer | {"idle_timeout": description.idle_timeout, "port": description.first_port}


def _resources_in(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if key in _KEYS}


def _gpu_type(layer: Layer) -> str | None:
    named = layer["gpus"].kind if layer.get("gpus") else None
    return named.lower() if named else None


def _usual(site: Site) -> Layer:
    """The site's own resources, with no profile."""
    return _resources_in(replace(site, flags={"profile": None}).settings)


def _without_profile(old: Layer, site: Site, name: str | None) -> Layer:
    """Puts the site's usual values in place of those that the profile gave."""
    given, usual = _resources_in(site.profiles.get(name or "", {})), _usual(site)
    dropped = [key for key in given if old.get(key) == given[key] or key in gpu_keys(given)]
    kept = {key: value for key, value in old.items() if key not in dropped}
    return overlay([kept, {key: usual[key] for key in dropped if key in usual}])


def _profile_with(site: Site, kind: str) -> str | None:
    """The first profile for that kind of GPU, unless it is the site's usual kind."""
    fitting = (name for name, layer in site.profiles.items() if _gpu_type(layer) == kind)
    return None if _gpu_type(_usual(site)) == kind else next(fitting, None)


def _with_profile(old: Layer, site: Site, name: str | None) -> Layer:
    """Adds the profile's values, but not over any that the user chose."""
    usual = _usual(site)
    given = _resources_in(site.profiles.get(name or "", {}))
    unchosen = {k: v for k, v in given.items() if old.get(k) in (None, usual.get(k))}
    return overlay([old, unchosen])
