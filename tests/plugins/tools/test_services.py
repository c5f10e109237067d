"""A service is up by the time the next call needs it."""

import socket
import sys

import pytest

from oceancode.testing import call


@pytest.fixture
def port(project):
    project.write("hello.txt", "hello")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def serve(port):
    command = f"sleep 0.3; {sys.executable} -m http.server --bind 127.0.0.1 {port}"
    return call("bash", command=command, service=True)


async def test_the_start_waits_for_the_port(use, port, monkeypatch):
    monkeypatch.setattr("oceancode_tools.services.START_SECONDS", 60)
    connect = call("bash", command=f": </dev/tcp/127.0.0.1/{port} && echo up")
    started, connected = await use(serve(port), connect, yes=True)
    assert f"It listens on port {port}." in started.text
    assert connected.text == "up\n"


async def test_a_fetch_waits_for_a_service_that_is_slow_to_start(use, port, monkeypatch):
    monkeypatch.setattr("oceancode_tools.services.START_SECONDS", 0)
    _, page = await use(
        serve(port), call("fetch", url=f"http://127.0.0.1:{port}/hello.txt"), yes=True
    )
    assert page.text == "hello"


async def test_a_service_that_fails_at_once_says_so_and_is_not_waited_for(use, port, monkeypatch):
    monkeypatch.setattr("oceancode_tools.services.START_SECONDS", 600)
    monkeypatch.setattr("oceancode_tools.services.SLOW_START_SECONDS", 600)
    started, page = await use(
        call("bash", command="echo no config; exit 2", service=True),
        call("fetch", url=f"http://127.0.0.1:{port}/"),
        yes=True,
    )
    assert started.text == "no config\n[Exit code 2. It ended at once, so there is no job.]"
    assert (started.is_error, "cannot reach" in page.text) == (True, True)
