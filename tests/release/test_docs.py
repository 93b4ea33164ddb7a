"""Every command, config file and link in the manual. No command gets as far as a login."""

import re
import shlex
from pathlib import Path

import click
import pytest

from jupyterlab_gpu.client.cli.invocation import Invocation
from jupyterlab_gpu.client.cli.main import VERBS, gpunb
from jupyterlab_gpu.client.cli.verbs import code, detach
from jupyterlab_gpu.client.sites import config as config_file
from jupyterlab_gpu.client.sites import project_file, settings
from jupyterlab_gpu.client.state import projects

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
MANUAL = "\n".join(PAGES.values())
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
PROSE = FENCE.sub("", MANUAL)

CONFIGS = [text for kind, text in FENCE.findall(MANUAL) if kind == "toml"]
LINES = [line for _, text in FENCE.findall(MANUAL) for line in text.splitlines()]
SNIPPETS = [" ".join(text.split()) for text in re.findall(r"`([^`]+)`", PROSE)]
# In a block with no language, what has no prompt is output.
TYPED = [line for kind, text in FENCE.findall(MANUAL) if kind == "sh" for line in text.splitlines()]
TYPED += [line[2:] for line in LINES if line.startswith("$ ")] + SNIPPETS
COMMANDS = sorted(
    {found[1] for text in TYPED if (found := re.search(r"(?<![\w.])gpunb (.*)", text))}
)

# What the docs say that `init` wrote, and a host for each preset, real or unknown.
CONFIG = "[sites.mycluster.profiles.a100]\ngpus = 'A100:1'\n" + "".join(
    f"[sites.{name}]\nhost = 'nowhere.invalid'\n" for name in config_file.read_presets()
)


class ReachedTheLogin(Exception):
    pass


def flags_of(verb):
    command = gpunb.get_command(click.Context(gpunb), verb)
    commands = [command, *getattr(command, "commands", {}).values()]
    return {"--help", *(flag for it in commands for each in it.params for flag in each.opts)}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_accepted(command, config, monkeypatch, tmp_path):
    def log_in(*_):
        raise ReachedTheLogin

    verb, *words = shlex.split(command.removesuffix(')"'), comments=True)
    assert verb in (*VERBS, "--help", "--version")
    if not words or words[0][0] in "-[" or re.search(r"\b[A-Z]{4,}\b", command):  # a synopsis
        assert not words or set(re.findall(r"(?<!\w)--?[a-z][a-z-]*", command)) <= flags_of(verb)
        return
    config.write_text("" if verb == "init" else CONFIG)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    if verb in ("push", "pull"):
        Path("gpunb.toml").write_text('site = "mycluster"')
        projects.approve(project_file.read(Path.cwd() / "gpunb.toml"))
    monkeypatch.setattr(code, "find_editor", lambda setting: None)
    monkeypatch.setattr(detach, "_refuse_unknown", lambda *_: None)  # no session is known here
    monkeypatch.setattr(Invocation, "site_login", log_in)
    monkeypatch.setattr(Invocation, "catch_signals", lambda _: None)
    arguments = [verb, *words]

    try:
        status = gpunb.main(arguments, standalone_mode=False, obj=Invocation())
    except ReachedTheLogin:
        status = 0
    assert not status


@pytest.mark.parametrize("text", CONFIGS)
def test_a_config_file_is_accepted(text, config):
    config.write_text(text)

    is_for_project = not re.match(r"(#.*\n)*\[", text)
    assert project_file.read(config) if is_for_project else config_file.read(config)


def test_each_script_and_benchmark_exists():
    scripts = set(re.findall(r"\b(?:jupyterlab_gpu/)?scripts/[\w-]+(?:\.sh)?", MANUAL))
    modules = {name.replace(".", "/") for name in re.findall(r"-m (benchmarks\.\w+)", MANUAL)}

    assert scripts
    assert modules
    assert [n for n in scripts | modules if not [*ROOT.glob(n), *ROOT.glob(f"{n}.py")]] == []


def test_each_verb_flag_and_setting_is_documented():
    flags = {flag for verb in VERBS for flag in flags_of(verb) if flag.startswith("--")}

    assert [verb for verb in VERBS if f"`gpunb {verb}" not in MANUAL] == []
    assert [flag for flag in flags if not re.search(rf"{flag}\b", MANUAL)] == []
    assert [key for key in settings.ALL if key not in SNIPPETS] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    def anchors(text):
        headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M)
        return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]

    readme = ROOT / "README.md"
    assert page == readme or f"({page.relative_to(ROOT).as_posix()})" in PAGES[readme]
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(PAGES[target]), f"{file}#{anchor}"
