"""What makes the page quick: its cached scripts, and a kernel that starts as it loads."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import NEWEST_LAB, OLDEST_LAB, each_jupyterlab
from tests.sidebar.tab import Tab
from tests.waiting import wait_for

SCRIPTS = """performance.getEntriesByType('resource')
    .filter(each => /\\.js\\b/.test(each.name)).map(each => [each.name, each.transferSize])"""


def main_script(jupyter):
    """Its URL, from the session's base URL."""
    return ".." + re.search(r'src="(/[^"]*/main\.[^"]*)"', jupyter.request("GET", "lab").text)[1]


def end(client):
    client.signal(signal.SIGINT)
    assert client.finish().status == 0


def test_scripts_are_compressed_and_may_be_kept_and_the_users_files_neither(rig):
    rig.write("alice", "data.txt", "row\n" * 10_000)
    jupyter = rig.jupyter(rig.connect("login"))
    url = main_script(jupyter)
    shared = url.partition("static/")[0]

    script = jupyter.request("GET", url, headers={})
    others = [jupyter.request("GET", path) for path in ("lab", "files/data.txt")]
    unhashed = jupyter.request("GET", f"{shared}static/lab/package.json", headers={})
    missing = jupyter.request("GET", f"{shared}static/lab/1.0123456789abcdef.js")

    assert script.headers["Content-Encoding"] == "gzip"
    assert "immutable" in script.headers["Cache-Control"]
    assert "Set-Cookie" not in script.headers
    assert others[0].headers["Cache-Control"] == "no-store"
    assert not any("Content-Encoding" in answer.headers for answer in others)
    assert (unhashed.status_code, unhashed.headers["Cache-Control"]) == (200, "no-store")
    assert (missing.status_code, missing.headers["Cache-Control"]) == (404, "no-store")
    for path in ("files/data.txt", "api/contents", "lab"):
        assert jupyter.request("GET", shared + path).status_code == 404


@pytest.mark.thorough
def test_an_extension_that_cannot_be_read_does_not_fail_the_page(rig):
    folder = ".local/share/jupyter/labextensions/private/static"
    rig.on("login", f"mkdir -p {folder} && chmod 0 {folder}", "alice")
    jupyter = rig.jupyter(rig.connect("login"))

    assert jupyter.request("GET", main_script(jupyter)).ok


@pytest.mark.thorough
@each_jupyterlab
def test_a_second_session_fetches_no_script_again(rig, browser, module):
    fetched = []
    for _ in range(2):
        client = rig.connect("login", "--module", module)
        tab = Tab(browser, rig.jupyter(client)).show()
        fetched.append(tab.page.evaluate(SCRIPTS))
        tab.page.close()
        end(client)

    first, second = ({url for url, size in scripts if size} for scripts in fetched)
    assert any("jupyterlab-gpu" in url for url in first)
    assert len({url for url, _ in fetched[1]}) == len(fetched[1])  # so each preload was used
    # With no disk, the browser does not keep one as large as JupyterLab's core.
    assert {url for url in first & second if "_core." not in url} == set()


@pytest.mark.thorough
def test_one_jupyterlab_is_never_served_under_anothers_address(rig):
    first = rig.connect("login", "--module", OLDEST_LAB)
    old = rig.jupyter(first)
    old_folder = main_script(old).partition("main.")[0]
    end(first)
    new = rig.jupyter(rig.connect("login", "--module", NEWEST_LAB))
    new_folder, _, name = main_script(new).rpartition("/")

    def ask_from(page):
        return new.request("GET", old_folder + name, headers={"Referer": page.base + "lab"})

    assert old_folder != f"{new_folder}/"
    assert ask_from(old).status_code == 404
    # As this session's own page would, after an upgrade.
    assert (ask_from(new).status_code, ask_from(new).headers["Cache-Control"]) == (200, "no-store")


@pytest.mark.thorough
def test_a_next_job_serves_the_scripts_of_a_page_that_names_no_referrer(rig):
    client = rig.connect("login")
    jupyter = rig.jupyter(client)
    scripts = re.findall(r"<(/\S+)>", jupyter.request("GET", "lab").headers["Link"])

    assert rig.gpunb("renew", "login", "--now").status == 0
    client.event("ready", number=2)

    assert len(scripts) > 2
    assert all(jupyter.request("GET", f"..{url}", headers={}).ok for url in scripts)


def leave_in_front(rig, path, kernel="python3", factory="Notebook"):
    """Leaves a notebook and a workspace as a session before would have."""
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": {"name": kernel, "display_name": kernel}},
        "cells": [{**cell, "source": "import os; print(os.getcwd())"}],
    }
    widget = f"notebook:{path}"
    dock = {"type": "tab-area", "currentIndex": 0, "widgets": [widget]}
    data = {
        "layout-restorer:data": {"main": {"dock": dock, "current": widget}},
        widget: {"data": {"path": path, "factory": factory}},
    }
    for name, content in {
        path: notebook,
        ".jupyter/lab/workspaces/default-37a8.jupyterlab-workspace": {
            "data": data,
            "metadata": {"id": "default"},
        },
    }.items():
        (rig.home() / name).unlink(missing_ok=True)
        rig.write("alice", name, json.dumps(content))


@pytest.mark.thorough
@each_jupyterlab
def test_a_reopened_notebook_takes_the_kernel_that_was_started_for_it(rig, browser, module):
    leave_in_front(rig, "my work/é.ipynb")
    jupyter = rig.jupyter(rig.connect("login", "--module", module))
    assert jupyter.request("GET", "lab", headers={}, allow_redirects=False).status_code == 302
    assert jupyter.request("GET", "api/kernels").json() == []

    with ThreadPoolExecutor() as tabs:
        assert all(tabs.map(lambda _: jupyter.request("GET", "lab").ok, range(4)))
    (session,) = wait_for(lambda: jupyter.request("GET", "api/sessions").json(), "its kernel")
    tab = Tab(browser, jupyter)
    tab.wait_until_idle()
    tab.page.locator(".jp-Notebook .cm-content").press("Control+Enter")

    expect(tab.page.locator(".jp-OutputArea-output")).to_have_text("/home/alice/my work")
    kernels = jupyter.request("GET", "api/kernels").json()
    assert [kernel["id"] for kernel in kernels] == [session["kernel"]["id"]]


@pytest.mark.thorough
def test_no_kernel_is_started_for_a_page_that_might_not_want_it(rig):
    jupyter = rig.jupyter(rig.connect("login"))
    doubts = [
        ("lab", {"kernel": "not-here"}),
        ("lab", {"factory": "Notebook (no kernel)"}),
        ("lab?reset", {}),
        ("lab/workspaces/other", {}),
    ]
    for page, how in doubts:
        leave_in_front(rig, "doubtful.ipynb", **how)
        assert jupyter.request("GET", page).ok
    (rig.home() / "doubtful.ipynb").write_text("<<<<<<< HEAD")
    assert jupyter.request("GET", "lab").ok

    leave_in_front(rig, "plain.ipynb")
    jupyter.request("GET", "lab")

    sessions = wait_for(lambda: jupyter.request("GET", "api/sessions").json(), "a kernel")
    assert [session["path"] for session in sessions] == ["plain.ipynb"]
    assert "could not be started early" not in rig.gpunb("logs", "login").stdout


@pytest.mark.thorough
def test_a_jupyter_with_all_its_dependencies_starts_without_the_slowest(rig):
    rig.control("software", "usual_jupyter")
    note = "import sys; open('loaded', 'w').write(str('lark' in sys.modules))"
    rig.write("alice", ".jupyter/jupyter_lab_config.py", note)

    jupyter = rig.jupyter(rig.connect("login", "--venv", SOFTWARE / "usual_jupyter"))

    assert (rig.home() / "loaded").read_text() == "False"
    assert jupyter.evaluate("type(slow).__name__", "import rfc3987_syntax as slow") == "module"
