"""A terminal on the laptop, in which Wine gives each command a Windows console."""

import re

import pexpect

from tests.cluster.rig import SCRIPT
from tests.cluster.terminal import PROMPT, Terminal
from tests.waiting import wait_for


class Console(Terminal):
    """Reads as plain text. The console draws with escapes, even for a prompt's last space."""

    def __init__(self, rig):
        self._unfinished = self._seen = ""
        super().__init__([SCRIPT, "laptop"])
        self.linesep = "\r"
        rig.undo.callback(self.close, force=True)

    def read_nonblocking(self, *arguments):
        drawn = self._unfinished + super().read_nonblocking(*arguments)
        drawn, self._unfinished = re.fullmatch(r"(.*?)((?:\x1b\[?[?\d;]*)?)", drawn, re.S).groups()
        spaced = re.sub(r"\x1b\[(\d+)C", lambda moved: " " * int(moved[1]), drawn)
        text = re.sub(r"\x1b\[[?\d;]*[A-Za-z]", "", spaced)
        self._seen += text
        return text

    def interrupt_hidden_prompt(self):
        """Windows gives such a prompt Ctrl-C as a key. Wine drops it, unless Alt is held too.

        If it comes before the prompt has begun to read, it may be a signal, which waits for a key.
        """
        self.send("\x1b\x03")

        def has_exited():
            self.send(" ")
            return self.expect_exact([pexpect.TIMEOUT, PROMPT], timeout=1)

        wait_for(has_exited, lambda: f"the command to exit, after: {self._seen.rstrip()}")
        self.sendline("")  # for another prompt, with the same status

    def count(self, pattern):
        return len(re.findall(pattern, self._seen))
