"""Asks a kernel to measure, save or load its variables, by a request that leaves no trace.

It is silent and has no code, so it is in no history and takes no execution count. It goes by a
socket of our own, so it is in no record of cells.
"""

import ast
import asyncio
import json
from typing import Any, Dict, Optional

from ..kernel_process import process_of

#: An expression for any Python. One that lacks the hook answers with its version.
_CALL = (
    "(lambda sys, hook='jupyterlab_gpu.variables.hook':"
    " sys.modules[hook].answer({request!r}, **{arguments!r}) if hook in sys.modules"
    " else '{{\"python\": [%d, %d]}}' % sys.version_info[:2])(__import__('sys'))"
)
_OLDEST_PYTHON = [3, 8]
_POLL_SECONDS = 0.1


class KernelGone(Exception):
    """The kernel died, was restarted or was shut down before it answered."""


class KernelUnsupported(Exception):
    """This kernel can never do it. The text completes "No variables came back, because"."""


class RequestFailed(Exception):
    """The request failed this time."""


async def ask(server: Any, kernel_id: str, request: str, **arguments: Any) -> Dict[str, Any]:
    """Returns the kernel's answer. It waits for as long as the kernel is otherwise busy."""
    if kernel_id not in server.kernel_manager:
        raise KernelGone
    manager = server.kernel_manager.get_kernel(kernel_id)
    if isinstance(manager.ready, asyncio.Future):
        await asyncio.wait([manager.ready])
    if manager.kernel_spec.language.lower() != "python":
        raise KernelUnsupported(
            f"the kernel's language is {manager.kernel_spec.language}, and not Python"
        )
    content = {
        "code": "",
        "silent": True,
        "store_history": False,
        "allow_stdin": False,
        "stop_on_error": False,
        "user_expressions": {"answer": _CALL.format(request=request, arguments=arguments)},
    }
    reply = await _exchange(server, kernel_id, content)
    while reply.get("status") == "aborted":  # as are all that wait behind a cell that fails
        await asyncio.sleep(_POLL_SECONDS / 4)
        reply = await _exchange(server, kernel_id, content)
    return _read_answer(reply.get("user_expressions", {}).get("answer"))


async def _exchange(server: Any, kernel_id: str, content: Dict[str, Any]) -> Dict[str, Any]:
    """Sends one execute_request, and returns the content of its reply."""
    kernels = server.kernel_manager
    if kernel_id not in kernels or not kernels.get_kernel(kernel_id).has_kernel:
        raise KernelGone
    manager = kernels.get_kernel(kernel_id)
    process, session = process_of(manager), manager.session.clone()
    arrived: "asyncio.Future[Any]" = asyncio.get_event_loop().create_future()
    stream = manager.connect_shell()
    try:
        stream.on_recv(lambda frames: None if arrived.done() else arrived.set_result(frames))
        session.send(stream, "execute_request", content)
        while not (await asyncio.wait([arrived], timeout=_POLL_SECONDS))[0]:
            is_there = kernel_id in kernels and process_of(manager) is process
            if not is_there or (process and process.poll() is not None):
                raise KernelGone
    finally:
        stream.close(linger=0)
    return dict(session.deserialize(session.feed_identities(arrived.result())[1])["content"])


def _read_answer(result: Optional[Dict[str, Any]]) -> Dict[str, Any]:
    if result and result.get("status") == "error":
        raise RequestFailed(f"{result.get('ename')}: {result.get('evalue')}"[:200])
    try:
        answer = dict(json.loads(ast.literal_eval((result or {})["data"]["text/plain"])))
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise KernelUnsupported("the kernel is not IPython") from None
    if answer.get("python", _OLDEST_PYTHON) < _OLDEST_PYTHON:
        version = "{}.{}".format(*answer["python"])
        raise KernelUnsupported(f"the kernel has Python {version}, and keeping variables needs 3.8")
    if "python" in answer:
        raise KernelUnsupported(
            "the kernel did not run gpunb's start-up file, which PYTHONSTARTUP names"
        )
    if "problem" in answer:
        raise KernelUnsupported(answer["problem"])
    return answer
