"""Unpacks Debian 13's Slurm into a folder, from which it runs on an older Debian."""

import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = "trixie"
PACKAGES = ("slurmctld", "slurmd", "slurmdbd", "slurm-client", "slurm-wlm-mysql-plugin")


def install(prefix):
    with tempfile.TemporaryDirectory() as work:
        unpack(prefix, Path(work))
    relink(prefix)


def run(*command):
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def mirror():
    """The address of the mirror that this machine takes Debian from."""
    query = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian"]
    found = subprocess.check_output(query, text=True).split()
    return found[0] if found else sys.exit("apt has no Debian mirror here. Try apt-get update.")


def unpack(prefix, work, packages=PACKAGES):
    """Unpacks the packages and their dependencies. apt keeps its state in `work`."""
    keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (work / "sources.list").write_text(f"deb [signed-by={keys}] {mirror()} {SUITE} main\n")
    for folder in ("lists", "archives"):
        (work / folder / "partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State": work,
        "Dir::State::status": "/dev/null",
        "Dir::Cache": work,
    }
    apt = ("apt-get", "--yes", *(f"-o{name}={value}" for name, value in settings.items()))
    run(*apt, "--error-on=any", "update")
    run(*apt, "--download-only", "--no-install-recommends", "install", *packages)
    for package in work.glob("archives/*.deb"):
        run("dpkg", "--extract", package, prefix)


def relink(prefix):
    """Points Slurm at the C library beside it. LD_LIBRARY_PATH would reach its jobs as well."""
    (plugins,) = prefix.glob("usr/lib/*/slurm-wlm")
    (loader,) = plugins.parent.glob("ld-linux*")
    (prefix / "plugins").symlink_to(plugins)
    programs = [
        path
        for path in prefix.glob("usr/*bin/s*")
        if path.is_file() and b"libslurm" in path.read_bytes() and not path.is_symlink()
    ]
    (prefix / "commands").mkdir()
    for program in programs:
        run("patchelf", "--set-interpreter", loader, program)
        (prefix / "commands" / program.name.removesuffix("-wlm")).symlink_to(program)
    search = f"{plugins}:{plugins.parent}"
    run("patchelf", "--force-rpath", "--set-rpath", search, *programs, *plugins.glob("*.so"))
