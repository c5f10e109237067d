"""How connections are kept, and what becomes of a server that hangs up or says too little."""

import asyncio
import time

import pytest

from oceancode import ProviderError, http_request
from oceancode.model import connections
from oceancode.model.http import close_connections

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"


class Server:
    """Answers each request with the next script: bytes to send, and None to hang up."""

    def __init__(self):
        self.scripts, self.connections, self.heads = [], [], []

    async def serve(self, reader, writer):
        self.connections.append(writer)
        try:
            while True:
                self.heads.append(await reader.readuntil(b"\r\n\r\n"))
                for part in self.scripts.pop(0):
                    if part is None:
                        return
                    writer.write(part)
                    await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async def get(self, *script, **options):
        self.scripts.append(script)
        return await http_request("GET", self.url, **options)


@pytest.fixture
async def server():
    made = Server()
    async with await asyncio.start_server(made.serve, "127.0.0.1", 0) as listening:
        made.url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/"
        yield made
        await close_connections()


async def test_one_connection_serves_request_after_request(server):
    assert [(await server.get(OK)).text for _ in range(3)] == ["ok"] * 3
    assert len(server.connections) == 1


async def test_requests_at_once_each_get_their_own_answer(server):
    server.scripts += [[OK]] * 5
    answers = await asyncio.gather(*(http_request("GET", server.url) for _ in range(5)))
    assert ([each.text for each in answers], len(server.connections)) == (["ok"] * 5, 5)


@pytest.mark.parametrize("farewell", [b"", b"HTTP/1.1 408 Timeout\r\ncontent-length: 0\r\n\r\n"])
async def test_a_connection_that_the_server_gave_up_is_not_used_again(server, farewell):
    await server.get(OK)
    server.connections[0].write(farewell) if farewell else server.connections[0].close()
    await asyncio.sleep(0.05)
    assert ((await server.get(OK)).status, len(server.connections)) == (200, 2)


async def test_a_hang_up_counts_before_the_event_loop_has_seen_it(server):
    await server.get(OK)
    server.connections[0].write_eof()
    time.sleep(0.05)  # The event loop must not get a turn.
    assert ((await server.get(OK)).status, len(server.connections)) == (200, 2)


async def test_a_session_that_closes_leaves_the_requests_of_others_alone(server, project):
    asking = asyncio.create_task(server.get(OK[:-1]))
    await project.run("Go", ["Done."])
    server.connections[0].write(b"k")
    assert (await asking).text == "ok"


async def test_a_connection_that_was_long_unused_is_not_used_again(server, monkeypatch):
    await server.get(OK)
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0)
    await server.get(OK)
    assert len(server.connections) == 2


async def test_the_rest_of_an_abandoned_answer_never_reaches_the_next_request(server):
    with pytest.raises(ProviderError, match="went silent"):
        await server.get(OK[:-1], timeout=0.05)
    server.connections[0].write(b"k")
    assert ((await server.get(OK)).text, len(server.connections)) == ("ok", 2)


@pytest.mark.parametrize(
    "script",
    [
        [b"HTTP/1.1 200 OK\r\n\r\n", b"ok", None],
        [b"HTTP/1.0 200 OK\ncontent-length: 2\n\nok", None],
        [b"HTTP/1.1 103 Early Hints\r\n\r\n", OK],
        [b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n"],
    ],
)
async def test_every_way_to_frame_an_answer_is_read(server, script):
    assert (await server.get(*script)).text == "ok"
    assert (await server.get(OK)).text == "ok"


async def test_a_large_answer_arrives_whole_and_its_connection_goes_on(server):
    size = 5 * 2**20
    head = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % size
    assert len((await server.get(head, bytes(size))).body) == size
    assert ((await server.get(OK)).text, len(server.connections)) == ("ok", 1)


@pytest.mark.parametrize(
    "script",
    [
        [None],
        [OK[:-1], None],
        [b"SSH-2.0-OpenSSH\r\n\r\n"],
        [b"HTTP/1.1 101 Switching\r\n\r\n"],
        [b"HTTP/1.1 200 OK\r\n" + b"a: b\r\n" * 50_000],
    ],
)
async def test_an_answer_that_breaks_off_or_is_not_http_may_be_tried_again(server, script):
    with pytest.raises(ProviderError, match="was dropped") as raised:
        await server.get(*script)
    assert (raised.value.kind, raised.value.unanswered) == ("transient", True)


async def test_a_line_break_in_a_header_starts_no_other_header(server):
    with pytest.raises(ProviderError, match="characters that HTTP forbids"):
        await server.get(OK, headers={"x-key": "a\r\nx-admin: 1"})
    assert not server.heads


@pytest.mark.parametrize("url", ["http://127.0.0.1:99999", "ftp://127.0.0.1", "http://", "a"])
async def test_an_address_that_cannot_be_is_explained(url):
    with pytest.raises(ProviderError, match="address"):
        await http_request("GET", url)
