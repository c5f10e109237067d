"""Every test here runs with default settings, under each mechanism that this machine has."""

import http.server
import shlex
import sys
import threading

import pytest

from oceancode.testing import call
from oceancode.workspace.sandbox.support import support


@pytest.fixture(params=["bubblewrap", "landlock"], autouse=True)
def mechanism(request, home, monkeypatch):
    monkeypatch.setenv("OCEANCODE_SANDBOX", request.param)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    if support().mechanism != request.param or support().lack:
        pytest.skip(f"{request.param} does not work on this system")
    return request.param


@pytest.fixture
def project(project):
    project.write("a.txt", "one\n")
    project.commit()
    return project


@pytest.fixture
def shell(project):
    """Runs commands headless, in one response, and returns the run and their results."""

    async def run(*commands, **flags):
        calls = [call("bash", command=each) if isinstance(each, str) else each for each in commands]
        run = await project.run("go", [calls, "ok"], **flags)
        return run, run.requests[-1].results

    return run


@pytest.fixture
def python():
    return lambda code: f"{shlex.quote(sys.executable)} -I -S -c {shlex.quote(code)}"


@pytest.fixture
def serve():
    """Starts a web server of the user's own, which lists the requests that reach it."""
    servers = []

    class Page(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0))) or b"the page"
            self.server.seen.append((self.path, self.headers))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    def start(host="127.0.0.1"):
        server = http.server.ThreadingHTTPServer((host, 0), Page)
        server.seen, server.site = [], f"{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def in_turn():
    """Makes a script in which a function stands for the line that it returns."""

    def script(*lines):
        left = iter(lines)
        return lambda seen: line(seen) if callable(line := next(left)) else line

    return script
