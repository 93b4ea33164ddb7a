"""A program that was written against a released gpunb goes on working.

test_stored.py and tests/flows/test_upgrading.py check the rest of the JSON as they meet it.
"""

import itertools
import json
import shutil
import signal

import pytest

from tests.release.promises import SAMPLES, SURFACE, assert_shape, events_of, printed

STATUS = SURFACE["statuses"]
ARGUMENTS = {"SITE": "lab", "DESTINATION": "lab", "SESSION": "study", "SHELL": "bash"}


def command_lines(verb):
    """Valid commands that between them use each argument and each spelling of each option."""
    names, options = SURFACE["verbs"][verb]["arguments"], SURFACE["verbs"][verb]["options"]
    options = {flag: value for flags, value in options.items() for flag in flags.split()}
    arguments = [ARGUMENTS[name] for name in names if name != "COMMAND"]
    command = ["--", "true"] if "COMMAND" in names else []
    login = [word for flag in ("--host", "--ssh") for word in (flag, options.get(flag))]
    if "--devices" in options:  # which no scheduler's options can go with
        apart = ["--devices", options.pop("--devices"), *login]
        if verb == "connect":  # nor can --forward
            apart.append("--detach")
            del options["--detach"]
        yield [verb, "gpu.example.org", *apart, *["--new"] * (verb == "shell"), *command]
    if verb == "shell":  # --new takes no SESSION
        yield [verb, *arguments, *login, *command]
        arguments.pop()
    # A switch that had begun to take a value would swallow the next option, and strand its value.
    switches = [[flag] for flag, value in options.items() if value is None]
    others = [[flag, value] for flag, value in options.items() if value is not None]
    pairs = itertools.zip_longest(switches, others, fillvalue=[])
    yield [verb, *arguments, *(word for one, other in pairs for word in one + other), *command]


@pytest.mark.parametrize("verb", SURFACE["verbs"])
def test_a_verb_takes_every_argument_and_option_that_it_took(offline, config, verb):
    shutil.copy(SAMPLES / "config.toml", config)

    for line in command_lines(verb):
        done = offline(*line)

        reached_the_login = "this test has no network" in done.stdout + done.stderr
        assert done.returncode == STATUS["failed" if reached_the_login else "done"], done.stderr


@pytest.mark.parametrize(
    "line", [("--version",), *itertools.product(["", "list"], SURFACE["everywhere"])], ids=" ".join
)
def test_help_and_the_version_go_to_stdout(offline, line):
    done = offline(*filter(None, line))

    assert (done.returncode, "gpunb " in done.stdout) == (STATUS["done"], True)


@pytest.mark.parametrize(
    ("line", "config_file", "status"),
    [
        ("connect nowhere.invalid", "", "failed"),
        ("attach nowhere.invalid --nope", "", "bad arguments"),
        ("submit nowhere.invalid", "", "bad arguments"),
        ("connect nowhere.invalid", "[", "bad arguments"),
    ],
)
def test_a_failure_has_its_status_and_an_error_event(offline, config, line, config_file, status):
    config.write_text(config_file)

    done = offline(*line.split(), "--json")

    (event,) = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, event["event"]) == (STATUS[status], "error")
    assert_shape(event, SURFACE["events"]["error"], "error")


def test_a_start_that_is_cancelled_has_its_status(computer):
    client = computer.start("connect", "local", "--pre", "sleep 600", "--json", "--no-browser")
    client.event("starting")

    client.signal(signal.SIGINT)

    assert client.finish().status == STATUS["cancelled"]
    assert events_of(client) >= {"submitted", "starting"}


@pytest.mark.parametrize("verb", [("shell", "local", "--new"), ("submit", "local", "--wait")])
@pytest.mark.thorough(after=1)
def test_a_command_that_a_signal_ends_gives_128_more(computer, verb):
    assert computer.gpunb(*verb, "--", "sh", "-c", "kill -KILL $$").status == 128 + signal.SIGKILL


def test_doctor_prints_every_field(computer):
    checks = printed(computer.gpunb("doctor", "local", "--broken", "--json").stdout, "doctor")

    assert {"ok", "failed"} <= {check["result"] for check in checks}
