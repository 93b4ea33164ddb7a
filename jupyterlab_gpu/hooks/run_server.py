"""run_server.py PROGRAM ARGUMENT...: runs JupyterLab's own program, with one import put off.

jsonschema imports rfc3987_syntax, for a check that Jupyter never makes. That import builds some
forty parsers, which takes a third of Jupyter's start. Here it happens on first use instead.
This runs in the server's own Python, which may be 2.7.
"""

import importlib
import os
import runpy
import sys
import types

SLOW = "rfc3987_syntax"
NAME_FILE = "/proc/self/comm"  # what top and pgrep call this process


class Deferred(types.ModuleType):
    """Takes that module's place until something is asked of it."""

    def is_valid_syntax(self, term, value):  # type: (str, str) -> object
        """The one name that jsonschema imports."""
        return self._load().is_valid_syntax(term, value)

    def __getattr__(self, name):  # type: (str) -> object
        if name.startswith("__"):  # the import system's own questions
            raise AttributeError(name)
        return getattr(self._load(), name)

    def _load(self):  # type: () -> types.ModuleType
        if sys.modules.get(SLOW) is self:
            del sys.modules[SLOW]
        return importlib.import_module(SLOW)


def main():  # type: () -> None
    del sys.argv[0]
    # Python has put this folder first on the path, where it would have put the program's.
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    if sys.version_info >= (3, 9) and importlib.import_module("importlib.util").find_spec(SLOW):
        sys.modules[SLOW] = Deferred(SLOW)
    if os.access(NAME_FILE, os.W_OK):
        with open(NAME_FILE, "w") as name:
            name.write(os.path.basename(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
