"""Says how to run a command in the user's environment: modules, conda, venv or container."""

from typing import List, NamedTuple

from ..record import files
from ..record.folder import Folder


class Environment(NamedTuple):
    wrapper: List[str]  # the words that go before a command
    shell: str


def environment_of(folder: Folder, activated: bool) -> Environment:
    """`activated` says that this process has loaded it already, all but any container."""
    wrapper = ["bash", folder.path(files.ENVIRONMENT_SCRIPT)]
    if folder.description.asked.container:
        return Environment(wrapper, "/bin/sh")  # an image may lack bash
    return Environment([] if activated else wrapper, "bash")  # dash drops the `module` function
