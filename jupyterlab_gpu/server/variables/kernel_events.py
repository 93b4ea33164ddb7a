"""Learns at once when a notebook gets a kernel, and when a user restarts or shuts one down.

Jupyter has no event for the first, and its events for the others come after the fact.
"""

import functools
from typing import Any, Callable, Dict

from jupyter_core.utils import ensure_async

Session = Dict[str, Any]


def watch_kernels(
    server: Any, on_session: Callable[[Session], None], on_end: Callable[[str, bool], None]
) -> None:
    """Wraps the server's managers, so that they make these calls before any client hears.

    `on_session` gets each session that is made or changed. `on_end` gets a kernel's id, and whether
    it is being restarted. It is not called while the server stops.
    """
    sessions, kernels = server.session_manager, server.kernel_manager
    is_stopping = False

    def safely(call: Callable[..., None], *arguments: Any) -> None:
        try:
            call(*arguments)
        except Exception:
            server.log.exception("A kernel's saved variables could not be dealt with.")

    async def create_session(original: Any, *arguments: Any, **options: Any) -> Any:
        session = await ensure_async(original(*arguments, **options))
        safely(on_session, session)
        return session

    # JupyterLab starts a session under a made-up path, and then gives it the notebook's.
    async def update_session(original: Any, session_id: str, **options: Any) -> None:
        await ensure_async(original(session_id, **options))
        safely(on_session, await sessions.get_session(session_id=session_id))

    def end_kernel(
        is_restart: bool, original: Any, kernel_id: str, *rest: Any, **options: Any
    ) -> Any:
        if not is_stopping:
            safely(on_end, kernel_id, is_restart)
        return original(kernel_id, *rest, **options)

    def shutdown_all(original: Any, *arguments: Any, **options: Any) -> Any:
        nonlocal is_stopping
        is_stopping = True
        return original(*arguments, **options)

    _wrap(sessions, "create_session", create_session)
    _wrap(sessions, "update_session", update_session)
    _wrap(kernels, "restart_kernel", functools.partial(end_kernel, True))
    _wrap(kernels, "shutdown_kernel", functools.partial(end_kernel, False))
    _wrap(kernels, "shutdown_all", shutdown_all)


def _wrap(manager: Any, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(manager, name, functools.partial(wrapper, getattr(manager, name)))
