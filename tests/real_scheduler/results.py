"""The pytest plugin that gives the checks their fixtures, and keeps the table of results."""

import collections
import re
import sys
import textwrap

import pytest

PASSED, FAILED, NOT_TRIED = "passed", "FAILED", "not tried"
_RESULTS = pytest.StashKey()


@pytest.fixture(scope="class")
def machine(pytestconfig):
    """A class's checks share their jobs. One that is in no class has its own."""
    machine = pytestconfig.stash[_RESULTS].machine
    yield machine
    machine.clear_away()


@pytest.fixture
def allowed(pytestconfig):
    """Gives the value of an option by which the user allows a check, or else skips it."""
    options = pytestconfig.stash[_RESULTS].allowed
    return lambda option: options[option] or pytest.skip(f"needs {option}")


class Results:
    def __init__(self, machine, allowed):
        self.machine, self.allowed = machine, allowed
        self._rows = {}

    def pytest_configure(self, config):
        config.stash[_RESULTS] = self
        config.pluginmanager.register(sys.modules[__name__])  # for the fixtures

    def pytest_collection_finish(self, session):
        self._rows = {item.name: (NOT_TRIED, "the run was cut short") for item in session.items}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if report.failed:
            report.sections.append(("gpunb and its jobs", self.machine.describe()))
            if self._rows[item.name][0] != FAILED:
                self._rows[item.name] = FAILED, str(call.excinfo.value) or call.excinfo.typename
        elif report.skipped:
            self._rows[item.name] = NOT_TRIED, call.excinfo.value.msg
        elif report.when == "call":
            self._rows[item.name] = PASSED, "; ".join(note for _, note in item.user_properties)
        return report

    def table(self):
        """As Markdown."""
        lines = ["| Check | Result | Notes |", "|---|---|---|"]
        for name, (result, note) in self._rows.items():
            title = name.removeprefix("test_").replace("_", " ").replace("[", ": ").rstrip("]")
            lines.append(f"| {title} | {result} | {_cell(note)} |")
        counts = collections.Counter(result for result, _ in self._rows.values())
        totals = ", ".join(f"{counts[each]} {each.lower()}" for each in (PASSED, FAILED, NOT_TRIED))
        return "\n".join([*lines, "", totals])


def _cell(note):
    line = re.sub(r"token=\w+", "token=...", note.strip().partition("\n")[0])
    return textwrap.shorten(line, 140, placeholder="...").replace("|", r"\|")
