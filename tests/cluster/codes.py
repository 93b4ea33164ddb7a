"""Real one-time codes for alice, checked by PAM's pam_oath."""

import itertools

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.hotp import HOTP

PASSWORD = "open-sesame"  # as `cluster` sets it
PASSWORD_PROMPT, CODE_PROMPT = "Password: ", r"One-time password \(OATH\).*?: "
_SEED = b"twenty bytes of seed"


class Codes:
    def __init__(self, rig, machine, with_password):
        """The machine asks for a password or else a key, and then a code."""
        self._counter = itertools.count()
        self._with_password = with_password
        folder = rig.filesystem(machine) / "run/sshd"
        (folder / "oath").write_text(f"HOTP alice - {_SEED.hex()}\n")
        (folder / "pam").write_text(
            "auth requisite pam_unix.so nodelay\n" * with_password
            + "auth required pam_oath.so usersfile=/run/sshd/oath window=5\n"
            + "account required pam_permit.so\nsession required pam_permit.so\n"
        )
        methods = "keyboard-interactive" if with_password else "publickey,keyboard-interactive"
        settings = ("UsePAM yes", "KbdInteractiveAuthentication yes")
        rig.configure_sshd(machine, *settings, f"AuthenticationMethods {methods}")

    def next(self):
        return HOTP(_SEED, 6, SHA1()).generate(next(self._counter)).decode()

    def log_in(self, terminal):
        if self._with_password:
            terminal.answer(PASSWORD_PROMPT, PASSWORD)
        terminal.answer(CODE_PROMPT, self.next())


def prompts(terminal):
    """How many times the terminal has asked for a password or a code."""
    return terminal.count(f"{PASSWORD_PROMPT}|{CODE_PROMPT}")
