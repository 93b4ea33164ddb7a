"""What the command does before it logs in anywhere."""

import json

import pytest


def test_dry_run_prints_the_submit_command_and_the_scripts(offline):
    done = offline("connect", "grete", "-G", "A100:2", "-t", "4h", "--dry-run")

    assert done.returncode == 0
    assert "sbatch --nodes=1 --ntasks=1 --partition=grete:shared --gres=gpu:A100:2" in done.stdout
    assert "--time=04:00:00" in done.stdout
    assert "# ---- job.sh\n#!/bin/bash" in done.stdout
    assert "gpunb_load_module miniforge3" in done.stdout


@pytest.mark.parametrize(
    ("profile", "resource"),
    [("--k40", "k40"), ("--k20", "k20"), ("--k20duo", "k20duo"), ("--k20duo-p2p", "k20duo_p2p")],
)
def test_a_profile_is_a_flag_on_either_side_of_the_site(offline, profile, resource):
    command = json.loads(offline("connect", profile, "zrek", "--dry-run", "--json").stdout)[
        "command"
    ]

    assert (command[0], command[command.index("-l") + 1]) == ("qrsh", resource)


def test_a_profile_keeps_its_flag_against_an_option_of_that_name(offline, config):
    config.write_text('[sites.grete.profiles.mem]\nmem = "500G"\n')

    assert "--mem=500G" in offline("connect", "grete", "--mem", "--dry-run").stdout


def test_sites_lists_presets_and_the_users_own(offline, config):
    config.write_text('[sites.lab]\nhost = "h"\n[sites.lab.profiles.big]\ngpus = 8\n')

    sites = {site["site"]: site for site in json.loads(offline("sites", "--json").stdout)}
    text = offline("sites").stdout

    assert set(sites) == {"zrek", "grete", "cwru", "sharc", "local", "lab"}
    assert (sites["lab"]["host"], sites["lab"]["profiles"]) == ("h", ["big"])
    assert "--k20duo-p2p" in text
    assert "have not been run at those sites" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("conect",), "Did you mean 'connect'?"),
        (("ls",), "Did you mean 'list'?"),
        (("kill", "zrek"), "Did you mean 'stop'?"),
        (("stop",), "--all stops them all"),
        (("stop", "zrek", "k40-1a2b", "--all"), "--all cannot go with"),
        (("help",), "Did you mean 'gpunb --help'?"),
        (("zrek", "--k40"), "Did you mean 'gpunb connect zrek'?"),
        (("connect",), "Give a site from 'gpunb sites'"),
        (("connect", "zrek", "k40"), "Did you mean '--k40'?"),
        (("connect", "zrek", "--k41"), "Did you mean '--k40'?"),
        (("connect", "zrek", "--k40", "--k20"), "Choose one."),
        (("connect", "zrek", "--dry"), "--dry-run"),
        (("connect", "zrek", "--environment", "tf-1.11"), "Did you mean 'tf-1.11.0-py36'?"),
        (("connect", "zrek", "--mem", "20G"), "--mem cannot be expressed on Grid Engine"),
        (("connect", "zrek", "--mem", "20G"), "config file sets mem, add --mem ''"),
        (("connect", "zrek", "--launch", "srun"), "srun cannot launch a job"),
        (("connect", "grete", "-t", "30"), "write 30m or 30s"),
        (("connect", "grete", "--devices", "0"), "Use --gpus"),
        (("connect", "local", "--devices", "0,0"), "Name each device once"),
        (("connect", "local", "--port", "80"), "from 1024 to 65535"),
        (("connect", "cwru", "--k40"), "does not name its login host"),
        (("connect", "local", "--forward", "node:6006"), "as in 6006"),
        (("forward",), "Missing PORT"),
        (("forward", "local", "exp"), "must be a port, not 'exp'"),
        (("forward", "local", "70000"), "65535"),
        (("connect", "local", "--forward", "6006", "--detach"), "Give it to 'gpunb attach'"),
        (("connect", "local", "--idle-timeout", "30"), "write 30m or 30s"),
        (("connect", "local", "--route", "tunnel"), "auto, direct, node-ssh"),
        (("shell", "grete", "-G", "2"), "Add --new"),
        (("shell", "grete", "--new", "nvitop"), "A command goes after '--'"),
        (("list", "nowhere", "--ssh", "openssh"), "Leave --ssh out"),
        (("list", "--host", "login"), "--host needs a SITE"),
    ],
)
def test_bad_arguments_exit_2_with_the_next_step(offline, arguments, said):
    done = offline(*arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_with_json_even_a_usage_error_is_an_event(offline):
    event = json.loads(offline("connect", "zrek", "--nope", "--json").stdout)

    assert (event["event"], bool(event["advice"])) == ("error", True)
    assert "--nope" in event["message"]


def test_a_traceback_appears_only_with_v(offline):
    quiet, verbose = offline("list", "nowhere"), offline("list", "nowhere", "-v")

    assert quiet.returncode == verbose.returncode == 1
    assert "this test has no network" in quiet.stderr
    assert "Traceback" not in quiet.stderr
    assert "Traceback" in verbose.stderr


def test_help_works_with_a_broken_config_file(offline, config):
    config.write_text("[")

    assert "--scheduler-arg" in offline("connect", "zrek", "--help").stdout
