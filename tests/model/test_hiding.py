"""A credential that a request carries is neither shown nor stored, whoever repeats it."""

import json

import pytest

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer, Verbatim

SECRET = "gate-0123456789abcdef"
HEADERS = ["X-Gateway-Key: {}", "Proxy-Authorization: Bearer {}", "X-Team: a\r\nx-password: {}"]


def _stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("headers", HEADERS)
def test_a_header_that_the_server_repeats_is_hidden(project, home, headers):
    refusal = Verbatim.error(401, {"message": f"{SECRET} has expired"})
    with ScriptedServer([refusal]) as server:
        env = server.env("anthropic") | {"ANTHROPIC_CUSTOM_HEADERS": headers.format(SECRET)}
        done = project.cli("-p", "Hi", "--output", "json", env=env)

    assert "[key hidden] has expired" in json.loads(done.stdout)["detail"]
    assert SECRET not in done.stdout + done.stderr
    assert b"has expired" in _stored(home)
    assert SECRET.encode() not in _stored(home)


def test_a_command_that_prints_the_headers_shows_all_but_their_credentials(project):
    headers = f"X-Gateway-Key: {SECRET}\nX-Team: platform-tools\nX-Cache-Key: shared-prefix"
    script = [call("bash", command="printenv ANTHROPIC_CUSTOM_HEADERS"), "Done."]
    with ScriptedServer(script) as server:
        env = server.env("anthropic") | {"ANTHROPIC_CUSTOM_HEADERS": headers}
        project.cli("-p", "Hi", "--yes", env=env)

    printed = server.requests[-1].last
    assert SECRET not in printed
    assert "X-Team: platform-tools\nX-Cache-Key: shared-prefix" in printed
