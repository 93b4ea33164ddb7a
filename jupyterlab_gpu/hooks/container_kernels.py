"""Lets a kernel that starts its own container reach its connection file and its sockets.

They are in the session's folder on the node, which a container does not see under --contain, or
where TMPDIR is a site's own folder. Apptainer and Singularity take further mounts from a variable,
so the user's kernelspec need not change. server_config.py and run_notebook.py execute this file, on
Python 2.7 too.
"""

import os
import re

from jupyter_client.manager import KernelManager

#: Sites and users set the BIND ones, where a value of ours could hide theirs.
VARIABLES = ("APPTAINER_MOUNT", "SINGULARITY_MOUNT")

runtime = os.environ["GPUNB_RUNTIME"]
payload = os.path.abspath(os.environ["GPUNB_PAYLOAD"])  # for the magics
# Jupyter gives the connection file by its real path, and the sockets by the other.
folders = sorted({runtime, os.path.realpath(runtime), payload})
format_kernel_cmd = KernelManager.format_kernel_cmd


def mount(folder):  # type: (str) -> str
    """A line of CSV."""
    return 'type=bind,"source={0}","destination={0}"'.format(folder.replace('"', '""'))


def names_a_runner(word):  # type: (str) -> bool
    """Whether a word of a kernel's command does, or the script at that path."""
    text = word.encode("utf-8", "replace")
    if os.path.isfile(word) and os.access(word, os.R_OK):
        with open(word, "rb") as file:
            text += file.read(65536)
    return bool(re.search(b"apptainer|singularity", text))


def with_mounts(manager, *arguments, **options):  # type: ignore[no-untyped-def]
    command, spec = format_kernel_cmd(manager, *arguments, **options), manager.kernel_spec
    # A job that a cell submits must not inherit these, as its node will lack the folder. In IPython
    # startup.py removes them. Other kernels get them only if they seem to need them.
    if spec.language.lower() == "python" or any(map(names_a_runner, command)):
        environ = dict(os.environ, **spec.env)
        mounts = next((environ[name] for name in VARIABLES if environ.get(name)), "").splitlines()
        mounts += [line for line in map(mount, folders) if line not in mounts]
        spec.env = dict(spec.env, GPUNB_PAYLOAD=payload)
        spec.env.update(dict.fromkeys(VARIABLES, "\n".join(mounts)))
    return command


KernelManager.format_kernel_cmd = with_mounts  # type: ignore[method-assign,assignment]
