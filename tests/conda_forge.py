"""Installs programs from conda-forge, with no conda.

python -m tests.conda_forge FOLDER PACKAGE...
"""

import asyncio
import os
import sys

import rattler


def from_conda_forge(prefix, *specs, platform=None):
    """Installs packages into `prefix`. `platform`, such as win-64, is for another system."""

    async def create():
        its = rattler.Subdir(platform) if platform else rattler.Subdir.current()
        system = [] if platform else rattler.VirtualPackage.detect()
        records = await rattler.solve(
            ["conda-forge"], specs, platforms=[its, "noarch"], virtual_packages=system
        )
        await rattler.install(records, prefix, platform=its, show_progress=False)

    asyncio.run(create())


if __name__ == "__main__":
    from_conda_forge(*sys.argv[1:])
    os._exit(0)  # one of rattler's threads can still call into Python as it exits, and crash it
