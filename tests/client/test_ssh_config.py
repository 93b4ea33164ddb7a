"""Reads what `ssh -G` prints, also as the programs on Windows and old releases print it."""

import subprocess
import sys
from pathlib import Path

import pytest

from jupyterlab_gpu.client.ssh import destination
from jupyterlab_gpu.client.ssh.connection import Refused


@pytest.fixture
def ssh(tmp_path, monkeypatch):
    """Puts on PATH an ssh that prints this."""

    def install(text, status=0):
        (tmp_path / "printed").write_bytes(text.encode())
        script = f"#!/bin/sh\n/bin/cat {tmp_path}/printed >&{2 if status else 1}\nexit {status}\n"
        (tmp_path / "ssh").write_text(script)
        (tmp_path / "ssh").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return install


@pytest.mark.parametrize(
    ("printed", "paths"),
    [
        (
            "/c/Users/Zoë Müller/.ssh/known_hosts /c/Users/Zoë Müller/.ssh/known_hosts2",
            ["C:/Users/Zoë Müller/.ssh/known_hosts", "C:/Users/Zoë Müller/.ssh/known_hosts2"],
        ),
        ("/cygdrive/d/keys/hosts /C:/hosts", ["D:/keys/hosts", "C:/hosts"]),
        (
            r"C:\Users\李 明/.ssh/known_hosts \\server\share\hosts",
            [r"C:\Users\李 明/.ssh/known_hosts", r"\\server\share\hosts"],
        ),
        (
            r"__PROGRAMDATA__\ssh/ssh_known_hosts __PROGRAMDATA__\ssh/ssh_known_hosts2",
            [r"E:\Data\ssh/ssh_known_hosts", r"E:\Data\ssh/ssh_known_hosts2"],
        ),
        ("${PROGRAMDATA}/a ${PROGRAMDATA}/b", [r"E:\Data/a", r"E:\Data/b"]),
    ],
)
def test_on_windows_files_are_found_whichever_ssh_names_them(ssh, monkeypatch, printed, paths):
    ssh(f"hostname a\r\nport 22\r\nuserknownhostsfile {printed}\r\nidentityfile {printed}\r\n")
    monkeypatch.setenv("PROGRAMDATA", r"E:\Data")
    monkeypatch.setattr(subprocess, "_text_encoding", lambda: "cp1252", raising=False)
    found = destination.resolve("a")
    monkeypatch.setattr(sys, "platform", "win32")

    assert found.paths("userknownhostsfile") == found.paths("identityfile") == [*map(Path, paths)]


def test_elsewhere_a_folder_of_one_letter_is_no_drive(ssh):
    ssh("hostname a\nport 22\nuserknownhostsfile /u/me/known_hosts\n")

    assert destination.resolve("a").paths("userknownhostsfile") == [Path("/u/me/known_hosts")]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("me@host", ["--", "me@host"]),
        ("ssh://host", ["--", "host"]),
        ("ssh://me%40lab@host:2222/", ["-p", "2222", "--", "me@lab@host"]),
        ("ssh://[2001:db8::1]:2222", ["-p", "2222", "--", "2001:db8::1"]),
    ],
)
def test_an_address_is_given_in_the_form_that_every_ssh_reads(name, arguments):
    assert destination.ssh_arguments(name, None) == arguments


def test_an_ssh_that_cannot_print_its_config_is_named_as_too_old(ssh):
    ssh("unknown option -- G\nusage: ssh [-1246AaCfgKkMNnqsTtVvXxYy]\n", status=255)

    with pytest.raises(Refused, match=r"needs OpenSSH 6\.8 or newer"):
        destination.resolve("a")
