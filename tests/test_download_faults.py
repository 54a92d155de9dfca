"""What goes wrong in a download, against a server and a proxy on the loopback interface."""

import base64
import errno
import hashlib
import os
import select
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import close_session, constants, file_download

from lmstudio import hub
from lmstudio.errors import InputError
from lmstudio.text import library
from tests.models.pretrained import mock_hub

CONTENT = b"the tide turns\n" * 5000
LARGE_FILES = ("tides.txt", hub.WEIGHTS)


class Cutting(mock_hub.Handler):
    def answer(self, status, headers, data=b""):
        if not (self.server.cuts and self.command == "GET" and self.path.endswith(LARGE_FILES)):
            return super().answer(status, headers, data)
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:1000])


class Proxy(BaseHTTPRequestHandler):
    """Wants a password, and leads only to the test's own server."""

    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(b'ann:tide').decode()}":
            return self.send_error(407)
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(self.server.target) as far, suppress(OSError):
            other = {far: self.connection, self.connection: far}
            while ready := select.select(other, [], [], 5)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)

    def do_GET(self):
        self.send_error(407)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program, to make a certificate")
    folder = tmp_path_factory.mktemp("certificate")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@pytest.fixture
def server(tmp_path, monkeypatch):
    files = tmp_path / "served"
    files.mkdir()
    for name in LARGE_FILES:
        (files / name).write_bytes(CONTENT)
    (files / "config.json").write_text("{}")
    (files / "tokenizer.json").write_text("{ }")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(library, "download_folder", lambda: tmp_path / "caches" / "texts")
    with mock_hub.serving(tmp_path / "caches", monkeypatch) as server:
        server.models["tiny/tides"] = files
        server.RequestHandlerClass, server.cuts = Cutting, False
        close_session()
        yield server
    close_session()


@pytest.fixture
def secure(server, certificate, monkeypatch):
    """The server speaks https, with a certificate that nobody trusts."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    accept = server.get_request

    def get_request():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request, server.url = get_request, server.url.replace("http:", "https:")
    for name in ("ENDPOINT", "HUGGINGFACE_CO_URL_TEMPLATE"):
        monkeypatch.setattr(constants, name, getattr(constants, name).replace("http:", "https:"))


@pytest.fixture
def proxy(server, monkeypatch):
    made = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    made.target = server.server_address
    threading.Thread(target=made.serve_forever, args=(0.02,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "")
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{made.server_port}")
    yield f"127.0.0.1:{made.server_port}"
    made.shutdown()
    made.server_close()


@pytest.fixture(params=["text", "model"])
def fetch(request, server):
    """Downloads, and gives the content of the large file."""
    entry = library.Entry("tides", "Tides", "", "MIT", "", 0, size=len(CONTENT))
    entry = replace(entry, sha256=hashlib.sha256(CONTENT).hexdigest())

    def text():
        url = f"{server.url}/tiny/tides/resolve/main/tides.txt"
        return library.download(replace(entry, url=url)).read_bytes()

    def model():
        return (hub.download("tiny/tides") / hub.WEIGHTS).read_bytes()

    return text if request.param == "text" else model


def refusal(fetch, server):
    with pytest.raises(InputError, match=r"^Cannot download") as raised:
        fetch()
    files = [path for path in server.caches.rglob("*") if path.is_file()]
    assert not [path for path in files if path.read_bytes().startswith(CONTENT[:100])]
    return str(raised.value)


def test_a_bad_certificate(fetch, server, secure, certificate, monkeypatch):
    assert "certificate is not trusted" in refusal(fetch, server)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert fetch() == CONTENT


def test_a_proxy_that_wants_a_password(fetch, server, secure, proxy, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert "proxy wants a name and password" in refusal(fetch, server)
    monkeypatch.setenv("https_proxy", f"http://ann:tide@{proxy}")
    assert fetch() == CONTENT


def test_a_proxy_that_refuses_plain_http(fetch, server, proxy):
    assert "proxy wants a name and password" in refusal(fetch, server)


def test_a_proxy_that_forbids_the_server(fetch, server, secure, proxy, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("https_proxy", f"http://ann:tide@{proxy}")
    with monkeypatch.context() as patch:
        patch.setattr(Proxy, "do_CONNECT", lambda self: self.send_error(403))
        assert "proxy refused to connect" in refusal(fetch, server)
    assert fetch() == CONTENT


def test_a_cut_transfer(fetch, server, monkeypatch):
    # The library tries five more times, a second apart.
    monkeypatch.setattr(file_download.time, "sleep", lambda _: None)
    server.cuts = True
    assert "cut off before its end" in refusal(fetch, server)
    server.cuts = False
    assert fetch() == CONTENT


def test_a_full_disk(fetch, server, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def filling(path, mode="r", *more, **named):
        file = really_open(path, mode, *more, **named)
        if path.suffix == ".incomplete":
            file.write = full
        return file

    really_open = Path.open
    with monkeypatch.context() as patch:
        # A text is refused as it is flushed, and a model's file as it is written.
        patch.setattr(os, "fsync", full)
        patch.setattr(Path, "open", filling)
        assert "the disk is full" in refusal(fetch, server)
    assert fetch() == CONTENT


def test_no_network(fetch, server):
    server.go_down()
    assert "cannot be reached" in refusal(fetch, server)
