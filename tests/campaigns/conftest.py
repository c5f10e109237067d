import asyncio
import socket

import pytest

from oceancode.cli.root import run

pytest.register_assert_rewrite("tests.campaigns.ordeal", "tests.campaigns.campaign")


@pytest.fixture
def reachable(monkeypatch):
    """The addresses to which this process may connect. Damaged input must reach no other."""
    allowed, connect, look_up = set(), socket.socket.connect, socket.getaddrinfo

    def guarded(self, address):
        assert address in allowed, f"a connection to {address}"
        connect(self, address)

    def guarded_look_up(host, *rest, **more):
        assert host == "127.0.0.1", f"a look-up of {host}"
        return look_up(host, *rest, **more)

    monkeypatch.setattr(socket.socket, "connect", guarded)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    return allowed


@pytest.fixture
async def assert_no_stray_fault():
    """Finds the exceptions of tasks and callbacks, which the loop would print as tracebacks."""
    strays = []
    asyncio.get_running_loop().set_exception_handler(lambda _, fault: strays.append(fault))

    def check():
        found, strays[:] = strays[:], []
        if found:
            raise found[0].get("exception") or AssertionError(found[0]["message"])

    return check


@pytest.fixture
def command(project, monkeypatch, capsys, reachable):
    """Runs `oceancode` in this process. What would be a traceback is raised."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("OCEANCODE_DEBUG", "1")

    async def oceancode(*arguments):
        capsys.readouterr()
        code = await asyncio.to_thread(run, list(arguments))
        out, err = capsys.readouterr()
        assert code == 0 or (out + err).strip(), "it failed without a word"
        assert "\x1b" not in out + err, "an escape sequence reached the terminal"
        return code, out + err

    return oceancode
