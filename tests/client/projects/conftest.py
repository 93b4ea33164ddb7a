import click
import pytest

from jupyterlab_gpu.client.cli import login, session_names
from jupyterlab_gpu.client.cli.main import gpunb
from tests.client.projects.running import run


@pytest.fixture
def folder(home, config, monkeypatch):
    """The current folder, which has no gpunb.toml yet."""
    (home / "vision").mkdir()
    monkeypatch.chdir(home / "vision")
    return home / "vision"


@pytest.fixture
def trusted(folder):
    def write(text):
        (folder / "gpunb.toml").write_text(text)
        run("trust")

    return write


@pytest.fixture
def parse(monkeypatch):
    """Runs a command line as far as its verb, and returns the verb's arguments."""
    for module in (login, session_names):
        monkeypatch.setattr(module, "is_alias", lambda word: word == "alias")

    def given(**arguments):
        site = arguments["site"]
        return {**arguments, "login": site and login.login_settings(site)}

    def parse(verb, *words):
        monkeypatch.setattr(gpunb.get_command(click.Context(gpunb), verb), "callback", given)
        return run(verb, *words)

    return parse
