"""HTTPS trusts what the system trusts, or the certificates that the environment names."""

import ssl
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from oceancode import ProviderError, http_request
from oceancode.model.http import close_connections


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(b"hello")


def openssl(*arguments):
    done = subprocess.run(["openssl", *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


@pytest.fixture
def certificate(tmp_path):
    """This certificate is for 127.0.0.1 alone, and is its own authority."""
    (folder := tmp_path / "certificates").mkdir()
    file = folder / "server.pem"
    openssl(
        *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=Test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", tmp_path / "key", "-out", file),
    )
    (folder / f"{openssl('x509', '-hash', '-noout', '-in', file)}.0").symlink_to(file)
    return file


@pytest.fixture
async def url(certificate, tmp_path, monkeypatch):
    for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    async with serving(certificate, tmp_path / "key") as url:
        yield url


@asynccontextmanager
async def serving(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Hello) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()
    await close_connections()


async def test_an_unknown_authority_is_refused_with_the_remedy(url):
    with pytest.raises(ProviderError, match=r"system's store.*SSL_CERT_FILE"):
        await http_request("GET", url)


@pytest.mark.skipif(sys.platform != "linux", reason="a test must not change the keychain")
async def test_an_authority_in_the_systems_store_is_trusted(url, certificate, monkeypatch):
    """The store is moved to a file of the test's own, so that the real one stays as it is."""
    nowhere = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(certificate)])
    assert (await http_request("GET", url)).text == "hello"
    with pytest.raises(ProviderError, match="mismatch"):
        await http_request("GET", url.replace("127.0.0.1", "localhost"))


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
async def test_the_environment_can_name_an_authority(url, certificate, monkeypatch, variable):
    named = certificate if variable == "SSL_CERT_FILE" else certificate.parent
    monkeypatch.setenv(variable, str(named))
    assert (await http_request("GET", url)).text == "hello"


async def test_a_missing_file_of_certificates_is_named(url, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
    with pytest.raises(ProviderError, match=r"cannot load certificates.*SSL_CERT_FILE"):
        await http_request("GET", url)


@pytest.mark.parametrize("holder", ["CURL_CA_BUNDLE", "SSL_CERT_FILE"])
async def test_curls_variable_only_adds_to_what_is_trusted(url, certificate, monkeypatch, holder):
    monkeypatch.setenv("CURL_CA_BUNDLE", "/missing")
    monkeypatch.setenv(holder, str(certificate))
    assert (await http_request("GET", url)).text == "hello"


async def test_an_authority_that_is_no_root_and_omits_its_key_usage_is_trusted(
    tmp_path, monkeypatch
):
    signer = ()
    for name in ("root", "company", "server"):
        key, file = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        openssl(
            *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}", *signer),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", file),
        )
        signer = ("-CA", file, "-CAkey", key)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "company.pem"))
    async with serving(file, key) as url:
        assert (await http_request("GET", url)).text == "hello"
