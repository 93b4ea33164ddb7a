"""An option's value is only a value, even if it is spelt like a flag."""

import json


def test_a_dry_run_takes_no_value_for_a_flag(offline):
    done = offline("connect", "zrek", "--name", "--json", "--pre", "--k20", "--k40", "--dry-run")

    assert done.stdout.startswith("# Submitted from the session's folder:")
    assert " -l k40 " in done.stdout
    assert "eval --k20 " in done.stdout


def test_an_error_is_not_made_json_or_verbose_by_a_value(offline):
    done = offline("connect", "local", "--name", "--json", "--pre", "-v", "--port", "80")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: --port cannot be '80'.")


def test_an_error_is_still_json_beside_a_value_that_is_spelt_like_dry_run(offline):
    done = offline("connect", "local", "--name", "--dry-run", "--json", "--port", "80")

    assert json.loads(done.stdout)["event"] == "error"
