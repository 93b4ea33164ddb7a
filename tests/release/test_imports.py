"""Who may import whom. docs/architecture.md gives the reasons."""

import ast
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

from jupyterlab_gpu.client.sites.config import read_presets

PACKAGE = Path(__file__).parents[2] / "jupyterlab_gpu"
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}
SERVER = "jupyter_server jupyter_client jupyter_core jupyter_events jupyterlab_server tornado"
#: What each part may import besides itself and the standard library. The longest name applies.
ALLOWED = {
    "__init__": "server.extension magics",
    "proc": "",
    "cells": "",
    "record": "",
    "wire": "",
    "files": "",
    "job": "proc record",
    "gpu": "proc job.gpu_grant",
    "gpu.amd": "proc record.variables gpu.model gpu.problems gpu.vendor job.gpu_grant",
    "gpu.nvidia": "proc gpu.child gpu.model gpu.problems gpu.report gpu.vendor job.gpu_grant "
    "pynvml",
    "code_copy": "record",
    "node": "proc record wire job gpu code_copy",
    # These run inside the user's Jupyter, and import nothing of ours, unless they load the package.
    "hooks": "",
    "hooks.run_notebook": "job nbconvert nbformat traitlets jupyter_client",
    "hooks.kernelspec": "ipykernel",
    "hooks.server_config": "traitlets",
    "hooks.sidebar": "traitlets",
    "hooks.container_kernels": "jupyter_client",
    "hooks.proxy_links": "tornado traitlets",
    "server": f"proc record job gpu cells variables.folder {SERVER}",
    "variables": "proc record job",
    "magics": "proc record job gpu IPython",
    "magics.why.torch_probe": "magics.why.trial torch",
}
#: The modules directly in client/.
BASICS = "errors shell units threads cancellation events prompter private_folder whole_file"
#: For each folder of the client: its other folders that it may import, and then anything else.
CLIENT = {
    "schedulers": ("", "job.current.parse_limit job.lsf_details"),
    "sites": ("schedulers", "platformdirs tomlkit webencodings"),
    "requirements": ("", "packaging tomlkit webencodings"),
    "state": ("sites", "platformdirs filelock"),
    "control": ("", "platformdirs filelock"),
    "ssh": ("sites control", "wire.relay paramiko cryptography"),
    "tunnel": ("ssh", "wire"),
    "remote": ("schedulers sites ssh", "hooks.lab_version files"),
    "sync": ("sites state ssh remote", "files pathspec webencodings"),
    "sessions": ("sites.restart schedulers state ssh remote", "cells"),
    "launch": ("schedulers sites requirements state ssh remote sessions", "cryptography"),
    "attach": (
        "schedulers sites state control ssh tunnel remote sessions launch",
        "wire wsproto platformdirs",
    ),
    "background": ("sites state control ssh remote sync sessions launch attach", "wire"),
    "ssh_host": ("state control", "cryptography filelock webencodings"),
    "setup": ("schedulers sites ssh remote launch", "hooks.lab_version tomlkit"),
}
for folder, (folders, others) in CLIENT.items():
    ours = " ".join(f"client.{name}" for name in f"{BASICS} {folders}".split())
    ALLOWED[f"client.{folder}"] = f"{ours} record {others}"
ALLOWED["client"] = "client.errors client.cancellation"
ALLOWED["client.cli"] = "client record wire cells __version__ click rich platformdirs"


def within(name, parent):
    return f"{name}.".startswith(f"{parent}.")


def imports_of(module):
    """Ours are named from inside the package."""
    package = f"jupyterlab_gpu.{module}".rpartition(".")[0]
    for node in ast.walk(TREES[module]):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        yield from (name.removeprefix("jupyterlab_gpu.") for name in names)


def test_each_part_imports_only_what_it_may():
    strays = []
    for module in TREES:
        part = max((name for name in ALLOWED if within(module, name)), key=len)
        allowed = [*ALLOWED[part].split(), *sys.stdlib_module_names, *[part] * (part != "client")]
        strays += [
            f"{module} imports {name}"
            for name in imports_of(module)
            if not any(within(name, parent) for parent in allowed)
        ]

    assert not strays, "\n".join(strays)


def test_a_scheduler_runs_nothing_itself():
    used = {name for m in TREES if within(m, "client.schedulers") for name in imports_of(m)}

    assert used
    assert not any(within(name, io) for name in used for io in ("subprocess", "socket", "os"))


def test_no_sites_name_is_in_the_code_but_for_examples_in_help():
    names = re.compile(rf"\b({'|'.join(read_presets())})\b", re.I)
    for module, tree in TREES.items():
        code = ast.unparse(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name == "command":
                code = code.replace(ast.unparse(node), "\n".join(map(ast.unparse, node.body[1:])))
        assert not names.search(code), module
    assert not [path for path in PACKAGE.rglob("*.sh") if names.search(path.read_text())]


@pytest.mark.parametrize(
    "code",
    [
        "import jupyterlab_gpu",
        "from jupyterlab_gpu.client.cli.main import main; sys.argv[1:] = ['--help']; main()",
        "from jupyterlab_gpu.client.cli.verbs import attach, connect",
    ],
)
def test_nothing_heavy_is_loaded_before_it_is_needed(code):
    program = f"import sys; {code}; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    loaded = {name.partition(".")[0] for name in done.stderr.split()}
    heavy = r"jupyter(?!lab_gpu)|IPython|tornado|paramiko|cryptography|rich|pynvml"
    assert (done.returncode, [name for name in loaded if re.match(heavy, name)]) == (0, [])


def test_open_loads_no_scheduler_and_nothing_that_attaches_until_it_must():
    program = "import sys, jupyterlab_gpu.client.cli.verbs.open; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)

    assert not re.search(r"client\.(schedulers\.(slurm|pbs)|attach|launch)\b", loaded)
