"""Sees that the environment of a project's `requirements` is on the cluster before a job is."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...record.contents import Description
from ..errors import Failure, bad_input
from ..events import Notice
from ..remote import built_environments, installation
from ..remote.inspection import FoundBuilt, find_built
from ..remote.login_node import LoginNode
from ..sites.request import Request

if TYPE_CHECKING:
    from ..requirements.recipe import Recipe

_NO_JOB = "No job was submitted."
_NO_ROOM = re.compile("No space left on device|quota exceeded", re.I)


def recipe_for(request: Request) -> "Recipe | None":
    """What to install for the request's project. None unless that has requirements."""
    project = request.project
    if not (project and project.requirements):
        return None
    if request.environment.container:
        raise bad_input(
            "A project's 'requirements' cannot be installed in a container.",
            advice="Put those packages in the image, and remove 'requirements' from gpunb.toml. "
            "Or leave the container out: --container ''",
        )
    if project.settings.get("venv"):
        raise bad_input(
            "gpunb.toml has both 'requirements' and 'venv'.",
            advice="Keep 'requirements' to have gpunb build the environment, or 'venv' to use one "
            "that you made.",
        )
    from ..requirements.recipe import read_recipe  # slow, and most commands have no use for it

    return read_recipe(project.root, project.requirements)


def as_if_built(request: Request) -> Request:
    """The request with a stand-in for its environment's name, for a dry run."""
    recipe = recipe_for(request)
    name = f"{recipe.digest()}-FOLDER-PYTHON" if recipe else None
    return replace(request, built_environment=name)


def has_changed(recipe: "Recipe | None", description: Description) -> bool:
    """Whether that job was started with other requirements."""
    return built_environments.recipe_of(description.built_environment) != (
        recipe.digest() if recipe else None
    )


def provide(node: LoginNode, request: Request, recipe: "Recipe") -> Request:
    """Builds whatever is missing, and returns the request with the name of its environment.

    A build can take long, so after one the login node is surveyed again.
    """
    found = at_first = _find(node, request, recipe)
    if not found.is_whole:
        _build(node, request, recipe, found.name)
        found = _find(node, request, recipe)
    if not found.has_server and _needs_jupyter(request):
        node.caller.view.show(Notice(f"{node.survey.host} has no Jupyter for you, so it gets one."))
        _install_unless_done(
            node,
            lambda: installation.install_jupyter(node, request),
            lambda: _find(node, request, recipe).has_server,
        )
        found = _find(node, request, recipe)
    if not found.is_whole:
        raise Failure(
            "The project's environment was built, and the next login shell could not find it.",
            advice="Check that 'pre' and your login profile give the same Python and modules each "
            "time.",
        )
    with node.caller.cancellation.allowed():
        if found is not at_first:
            node.survey_again()
        with suppress(Failure):
            built_environments.clear_away(node, found.name)
    return replace(request, built_environment=found.name)


def check_still_there(node: LoginNode, request: Request) -> None:
    """Raises if the environment that a session's next job inherits has been cleared away."""
    if request.built_environment and not built_environments.keep(node, request.built_environment):
        raise Failure(
            "The environment that was built for this session has been cleared away.",
            advice="In its project, run 'gpunb connect', which builds it again.",
        )


def _needs_jupyter(request: Request) -> bool:
    return request.kind is None or bool(request.work and request.work.notebook)


def _find(node: LoginNode, request: Request, recipe: "Recipe") -> FoundBuilt:
    with node.caller.cancellation.allowed():
        return find_built(node, request, recipe.digest())


def _build(node: LoginNode, request: Request, recipe: "Recipe", name: str) -> None:
    assert request.project
    view = node.caller.view
    view.show(Notice(f"Building the environment from {request.project.requirements}..."))
    for warning in recipe.warnings:
        view.show(Notice(warning, warning=True))
    while True:
        try:
            _install_unless_done(
                node,
                lambda: installation.build_environment(node, request, name, recipe.files()),
                lambda: _find(node, request, recipe).is_whole,
            )
            break
        except Failure as failure:
            if not _NO_ROOM.search(failure.evidence):
                raise
            if not built_environments.clear_away(node, name, wait=True):
                raise _no_room(node, failure) from None
            view.show(Notice("The disk is full. Trying again without the older environments..."))
    view.show(Notice("The environment is built."))


def _install_unless_done(
    node: LoginNode, install: Callable[[], None], is_done: Callable[[], bool]
) -> None:
    """Installs, after waiting for any other command's installation, which may be the same one."""
    while True:
        try:
            install()
            return
        except installation.Busy as busy:
            way_out = f"If you are sure that it has ended, remove {busy.folder}."
            node.caller.view.show(Notice(f"Waiting for another command's installation. {way_out}"))
            installation.await_other(node, busy)
        except Failure as failure:
            failure.advice += f"\n{_NO_JOB}"
            raise
        if is_done():
            return


def _no_room(node: LoginNode, failure: Failure) -> Failure:
    return Failure(
        "There is no room for the project's environment: you are over quota, or a disk is full.",
        evidence=failure.evidence,
        advice=f"Free some space, or make {built_environments.folder(node)} a link to a folder on "
        "a larger disk. pip also fills its cache ('pip cache purge') and TMPDIR, which 'pre' can "
        f"set.\n{_NO_JOB}",
    )
