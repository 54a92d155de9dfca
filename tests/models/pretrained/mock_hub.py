"""As much of Hugging Face as a download needs, on this computer's loopback interface."""

import hashlib
import json
import shutil
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

from lmstudio import hub

COMMIT = "c0ffee" + "0" * 34
GATED = "tiny/gated"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        parts = self.path.partition("?")[0].strip("/").split("/")
        is_api = parts[0] == "api"
        name, rest = "/".join(parts[2:4] if is_api else parts[:2]), parts[4 if is_api else 2 :]
        folder = self.server.models.get(name)
        if folder is None:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        if rest and rest[1] not in ("main", COMMIT):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if is_api:
            files = [{"rfilename": file.name} for file in folder.iterdir()]
            size = {"parameters": {}, "total": self.server.parameters}
            info = {"id": name, "sha": COMMIT, "siblings": files, "safetensors": size}
            return self.answer(200, {}, json.dumps(info).encode())
        if name == GATED:
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        data = (folder / rest[2]).read_bytes()
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(data).hexdigest()}
        if rest[2] == hub.WEIGHTS:
            # As the real hub does, it offers Xet, which would ignore Cancel.
            headers |= {"X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": f"{self.server.url}/xet/x"}
        return self.answer(200, headers, data)

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, headers, data=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(data)

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self, caches):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.caches, self.models, self.requests, self.parameters = caches, {}, [], 1000

    @property
    def sent_weights(self):
        return any(path.endswith(hub.WEIGHTS) for path in self.requests)

    def forget_downloads(self):
        """As on another computer."""
        shutil.rmtree(self.caches)
        self.requests.clear()

    def go_down(self):
        self.shutdown()
        self.server_close()


@contextmanager
def serving(caches, monkeypatch):
    server = MockHub(caches)
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(caches / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hub, "unpacked_folder", lambda: caches / "unpacked")
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.go_down()
