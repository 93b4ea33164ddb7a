"""`gpunb sites add`, from a file and from an https server of the test's own."""

import datetime
import http.server
import ipaddress
import json
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from jupyterlab_gpu.client.launch.batch_request import batch_request
from jupyterlab_gpu.client.setup import download
from jupyterlab_gpu.client.sites import published
from jupyterlab_gpu.client.sites.site import known_sites
from tests.client.projects.running import refusal, run

CENTRE = """\
[sites.centre]
description = "Göttingen"
host = "login.invalid"
warning = "Idle sessions end after an hour."
idle_timeout = "1h"
ssh_host = false
time = "4h"
[sites.centre.profiles.big]
gpus = 8
"""


@pytest.fixture
def add(folder):
    def add(text, *words, encoding="utf-8"):
        (folder / "site.toml").write_text(text, encoding)
        run("sites", "add", "site.toml", *words)

    return add


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_shown_and_copied_and_lies_under_the_users_table(
    add, folder, parse, config, capsys, encoding
):
    config.write_text("[sites.centre]\ntime = '1h'")

    add(CENTRE, "--yes", encoding=encoding)
    (folder / "site.toml").unlink()

    assert '  | description = "Göttingen"' in capsys.readouterr().err
    given = parse("connect", "centre", "--big")
    request = given["site"].request()
    assert request.describe() == "gpus 8, time 1h, idle timeout 1h"
    assert (request.ssh_host, request.warnings) == (False, ("Idle sessions end after an hour.",))
    assert batch_request(given["site"], has_script=True).warnings == request.warnings
    assert given["login"].host == "login.invalid"


def test_adding_again_replaces_the_copy_even_a_broken_one(add, capsys):
    add(CENTRE, "--yes")
    published.path_of("centre").write_text("broken")
    add("[sites.centre]\ncpus = 2\n[sites.grete]\nhost = 'new.invalid'", "--yes")

    said = capsys.readouterr().err
    assert "replaces your earlier copy of centre" in said
    assert "takes the place of the preset grete" in said
    assert known_sites()["centre"].settings == {"cpus": 2}
    assert known_sites()["centre"].login(lambda _: False, None).host == "centre"
    run("sites", "--json")
    listed = {each["site"]: each["host"] for each in json.loads(capsys.readouterr().out)}
    assert listed["grete"] == "new.invalid"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{CENTRE}notify_command = 'x'", "cannot be set in this file"),
        (f"{CENTRE}editor = 'x'", "cannot be set in this file"),
        (f"{CENTRE}user = '`id`'", "in this file"),
        (f"{CENTRE}[sites.local]\npre = 'x'", "cannot be published"),
        (f"{CENTRE}[sites.'a/../../config']", "not a usable name"),
        ("host = 'a'", "under [sites.NAME]"),
        ("", "defines no site"),
        ("\n<!DOCTYPE html>", "is a web page"),
    ],
)
def test_a_file_with_a_mistake_adds_nothing(add, text, said):
    assert said in refusal(add, text, "--yes")
    assert published.read_copies() == {}


def test_the_list_describes_the_site_and_not_its_default_profile(add, capsys):
    add(CENTRE.replace("ssh_host", "profile = 'big'\nssh_host") + "description = 'Eight'", "--yes")

    run("sites")

    assert "centre  Göttingen\n" in capsys.readouterr().out


def test_nothing_is_added_unasked(add):
    assert "no terminal" in refusal(add, CENTRE)
    assert "cannot be read" in refusal(run, "sites", "add", "missing.toml", "--yes")
    assert published.read_copies() == {}


class Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path, body = self.path.partition("?")[0], CENTRE.encode()
        moves = {"/moved": "/site", "/loop": "/loop", "/plain": "http://127.0.0.1:1/site"}
        self.send_response(302 if path in moves else 404 if path == "/missing" else 200)
        if path in moves:
            self.send_header("Location", moves[path])
        if path == "/cut":
            self.send_header("Content-Length", len(body) + 1)
        self.end_headers()
        try:
            self.wfile.write(body)
            while path in ("/endless", "/moved"):
                self.wfile.write(b"#" * 4096)
            while path == "/slow" and not self.server.is_over.wait(0.05):
                self.wfile.write(b"#")
        except OSError:
            pass

    def log_message(self, *_):
        pass


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(pem))


@pytest.fixture
def https(folder, tmp_path, monkeypatch):
    write_certificate(tmp_path / "server.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.is_over = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.is_over.set()
        server.shutdown()


def test_an_https_address_may_redirect_and_its_token_is_not_kept(https, capsys):
    run("sites", "add", f"{https}/moved?token=secret", "--yes")

    assert known_sites()["centre"].settings["description"] == "Göttingen"
    assert f"A copy from {https}/moved," in published.path_of("centre").read_text()
    assert "secret" not in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/plain", 1, "which is not https"),
        ("/loop", 1, "infinite loop"),
        ("/missing", 1, "404"),
        ("/cut", 1, "before the end of the file"),
        ("/endless", 2, "over 64 KB"),
        ("/a b", 1, "could not be fetched"),
    ],
)
def test_a_download_that_goes_wrong_adds_nothing(https, path, status, said):
    assert said in refusal(run, "sites", "add", https + path, "--yes", status=status)
    assert published.read_copies() == {}


def test_a_server_that_never_finishes_is_given_up(https, monkeypatch):
    monkeypatch.setattr(download, "SECONDS", 0.5)

    assert "had not come after" in refusal(run, "sites", "add", f"{https}/slow", "-y", status=1)


def test_plain_http_and_an_unknown_certificate_are_refused(https, monkeypatch):
    plain = https.replace("https", "http")
    assert "not an https address" in refusal(run, "sites", "add", f"{plain}/site", "--yes")

    monkeypatch.delenv("SSL_CERT_FILE")
    said = refusal(run, "sites", "add", f"{https}/site", "--yes", status=1)
    assert "certificate verify failed" in said
