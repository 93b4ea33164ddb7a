"""Makes a PATH that has the basic tools and stand-in commands, and never a real scheduler."""

import shutil

_TOOLS = """bash cat chmod cp date dd env find grep gzip head id ls mkdir mv ps readlink
    rm rmdir sed setsid sh sleep tail tar timeout touch tr uname wc xargs"""


def folder_of_tools(folder):
    folder.mkdir(parents=True)
    for name in _TOOLS.split():
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return folder


def stand_in(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # never write through a link to a real tool
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
