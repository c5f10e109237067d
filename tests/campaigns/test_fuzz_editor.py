"""Damaged requests and answers from an editor, over the Agent Client Protocol."""

import asyncio
import json
import os
import socket
from contextlib import suppress

import pytest

from oceancode import Launch
from oceancode.testing import ScriptedModel, call

from .campaign import LONG
from .damage import Cases, assert_plain_words, damaged_message

pytestmark = pytest.mark.timeout(3600 if LONG else 120)

PATIENCE = 60


def script(seen):
    is_asked = seen.last == "Make it" and not seen.results
    return call("bash", command="touch made.txt") if is_asked else "Done."


class Editor:
    def __init__(self, reader, writer):
        self._reader, self._writer = reader, writer
        self.answer = None
        """Returns the result for a request of the agent's, as bytes."""

    async def ask(self, method, params):
        self._send({"id": method, "method": method}, "params", params)
        async with asyncio.timeout(PATIENCE):
            while "method" in (message := json.loads(await self._reader.readline())):
                assert "could not be shown" not in str(message)
                if "id" in message:
                    self._send({"id": message["id"]}, "result", self.answer(message["params"]))
        assert message["id"] in (method, None)
        return message

    def _send(self, message, key, value):
        value = value if isinstance(value, bytes) else json.dumps(value).encode()
        start = json.dumps({"jsonrpc": "2.0", **message, key: 0}).encode().removesuffix(b"0}")
        self._writer.write(start + value.replace(b"\n", b" ") + b"}\n")


@pytest.fixture
async def editor(project, reachable, monkeypatch, caplog):
    from oceancode_acp.agent import serve

    project.write("a.txt", "a\n")
    monkeypatch.chdir(project.root)
    launch = Launch(
        plugins={"provider-scripted": ScriptedModel(script)},
        choices={"model": "scripted/model", "access": "ask"},
    )
    ours, theirs = socket.socketpair()
    ends = os.dup(theirs.fileno()), theirs.detach()
    serving = asyncio.create_task(serve(launch, *ends, asyncio.Event()))
    reader, writer = await asyncio.open_unix_connection(sock=ours, limit=2**26)
    yield Editor(reader, writer)
    with suppress(OSError):
        writer.write_eof()
    await asyncio.wait_for(serving, PATIENCE)
    writer.close()
    assert not [each for each in caplog.get_records("call") if each.exc_info], "a traceback"


async def new_session(editor, project):
    opened = await editor.ask("session/new", {"cwd": str(project.root), "mcpServers": []})
    return opened["result"]["sessionId"]


def editors_requests(folder, session):
    own = {"sessionId": session}
    blocks = [
        {"type": "text", "text": "Go"},
        {"type": "resource_link", "uri": f"file://{folder}/a.txt", "name": "a.txt"},
        {"type": "resource", "resource": {"uri": f"file://{folder}/a.txt#L1:2", "text": "a"}},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]
    return [
        ("initialize", {"protocolVersion": 1, "clientCapabilities": {"terminal": True}}),
        *(("session/prompt", {**own, "prompt": [blocks[0], each]}) for each in blocks),
        ("session/set_mode", {**own, "modeId": "ask"}),
        ("session/set_config_option", {**own, "configId": "effort", "value": "low"}),
        ("session/set_config_option", {**own, "configId": "model", "value": "scripted/model"}),
        ("session/list", {"cwd": folder, "cursor": "0"}),
        ("session/load", {**own, "cwd": folder, "mcpServers": []}),
        ("session/delete", {"sessionId": "none"}),
    ]


async def test_an_editor_is_answered_whatever_it_sends(project, editor, assert_no_stray_fault):
    for case in Cases("editor", 1, 150):
        with case as chance:
            session = await new_session(editor, project)
            for _ in range(20):
                method, params = chance.choice(editors_requests(str(project.root), session))
                reply = await editor.ask(method, damaged_message(chance, params))
                if error := reply.get("error"):
                    assert_plain_words(f"{error['message']} {method}")
            assert "result" in await editor.ask("session/close", {"sessionId": session})
            assert_no_stray_fault()


async def test_a_damaged_answer_to_a_card_is_a_yes_only_if_it_still_says_so(
    project, editor, assert_no_stray_fault
):
    def answer(card):
        assert card["options"][0]["kind"] == "allow_once"
        yes = {"outcome": {"outcome": "selected", "optionId": card["options"][0]["optionId"]}}
        sent = damaged_message(chance, yes) if chance else json.dumps(yes).encode()
        try:
            given = json.loads(sent)
        except (ValueError, RecursionError):
            given = None  # A line that is not JSON names no card, so it would answer none.
        says_yes.append(given == yes)
        return given

    editor.answer, made = answer, project.root / "made.txt"
    for number, case in enumerate(Cases("editor's answers", 2, 100)):
        with case as chance:
            chance, says_yes = number and chance, []
            own = {"sessionId": await new_session(editor, project)}
            prompt = {**own, "prompt": [{"type": "text", "text": "Make it"}]}
            assert "result" in await editor.ask("session/prompt", prompt)
            assert says_yes == [made.exists()]
            assert "result" in await editor.ask("session/close", own)
            assert_no_stray_fault()
        made.unlink(missing_ok=True)
