"""A registry on loopback, with a package `answer` for pip, npm, cargo and go."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

GO_MODULE = "example.test/Answer"


def _zip(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def _tar(folder, files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(data.getvalue(), mtime=0)


def _python(url, versions):
    wheels = {
        f"/files/answer-{version}-py3-none-any.whl": _zip(
            {
                "answer.py": "VALUE = 42\n",
                f"answer-{version}.dist-info/METADATA": (
                    f"Metadata-Version: 2.1\nName: answer\nVersion: {version}\n"
                ),
                f"answer-{version}.dist-info/WHEEL": (
                    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
                ),
                f"answer-{version}.dist-info/RECORD": "",
            }
        )
        for version in versions
    }
    page = "".join(f'<a href="{url}{path}">{path[7:]}</a>' for path in wheels)
    return {"/simple/answer/": page, **wheels}


def _node(url, versions):
    files, listed = {}, {}
    for version in versions:
        about = {"name": "answer", "version": version, "bin": {"answer": "cli.js"}}
        content = {
            "package.json": json.dumps(about),
            "index.js": "module.exports = 42",
            "cli.js": "#!/usr/bin/env node\nconsole.log(42)",
        }
        files[path := f"/npm/answer/-/answer-{version}.tgz"] = _tar("package", content)
        digest = base64.b64encode(hashlib.sha512(files[path]).digest()).decode()
        listed[version] = about | {"dist": {"tarball": url + path, "integrity": f"sha512-{digest}"}}
    index = {"name": "answer", "dist-tags": {"latest": versions[-1]}, "versions": listed}
    return {"/npm/answer": json.dumps(index), **files}


def _rust(url, versions):
    files, index = {"/cargo/config.json": json.dumps({"dl": f"{url}/crates"})}, ""
    for version in versions:
        content = {
            "Cargo.toml": f'[package]\nname = "answer"\nversion = "{version}"\n',
            "src/lib.rs": "pub const VALUE: u8 = 42;",
        }
        crate = files[f"/crates/answer/{version}/download"] = _tar(f"answer-{version}", content)
        about = {"name": "answer", "vers": version, "deps": [], "features": {}}
        index += json.dumps(about | {"cksum": hashlib.sha256(crate).hexdigest()}) + "\n"
    return {"/cargo/an/sw/answer": index, **files}


def _go(url, versions):
    folder, manifest = "/go/example.test/!answer/@v", f"module {GO_MODULE}\n"
    files = {f"{folder}/list": "".join(f"v{version}\n" for version in versions)}
    for version in versions:
        content = {"go.mod": manifest, "answer.go": "package answer\nconst Value = 42\n"}
        inside = {f"{GO_MODULE}@v{version}/{name}": text for name, text in content.items()}
        files[f"{folder}/v{version}.info"] = json.dumps({"Version": f"v{version}"})
        files[f"{folder}/v{version}.mod"] = manifest
        files[f"{folder}/v{version}.zip"] = _zip(inside)
    return files


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.asked.append(path)
        body = self.server.files.get(path, b"")
        body = body.encode() if isinstance(body, str) else body
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html" if path.endswith("/") else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked, self.files = [], {}

    def publish(self, *versions):
        for kind in (_python, _node, _rust, _go):
            self.files |= kind(self.url, versions)

    @contextmanager
    def serving(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()
