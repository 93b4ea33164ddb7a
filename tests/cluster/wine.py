"""Unpacks Debian 13's Wine into a folder, with CPython for Windows and an empty C: drive."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.cluster.newer_slurm import run, unpack
from tests.conda_forge import from_conda_forge

PYTHON = "3.13"
# Wine would offer to download the first two, open a debugger for a crash, and look for a screen.
_LEFT_OUT = "mscoree,mshtml,winedbg.exe,winewayland.drv"
VARIABLES = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": f"{_LEFT_OUT}="}


def install(prefix):
    prefix.mkdir()
    with tempfile.TemporaryDirectory() as work:
        unpack(prefix, Path(work), ("wine64", "wine"))
    relink(prefix)
    boot(prefix)
    from_conda_forge(prefix / "python", f"python={PYTHON}", "pip", platform="win-64")


def relink(prefix):
    """Makes Wine run from this folder, and does what libwine's own installation would."""
    programs, libraries = prefix / "usr/lib/wine", prefix / "usr/lib/x86_64-linux-gnu"
    for program in (programs / "wine64", programs / "wineserver64"):
        run("patchelf", "--set-interpreter", libraries / "ld-linux-x86-64.so.2", program)
        run("patchelf", "--force-rpath", "--set-rpath", libraries, program)
    (programs / "wineserver64").replace(programs / "wineserver")
    (prefix / "usr/share/wine/wine").symlink_to(".")  # where the server looks for its tables
    zlib = bytearray((prefix / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (libraries / "wine/x86_64-windows/zlib1.dll").write_bytes(zlib)


def boot(prefix):
    """Makes the Windows folder and the registry, which each test's own drive then borrows."""
    ours = {"WINEPREFIX": str(prefix / "template"), "HOME": "/nonexistent", "USER": "dev"}
    for command in (("wine64", "wineboot", "--init"), ("wineserver", "--wait")):
        subprocess.run(
            [prefix / "usr/lib/wine" / command[0], *command[1:]],
            env=VARIABLES | ours | {"PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            check=True,
        )
