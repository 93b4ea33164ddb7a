"""paramiko's reading of known_hosts."""

import paramiko
import pytest

from jupyterlab_gpu.client.ssh.destination import Destination
from jupyterlab_gpu.client.ssh.paramiko.host_keys import HostKeys
from jupyterlab_gpu.client.ssh.paramiko.refusals import Denied

KEY, OTHER = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()


def line(names, key=KEY):
    return f"{names} {key.get_name()} {key.get_base64()} a comment\n"


@pytest.fixture
def keys(tmp_path):
    file = tmp_path / "My Documents" / "known_hosts"
    file.parent.mkdir()

    def with_file(text, port=22, **options):
        file.write_text(text)
        given = {"hostname": "a.example.org", "port": port, "userknownhostsfile": file, **options}
        return HostKeys(Destination("a", {name: [str(value)] for name, value in given.items()}))

    with_file.file = file
    return with_file


@pytest.mark.parametrize(
    ("text", "port", "known"),
    [
        (line("b,A.example.org"), 22, True),
        (line("*.example.org"), 22, True),
        (line(paramiko.HostKeys.hash_host("a.example.org")), 22, True),
        (line("a.example.org", OTHER) + "rubbish\n\n|1|x y z\n" + line("a.example.org"), 22, True),
        (line("[a.example.org]:2222"), 2222, True),
        (line("a.example.org"), 2222, False),
        (line("*.example.org,!a.*"), 22, False),
        (line("#a.example.org") + line("@cert-authority *"), 22, False),
    ],
)
def test_a_host_is_known_by_name_pattern_or_hash(keys, text, port, known):
    assert keys(text, port).is_known(KEY) is known


@pytest.mark.parametrize("text", [line("a.example.org", OTHER), line("*") + line("@revoked *")])
def test_a_changed_or_revoked_key_is_refused(keys, text):
    with pytest.raises(Denied):
        keys(text, stricthostkeychecking="no").is_known(KEY)


def test_a_new_key_goes_on_a_line_of_its_own_and_only_if_the_config_or_the_user_allows(keys):
    with pytest.raises(Denied):
        keys("").accept_new(KEY, None)

    keys(line("b").strip(), stricthostkeychecking="accept-new").accept_new(KEY, None)

    assert keys(keys.file.read_text()).is_known(KEY)
