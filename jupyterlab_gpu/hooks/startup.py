# PYTHONSTARTUP for a session: sets up the magics and variables, then runs the user's own file.
#
# It runs in the user's namespace, in every interactive Python down to 2.7, and leaves nothing
# there: no name, and no docstring.


def _gpunb_is_in_older_session():  # type: () -> bool
    """Whether an older gpunb, started inside one of our sessions, took this for the user's file.

    Its own start-up file has then done all that is needed.
    """
    import os

    payload = os.environ.get("GPUNB_PAYLOAD", "")
    return bool(payload) and not os.path.isdir(os.path.join(payload, "jupyterlab_gpu", "hooks"))


def _gpunb_load_package():  # type: () -> None
    import os
    import sys

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    payload = os.environ.get("GPUNB_PAYLOAD")
    if shell is None or payload is None or sys.version_info < (3, 6):
        return
    import importlib
    import runpy

    runpy.run_path(os.path.join(payload, "jupyterlab_gpu", "hooks", "load_package.py"))
    if sys.version_info >= (3, 8):
        importlib.import_module("jupyterlab_gpu.variables.hook").install(shell)
    shell.extension_manager.load_extension("jupyterlab_gpu")


def _gpunb_show_when_busy():  # type: () -> None
    """Holds a lock while a cell runs, which node/activity.py and server/variables/ look for."""
    import fcntl
    import os
    import re
    import sys

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    prefix = os.environ.get("GPUNB_BUSY_FILE")
    if shell is None or prefix is None or not os.access(os.path.dirname(prefix), os.W_OK):
        return
    app = getattr(getattr(shell, "kernel", None), "parent", None)
    kernel_id = re.search(r"kernel-([^/]+)\.json$", getattr(app, "connection_file", ""))
    path = prefix + (kernel_id.group(1) if kernel_id else str(os.getpid()))
    if os.path.exists(path):  # after a restart, a child of the old process may still hold it
        os.remove(path)
    file = open(path, "w")  # noqa: SIM115

    def unlock():  # type: () -> None
        """Not after code that ran inside a cell or beside it, as for %run or for a widget."""
        frames = list(sys._current_frames().values())
        try:
            for frame in frames:
                code = frame.f_code
                if code.co_name == "run_code" and code.co_filename.endswith("interactiveshell.py"):
                    return
                frames += [frame.f_back] if frame.f_back else []
        finally:
            del frames[:]  # it holds this very frame, and the cycle would keep the others alive
        fcntl.flock(file, fcntl.LOCK_UN)

    shell.events.register("pre_execute", lambda: fcntl.flock(file, fcntl.LOCK_EX))
    shell.events.register("post_execute", unlock)


def _gpunb_drop_mounts():  # type: () -> None
    """Takes back what container_kernels.py added, which was only for starting this kernel."""
    import os

    ours = [os.environ[name] for name in ("GPUNB_RUNTIME", "GPUNB_PAYLOAD") if name in os.environ]
    ends = tuple(os.path.basename(folder) + '"' for folder in ours)
    for name in ("APPTAINER_MOUNT", "SINGULARITY_MOUNT"):
        kept = [line for line in os.environ.pop(name, "").splitlines() if not line.endswith(ends)]
        if kept:
            os.environ[name] = "\n".join(kept)


def _gpunb_run_users_file():  # type: () -> None
    import os
    import sys

    path = os.environ.get("GPUNB_USER_STARTUP", "")
    if not os.path.isfile(path) or path.endswith("/jupyterlab_gpu/hooks/startup.py"):
        return
    # IPython lends sys.path the folder of the file that it runs, and takes it back afterwards.
    ours = os.path.dirname(globals().get("__file__", "/"))
    at = sys.path.index(ours) if ours in sys.path else None
    theirs = os.path.dirname(os.path.abspath(path))
    if "__file__" in globals():
        globals()["__file__"] = path
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")
    if at is not None:
        sys.path[at] = theirs
    try:
        eval(code, globals())
    finally:
        if at is not None and theirs in sys.path:
            sys.path[sys.path.index(theirs)] = ours


try:
    _gpunb_drop_mounts()
    if not _gpunb_is_in_older_session():
        _gpunb_show_when_busy()
        _gpunb_load_package()
finally:
    del _gpunb_drop_mounts, _gpunb_is_in_older_session, _gpunb_load_package, _gpunb_show_when_busy
    globals().pop("_gpunb_run_users_file")()
