"""Installs programs from conda-forge, with no conda.

python -m tests.conda_forge FOLDER PACKAGE...
"""

import asyncio
import os
import sys

import rattler


def from_conda_forge(prefix, *specs):
    async def create():
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)

    asyncio.run(create())


if __name__ == "__main__":
    from_conda_forge(*sys.argv[1:])
    os._exit(0)  # one of rattler's threads can still call into Python as it exits, and crash it
