"""Puts the project's code on the import path of the environment that was built for it.

The build copies this file into the environment, where a .pth file imports it at each start of
Python. The folder is the job's own, so no copy of the code is tied to the environment. PYTHONPATH
would do that too, but would put the project before the standard library, and in Jupyter's server.
"""

import os
import sys


def add_project(folders):  # type: (list[str]) -> None
    """`folders` are from the project's root."""
    # What modules bring must not hide the versions that the project asks for.
    beneath = os.environ.get("GPUNB_PATH_BENEATH", "").split(os.pathsep)
    behind = [os.path.abspath(each) for each in beneath if each]
    behind = [each for each in behind if each in sys.path]
    root = os.environ.get("GPUNB_PROJECT")
    own = [os.path.normpath(os.path.join(root, each)) for each in folders] if root else []
    ahead = [each for each in sys.path if each not in behind]
    sys.path[:] = ahead + [each for each in dict.fromkeys(own + behind) if each not in ahead]


with open(os.path.join(sys.prefix, "gpunb-import-folders"), "rb") as file:
    add_project([os.fsdecode(line) for line in file.read().splitlines()])
