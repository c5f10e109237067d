"""Damaged requests to the sandbox's proxy, and damaged messages to and from its runner."""

import asyncio
import base64
import json
import re
import socket
from contextlib import suppress
from types import SimpleNamespace

import pytest

from oceancode import ToolError
from oceancode.testing import call
from oceancode.workspace.sandbox import proxy, relay
from oceancode.workspace.sandbox.passage import Passage
from oceancode.workspace.sandbox.runner import line
from oceancode.workspace.sandbox.support import support

from .campaign import LONG
from .damage import Cases, assert_plain_words, damaged_bytes, damaged_message

pytestmark = pytest.mark.timeout(3600 if LONG else 120)

PATIENCE = 60
LOGIN = f"Proxy-Authorization: Basic {base64.b64encode(b'c1:word').decode()}"
PAGE = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: keep-alive\r\n\r\npage"
FIRST_LINES = [
    "GET http://site.test/open?a=b HTTP/1.1",
    "GET http://site.test/closed HTTP/1.1",
    "POST http://me@site.test:8080/open HTTP/1.1",
    "GET http://[::1]:8080/open HTTP/1.1",
    "CONNECT site.test:443 HTTP/1.1",
    "CONNECT localhost:8080 HTTP/1.1",
]


@pytest.fixture
async def proxied(reachable, monkeypatch):
    """The proxy, with one server on loopback that stands in for every name and address."""
    state = SimpleNamespace(answer=PAGE, heard=[], permitted=[], dialled=[], faults=[])

    async def site(reader, writer):
        with suppress(OSError):
            writer.write(state.answer)
            writer.write_eof()
            state.heard.append(await reader.read())
        writer.close()

    async def permit(url, *, tunnel):
        if "/closed" in url:
            raise ToolError("A rule denies that.")
        state.permitted.append(url)

    async def dial(host, port):
        assert state.permitted, "it connects without asking"
        host.encode("idna")  # A real look-up begins with this, which refuses some names.
        state.dialled.append(host)
        return await relay.dial(socket.socket(), address)

    async def dial_local(host, port, passage, url, tunnel):
        if refusal := await passage.refusal(url, tunnel=tunnel):
            raise PermissionError(refusal)
        return await dial(host, port)

    async def serve(client):
        passage = Passage(SimpleNamespace(permit=permit), "", str)
        try:
            await proxy.serve(client, {"c1:word": passage}.get, dial_local)
        except OSError:
            raise
        except Exception as error:
            state.faults.append(error)

    async def send(data):
        for each in (state.heard, state.permitted, state.dialled, state.faults):
            each.clear()
        reader, writer = await asyncio.open_connection(*door)
        answer = b""
        with suppress(OSError):
            writer.write(data)
            writer.write_eof()
            answer = await asyncio.wait_for(reader.read(), PATIENCE)
        writer.close()
        if state.faults:
            raise state.faults[0]
        return answer

    monkeypatch.setattr(proxy, "_dial", dial)
    monkeypatch.setattr(proxy, "proxy_for", lambda _: None)
    doors, server = relay.Doors(), await asyncio.start_server(site, "127.0.0.1", 0)
    address = server.sockets[0].getsockname()
    door = "127.0.0.1", doors.open(socket.socket(), ("127.0.0.1", 0), serve)
    reachable.update([address, door])
    state.send = send
    yield state
    await asyncio.gather(*doors.close(), return_exceptions=True)
    server.close()


def head(first, *more):
    return "\r\n".join([first, *more, LOGIN, "", ""]).encode("latin-1")


async def test_the_proxy_passes_on_only_what_was_permitted(proxied):
    for case in Cases("proxy", 60, 20_000):
        with case as chance:
            parts = [chance.choice(FIRST_LINES).encode(), b"Accept: */*", LOGIN.encode()]
            at = chance.choice([0, 0, 0, 1, 2, None])
            proxied.answer = damaged_bytes(chance, PAGE) if at is None else PAGE
            if at is not None:
                parts[at] = damaged_bytes(chance, parts[at])
            answer = await proxied.send(b"\r\n".join([*parts, b"", b""]))
            if not proxied.dialled:
                assert re.match(rb"HTTP/1.1 [45]\d\d ", answer), answer[:100]
                assert_plain_words(answer.partition(b"\r\n\r\n")[2].decode())
            assert at is None or b"\x1b" not in answer
            for url in proxied.permitted:
                assert not re.search(r"[\x00-\x20\x7f]", url), "a card would show a control"
            if proxied.permitted and proxied.permitted[0].startswith("http://"):
                for heard in proxied.heard:
                    passed = heard.partition(b"\r\n\r\n")[0].replace(b"\r\n", b"")
                    assert not re.search(rb"[\r\n\0]", passed), "a server may see two requests"
    proxied.answer = PAGE
    assert (await proxied.send(head(FIRST_LINES[0]))).endswith(b"page")


@pytest.mark.parametrize(
    "sent",
    [
        head("GET\t/closed\tHTTP/1.0\n\nGET http://site.test/open HTTP/1.1"),
        head(FIRST_LINES[0], "A: b\nHost: other.test"),
        head("CONNECT site.test/open HTTP/1.1"),
    ],
    ids=["method", "header", "tunnel"],
)
async def test_a_head_that_a_server_could_read_in_another_way_is_refused(proxied, sent):
    assert (await proxied.send(sent)).startswith(b"HTTP/1.1 400 ") and not proxied.dialled


@pytest.mark.parametrize(("status", "passes"), [(101, True), (200, False)])
async def test_more_follows_an_upgrade_only_if_the_server_agrees(proxied, status, passes):
    proxied.answer = b"HTTP/1.1 %d Fine\r\n\r\nwords" % status
    answer = await proxied.send(head(FIRST_LINES[0], "Upgrade: websocket") + head("GET /closed"))
    async with asyncio.timeout(PATIENCE):
        while not proxied.heard:
            await asyncio.sleep(0.001)
    assert answer.endswith(b"words") and (b"/closed" in proxied.heard[0]) == passes


@pytest.fixture
def with_a_runner():
    if support().lack or support().mechanism == "seatbelt":
        pytest.skip("no runner works here")


async def test_a_socket_of_the_wrong_kind_ends_its_sandbox(project, monkeypatch, with_a_runner):
    def sending(end, message, descriptors=(), send=line.send):
        changed = {"family": socket.AF_UNIX} if "family" in message else {}
        send(end, message | changed, descriptors)

    monkeypatch.setattr(line, "send", sending)
    run = await project.run("Go", [call("bash", command="echo one"), "Done."])
    assert "the sandbox could not start" in run.requests[-1].last and not run.result["warnings"]


@pytest.mark.parametrize("direction", ["to", "from"])
async def test_a_damaged_message_costs_one_command_at_most(
    project, monkeypatch, assert_no_stray_fault, with_a_runner, direction
):
    send, receive, plan = line.send, line.receive, SimpleNamespace(chance=None, left=0)

    def frame(message):
        """Return None, unless this is the message to damage."""
        plan.left -= 1
        if plan.left != 0:
            return None
        body = damaged_message(plan.chance, message) if message else b"[]"
        if message.get("do") == "spawn":  # The command itself stays, so that it remains harmless.
            with suppress(ValueError, TypeError, RecursionError):
                body = json.dumps(json.loads(body) | {"args": message["args"]}).encode()
        return len(body).to_bytes(4) + body

    def sending(end, message, descriptors=()):
        if (data := frame(message)) is None:
            return send(end, message, descriptors)
        socket.send_fds(end, [data[:4]], descriptors)
        return end.sendall(data[4:])

    def receiving(end):
        message, descriptors = receive(end)
        if (data := frame(message)) is None:
            return message, descriptors
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                theirs.sendall(data[: plan.chance.choice([100_000] * 9 + [6])])
            return receive(ours)[0], descriptors

    monkeypatch.setattr(line, *(("send", sending) if direction == "to" else ("receive", receiving)))
    commands = [call("bash", command=f"echo {word}", timeout=20) for word in ("one", "two", "end")]

    def script(seen):
        done = sum(len(each.results) for each in seen.messages)
        plan.left *= done < 2
        return commands[done] if done < 3 else "Done."

    for case in Cases(f"{direction} the runner", 1, 100):
        with case as chance:
            plan.chance, plan.left = chance, chance.randint(1, 7)
            run = await project.run("Go", script)
            assert (run.result["reason"], run.result["warnings"]) == ("done", [])
            results = [each for message in run.requests[-1].messages for each in message.results]
            assert results[-1].text == "end\n" and not run.of("job_started"), results
            for result in results:
                assert_plain_words(result.text)
                assert "\x1b" not in result.text
            assert_no_stray_fault()
