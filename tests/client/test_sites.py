"""From presets, the config file and flags to a request and a login."""

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.schedulers.resources import Gpus, gres_names_gpu
from jupyterlab_gpu.client.sites import settings
from jupyterlab_gpu.client.sites.site import find_site, known_sites

pytestmark = pytest.mark.usefixtures("config")


def site(name, /, **flags):
    checked = {key: settings.ALL[key].check(value) for key, value in flags.items()}
    return find_site(name, checked, known_sites())


def login(name, aliases=(), **flags):
    return site(name, **flags).login(lambda alias: alias in aliases, lambda _: "typed")


def test_a_flag_beats_the_profile_that_beats_the_site_that_beats_the_preset(config):
    config.write_text("""
        [sites.grete]
        time = "1h"
        cpus = 2
        mem = "1G"
        [sites.grete.profiles.mine]
        cpus = 4
        mem = "2G"
    """)

    resources = site("grete", profile="mine", mem="3G").request().resources

    assert resources.partition == "grete:shared"
    assert (resources.time, resources.cpus, resources.mem) == (3600, 4, 3072)


def test_an_option_replaces_a_setting_whole_and_an_empty_one_clears_it():
    assert site("grete", modules=["a"]).request().environment.modules == ("a",)
    assert site("grete", modules=[""]).request().environment.modules == ()
    assert site("grete", partition="").request().resources.partition is None


def test_gpus_gres_and_devices_replace_each_other_but_other_gres_stays():
    assert site("zrek", gpus="k20").request().resources.gres is None
    assert site("grete", gres="gpu:V100:1").request().resources.gpus is None
    assert site("grete", gres="tmp:10G").request().resources.gpus == Gpus("A100", 1)


def test_a_named_environment_replaces_the_one_beneath_it():
    environment = site("sharc", environment="torch-image").request().environment

    assert environment.modules == ()
    assert environment.container.endswith("torch/gpu.img")


def test_every_presets_profiles_and_environments_make_a_request():
    for name, known in known_sites().items():
        for profile in known.profiles:
            resources = site(name, profile=profile).request().resources
            assert resources.gpus or (resources.gres and gres_names_gpu(resources.gres))
        for environment in known.environments:
            chosen = site(name, environment=environment).request().environment
            assert chosen.modules or chosen.container


def test_a_partition_that_bills_the_whole_node_is_warned_of():
    assert site("grete").request().warnings == ()
    assert "billed for every GPU" in site("grete", partition="grete").request().warnings[0]


def test_equal_requests_have_one_fingerprint_however_they_are_spelt():
    def fingerprint(**flags):
        return site("grete", **flags).request().fingerprint()

    assert fingerprint(time="2h") == fingerprint(profile="a100", time="120m", port=9000)
    assert fingerprint(time="2h") != fingerprint(time="2h", name="other")


def test_the_host_is_the_users_own_then_an_ssh_alias_then_the_presets(config):
    assert login("zrek").host == "zrek.itservices.manchester.ac.uk"
    assert login("zrek", aliases=["zrek"]).host == "zrek"
    assert login("zrek", aliases=["zrek"], host="other").host == "other"
    assert login("cwru").command_line("stop") == "gpunb stop cwru --host typed"
    assert login("me@somewhere").host == "me@somewhere"
    assert login("me@zrek").user == "me"
    assert login("local").host is None
    config.write_text('[sites.zrek]\nhost = "mine"\n')
    assert login("zrek", aliases=["zrek"]).host == "mine"


@pytest.mark.parametrize("name", ["-oProxyCommand=x", "a b", "$(x)", "host:22", ""])
def test_what_is_no_ssh_destination_is_refused(name):
    with pytest.raises(Failure, match="cannot be a site"):
        site(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_config_file_opens_as_any_editor_saves_it(config, encoding, newline):
    mark = "\ufeff" * (encoding == "utf-16-be")  # the others write their own
    config.write_text(f'{mark}[sites.lab]\ndir = "café"\n', encoding, newline=newline)

    assert site("lab").request().dir == "café"


@pytest.mark.parametrize(
    ("text", "what", "advice"),
    [
        (b"[sites.lab", "not valid TOML", "Correct that line"),
        (b'[sites.lab]\nmodule = "a"', "sites.lab.module is not a setting", "'modules'?"),
        (b"[sites.lab]\ntime = 30", "sites.lab.time cannot be 30", "30m or 30s"),
        (b"[sites.lab]\nhost = true", "cannot be True", "in quotes"),
        (b'[sites.lab]\nno_browser = "yes"', "cannot be 'yes'", "true or false"),
        (b'host = "a"', "host is not known", "[sites.NAME]"),
        (b'[sites]\nhost = "a"', "must hold only named tables", "[sites.NAME]"),
        (b"[sites.login.example.org]\ncpus = 1", "is not a setting", "needs quotes"),
        (b'[sites.lab.profiles."a b"]', "not a usable name", "becomes a flag"),
        (b"\xef\xbb\xbf\n\n\xe9", "not UTF-8 at line 3", "Save it as UTF-8"),
        (b'\n[sites.lab]\ndir = "caf\xe9"', "not UTF-8 at line 3", "Save it as UTF-8"),
    ],
)
def test_a_mistake_in_the_config_file_is_located_and_has_a_fix(config, text, what, advice):
    config.write_bytes(text)

    with pytest.raises(Failure, match=what) as caught:
        known_sites()

    assert str(config) in caught.value.what
    assert advice in caught.value.advice
    assert caught.value.status == 2
    assert config.read_bytes() == text


def test_a_launcher_names_its_scheduler_unless_two_have_one_of_that_name():
    assert site("lab", launch="qrsh").request().scheduler == "gridengine"
    assert site("lab", launch="qsub").request().scheduler is None  # so it is detected
    assert site("local", launch="qsub").request().scheduler is None
    assert site("zrek", launch="qsub").request().scheduler == "gridengine"
