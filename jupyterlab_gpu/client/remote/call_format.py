"""The form of a call to the shell functions in scripts/login_node/, and of their reply.

The functions are all sent with each call, so nothing need be on the login node beforehand. They
keep to bash 3.2 (macOS) and to tools that every Unix has. A call is sent again after a lost
connection, so running one twice must do no harm.

A reply is a series of sections, each a heading and a text. A random mark begins each heading,
because the user's start-up files may print too.
"""

import functools
from dataclasses import dataclass

from ...record import files
from ...record.snapshot import LauncherState, Record
from .. import shell
from . import payload


@dataclass(frozen=True)
class Reply:
    """What a call printed: each section's heading and text, in order."""

    sections: list[tuple[str, str]]

    def get(self, heading: str) -> str | None:
        """The text of the last section with that heading."""
        return dict(self.sections).get(heading)

    def __getitem__(self, heading: str) -> str:
        return dict(self.sections)[heading]

    def has(self, heading: str) -> bool:
        return self.get(heading) is not None

    def each(self, word: str) -> list[tuple[str, str]]:
        """For each heading that begins with that word: the rest of it, and the text."""
        start = f"{word} "
        return [(h.removeprefix(start), text) for h, text in self.sections if h.startswith(start)]

    def records(self) -> list[Record]:
        """The sessions' folders that the shell function `show_records` has printed."""
        folders: dict[str, dict[str, str]] = {}
        texts: dict[str, str] = {}
        for heading, text in self.sections:
            if heading == "record":
                texts = {}
                folders[text] = texts
            else:
                texts[heading] = text
        now = float(self.get("now") or 0)
        return [
            Record(name, now, texts, texts.get("listing", ""), _launcher_state(texts))
            for name, texts in folders.items()
        ]


def script_for(call: str, mark: str, run_profile: bool, exports: str = "") -> bytes:
    """The script that makes a call: after the user's login profile, or after its `exports`."""
    # The braces make bash read all of the script first, so data for the call can follow it.
    lines = [
        f"{{ gpunb_skip_profile={'' if run_profile else '1'}",
        _script("login-profile.sh"),
        exports,
        _functions(),
        f"record_files=' {' '.join(files.ALWAYS_READ)} '",
        f"secret_files=' {' '.join(files.SECRETS)} '",
        f"mark={mark}; {call}; section end; exit; }}\n",
    ]
    return shell.encode("\n".join(lines))


def read_exports(reply: Reply) -> str:
    """Shell that restores what `show_exports` printed. Keep it in memory: it may hold secrets."""
    # Apart, as a function that needs the profile's shell options may not parse.
    steps = [f"eval {shell.word(reply[part])}" for part in ("variables", "functions")]
    return f"{{ unset -v $(compgen -e); {'; '.join(steps)}; }} 2>/dev/null"


def read_reply(output: str, mark: str) -> Reply | None:
    """None if the script did not run to its end."""
    _, *parts = output.split(f"\n{mark} ")
    sections = [(heading, text) for heading, _, text in (part.partition("\n") for part in parts)]
    return Reply(sections[:-1]) if sections and sections[-1][0] == "end" else None


def _launcher_state(texts: dict[str, str]) -> LauncherState:
    return LauncherState(texts.get("launcher_state", "").strip())


@functools.cache
def _functions() -> str:
    paths = sorted((payload.PACKAGE / "scripts").glob("login_node/*.sh"))
    return "".join(path.read_text(encoding="utf-8") for path in paths)


@functools.cache
def _script(name: str) -> str:
    return (payload.PACKAGE / "scripts" / name).read_text(encoding="utf-8")
