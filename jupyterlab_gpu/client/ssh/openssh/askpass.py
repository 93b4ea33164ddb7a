"""The program that ssh runs to ask its questions when it has no terminal."""

import os
import shutil
from pathlib import Path

# What ssh runs without SSH_ASKPASS: on Debian, Red Hat, SUSE, Arch and macOS.
_DEFAULTS = (
    "/usr/bin/ssh-askpass",
    "/usr/libexec/openssh/ssh-askpass",
    "/usr/libexec/ssh/ssh-askpass",
    "/usr/lib/ssh/ssh-askpass",
    "/usr/X11R6/bin/ssh-askpass",
)


def has_askpass() -> bool:
    """Whether ssh would run one. If not, it needs a terminal for its prompts."""
    manner, named = os.environ.get("SSH_ASKPASS_REQUIRE"), os.environ.get("SSH_ASKPASS")
    has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    allowed = manner == "force" or (manner != "never" and has_screen)
    return allowed and any(map(shutil.which, [named] if named else _DEFAULTS))


def without_prompts() -> dict[str, str]:
    """The environment in which ssh gives up at a prompt, and does not answer it with nothing."""
    return {
        **os.environ,
        "SSH_ASKPASS": str(Path(__file__).with_name("no-prompts.sh")),
        "SSH_ASKPASS_REQUIRE": "force",
        "DISPLAY": os.environ.get("DISPLAY") or ":",  # before OpenSSH 8.4, it turns SSH_ASKPASS on
    }
