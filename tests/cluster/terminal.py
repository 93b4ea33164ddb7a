"""An interactive shell on the laptop."""

import io
import re

import pexpect

from tests.waiting import PATIENCE

PROMPT = "laptop> "


class Terminal(pexpect.spawn):
    def __init__(self, on_laptop):
        program, *words = [*on_laptop, "env", "TERM=xterm", f"PS1={PROMPT}", "bash", "--norc", "-i"]
        super().__init__(program, words, encoding="utf-8", timeout=PATIENCE, dimensions=(40, 160))
        self.logfile_read = io.StringIO()
        self.expect_exact(PROMPT)

    def count(self, pattern):
        """How often the pattern occurs in all that has been read so far."""
        return len(re.findall(pattern, self.logfile_read.getvalue()))

    def answer(self, question, answer):
        self.expect(question)
        self.sendline(answer)

    def url(self):
        self.expect(r"(http://\S+token=\w+)\s")
        return self.match[1]

    def exit_status(self):
        self.expect_exact(PROMPT)
        self.sendline("echo status=$?")
        self.expect(r"status=(\d+)\s")
        status = int(self.match[1])
        self.expect_exact(PROMPT)
        return status
