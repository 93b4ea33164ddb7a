"""Tries objects' own loading code in a forked child, in which it can touch nothing.

That shows which would open a file, start a process or simply fail, while they can still be left
out by name. In the real load, one of them would do its harm, or cost every variable.
"""

import contextlib
import errno
import gc
import io
import json
import os
import resource
import select
import signal
import sys
import time
from typing import Any, Dict, List, NoReturn, Optional

from .cloud import cloudpickle

_SECONDS_EACH = 5.0
_FILES = "loading it would open or change a file"
#: By the start of an audit event's name.
_EFFECTS = {
    "open": _FILES,
    "mmap.": _FILES,
    "shutil.": _FILES,
    "tempfile.": _FILES,
    "sqlite3.connect": _FILES,
    "socket.": "loading it would use the network",
    **dict.fromkeys(
        ("os.ch", "os.link", "os.mkdir", "os.re", "os.rmdir", "os.symlink", "os.trunc", "os.utime"),
        _FILES,
    ),
    **dict.fromkeys(
        ("subprocess.", "os.exec", "os.fork", "os.kill", "os.posix_spawn", "os.spawn", "os.system"),
        "loading it would start or signal a process",
    ),
    "_thread.start": "loading it would start a thread",
}
UNTRIED = "there was no time to check that it loads safely"


class _Stopped(BaseException):
    pass


def failures(trials: Dict[str, List[Any]], until: float) -> Dict[str, str]:
    """Says why, for each variable that fails. `trials` has the results of __reduce__ in each."""
    verdicts: Dict[str, Optional[str]] = {}
    while len(verdicts) < len(trials):
        rest = {name: made for name, made in trials.items() if name not in verdicts}
        try:
            found = _run_child(rest, until) if time.time() < until else dict.fromkeys(rest, UNTRIED)
        except OSError as error:
            found = dict.fromkeys(rest, f"it could not be checked: {error.strerror}")
        verdicts.update(found)
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def _run_child(trials: Dict[str, List[Any]], until: float) -> Dict[str, Any]:
    """The verdicts up to the first variable that kills or holds up the child."""
    verdicts: Dict[str, Optional[str]] = {}
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as answers:
        try:
            child = os.fork()
            if child == 0:
                _try_in_child(trials, writing)
        finally:
            os.close(writing)
        try:
            for name in trials:
                poll = select.poll()
                poll.register(answers, select.POLLIN)
                # Leave time for the others.
                seconds = min(_SECONDS_EACH, max(0, until - time.time()) / 2)
                has_answered = bool(poll.poll(seconds * 1000))
                line = answers.readline() if has_answered else b""
                if not line:
                    verdicts[name] = (
                        "loading it would crash the kernel" if has_answered else UNTRIED
                    )
                    break
                verdicts[name] = json.loads(line)
        finally:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    return verdicts


def _try_in_child(trials: Dict[str, List[Any]], answers: int) -> NoReturn:
    try:
        gc.disable()  # the parent's garbage may have finalisers
        effects = _forbid_effects(answers)
        cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()  # so that classes are really made anew
        kept: List[Any] = []  # so that no finaliser runs
        for made in trials.values():
            effects.clear()
            verdict = None
            try:
                for each in made:
                    _load(kept, *each)
            except BaseException as error:
                kept.append(error)
                # A forked process cannot use the GPU, so that failure says nothing.
                if "cuda" not in str(error).lower():
                    verdict = f"it would fail to load: {type(error).__name__}: {error}"[:200]
                if isinstance(error, OSError) and error.errno in (errno.EBADF, errno.EMFILE):
                    verdict = _FILES
            os.write(answers, json.dumps(effects[0] if effects else verdict).encode() + b"\n")
    finally:
        os._exit(0)


def _forbid_effects(answers: int) -> List[str]:
    """Takes this process's files away. Returns a list that gains each effect that is stopped."""
    effects: List[str] = []
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    signal.set_wakeup_fd(-1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.closerange(0, answers)
    os.closerange(answers + 1, min(limits[0], 2**16))
    sys.stdout = sys.stderr = io.StringIO()

    def allow_files(is_allowed: bool) -> None:
        """Compiled code raises no audit event, but with this limit it can open nothing."""
        resource.setrlimit(resource.RLIMIT_NOFILE, limits if is_allowed else (0, limits[1]))

    def audit(event: str, _: object) -> None:
        effect = next((text for start, text in _EFFECTS.items() if event.startswith(start)), None)
        if effect and not imports_under_way:
            effects.append(effect)
            raise _Stopped

    # Loading code may import a module, as it could at any time.
    imports_under_way = 0
    bootstrap: Any = sys.modules["importlib._bootstrap"]
    find_and_load = bootstrap._find_and_load

    def import_freely(*arguments: Any) -> Any:
        nonlocal imports_under_way
        allow_files(True)
        imports_under_way += 1
        try:
            return find_and_load(*arguments)
        finally:
            imports_under_way -= 1
            allow_files(imports_under_way > 0)

    bootstrap._find_and_load = import_freely
    allow_files(False)
    sys.addaudithook(audit)
    return effects


def _load(kept: List[Any], make: Any, arguments: Any, state: Any = None, *rest: Any) -> None:
    """Does what pickle would with one result of __reduce__, but from the live parts."""
    made = make(*arguments)
    kept.append(made)
    state = dict(state) if type(state) is dict else state  # another variable may hold it too
    if state is not None and len(rest) == 3 and rest[2]:
        rest[2](made, state)
    elif state is not None and hasattr(type(made), "__setstate__"):
        made.__setstate__(state)
