"""Makes a kernel of the Python that runs this file, and prints its name, or else exits 1.

    kernelspec.py RUNTIME_FOLDER ROLE COMMAND...

ROLE is `own` for the environment's Python, and `private` or `second-private` for that of
`gpunb install`. COMMAND is how to start this Python, which may be by a site's wrapper script or
through a container. Runs on Python 2.7 too, and does not import ipykernel, which is slow.
"""

import glob
import json
import os
import shutil
import subprocess
import sys

if sys.version_info >= (3, 4):
    from importlib.util import find_spec
    from shlex import quote
else:
    from pipes import quote
    from pkgutil import find_loader

_BORROW = (
    "import runpy, sys; sys.path.append({!r}); "
    "runpy.run_module('ipykernel_launcher', run_name='__main__')"
)


def own_package():  # type: () -> str
    """The folder of this Python's ipykernel, or else nothing."""
    if sys.version_info >= (3, 4):
        spec = find_spec("ipykernel")
        return os.path.dirname(spec.origin) if spec and spec.origin else ""
    else:  # noqa: RET505
        return getattr(find_loader("ipykernel"), "filename", "")


def borrowed_package():  # type: () -> str
    """The folder of `gpunb install`'s ipykernel, if this Python can import it."""
    lender = os.environ.get("GPUNB_LENDER")
    for package in glob.glob(lender + "/lib/python3*/site-packages/ipykernel") if lender else []:
        trial = "import sys; sys.path.append({!r}); import ipykernel.kernelapp"
        with open(os.devnull, "w") as nowhere:
            command = [sys.executable, "-c", trial.format(os.path.dirname(package))]
            if subprocess.call(command, stdout=nowhere, stderr=nowhere) == 0:
                return package
    return ""


def path_with_our_pip(folder, command):  # type: (str, list[str]) -> str
    """A PATH on which `!pip install` in a cell reaches this Python, and no other."""
    for name in ("pip", "pip{}".format(sys.version_info[0])):
        with open(os.path.join(folder, name), "w") as file:
            file.write('#!/bin/sh\nexec {} -m pip "$@"\n'.format(" ".join(map(quote, command))))
        os.chmod(file.name, 0o700)
    return folder + os.pathsep + os.environ.get("PATH", "")


def main(runtime, role, *command):  # type: (str, str, *str) -> int
    package = own_package()
    launcher = "ipykernel_launcher" if os.path.exists(package + "_launcher.py") else "ipykernel"
    start = ["-m", launcher]
    if not package:
        package = borrowed_package()
        start = ["-c", _BORROW.format(os.path.dirname(package))]
    if not package:
        return 1

    name = "gpunb" if role == "second-private" else "python{}".format(sys.version_info[0])
    folder = os.path.join(runtime, "kernels", name)
    if not os.path.isdir(folder):
        os.makedirs(folder)
    for logo in glob.glob(os.path.join(package, "resources", "logo-*")):
        shutil.copyfile(logo, os.path.join(folder, os.path.basename(logo)))

    variables = {}
    if role != "own" or len(command) == 1:  # a container sets its own
        variables["PATH"] = path_with_our_pip(folder, list(command))
        variables["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
    label = "ipykernel" if role == "own" else "gpunb install"
    kernel = {
        "argv": list(command) + start + ["-f", "{connection_file}"],
        "display_name": "Python {} ({})".format(sys.version_info[0], label),
        "language": "python",
        "env": variables,
        "metadata": {"debugger": os.path.exists(os.path.join(package, "debugger.py"))},
    }
    with open(os.path.join(folder, "kernel.json"), "w") as file:
        json.dump(kernel, file)
    print("\n" + name)
    return 0


sys.exit(main(*sys.argv[1:]))
