"""Make the Python that runs this file the default kernel; exit 1 if it has no ipykernel.

    kernelspec.py COMMAND KERNELS_FOLDER

COMMAND is how the environment starts this Python, which may be by a site's wrapper script.
Runs on Python 2.7 too, and does not import ipykernel, which is slow.
"""

import glob
import json
import os
import shutil
import sys

command, kernels = sys.argv[1:]
if sys.version_info >= (3, 4):
    import importlib.util

    spec = importlib.util.find_spec("ipykernel")
    package = os.path.dirname(spec.origin) if spec and spec.origin else None
else:
    import pkgutil

    package = getattr(pkgutil.find_loader("ipykernel"), "filename", None)
if not package:
    sys.exit(1)

folder = os.path.join(kernels, "python{}".format(sys.version_info[0]))
if not os.path.isdir(folder):
    os.makedirs(folder)
for logo in glob.glob(os.path.join(package, "resources", "logo-*")):
    shutil.copyfile(logo, os.path.join(folder, os.path.basename(logo)))

launcher = "ipykernel_launcher" if os.path.exists(package + "_launcher.py") else "ipykernel"
kernel = {
    "argv": [command, "-m", launcher, "-f", "{connection_file}"],
    "display_name": "Python {} (ipykernel)".format(sys.version_info[0]),
    "language": "python",
    "metadata": {"debugger": os.path.exists(os.path.join(package, "debugger.py"))},
}
with open(os.path.join(folder, "kernel.json"), "w") as file:
    json.dump(kernel, file)
