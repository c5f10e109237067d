"""Damaged messages to a session's host, and from a host."""

import asyncio
import json
import os
import socket
from contextlib import asynccontextmanager

import pytest

from oceancode import CannotRun, Launch, live_sessions, load_project
from oceancode.client import attaching
from oceancode.client.connection import Connection
from oceancode.client.remote import request
from oceancode.host.serving.server import Server
from oceancode.host.wiring import open_session
from oceancode.testing import ScriptedModel

from .campaign import LONG
from .damage import Cases, assert_plain_words, damaged_message, damaged_value

pytestmark = pytest.mark.timeout(3600 if LONG else 120)

PATIENCE = 60
COMMANDS = [
    {"type": "prompt", "text": "Go", "images": [], "mode": "solo"},
    {"type": "prompt", "text": "Go", "images": ["a.txt"]},
    {"type": "bound", "max_cost": 5.0, "max_time": "1h", "max_steps": 9},
    {"type": "answer", "id": "c1", "choice": 0, "text": "yes"},
    {"type": "choose", "choices": {"effort": "low", "agent": "ask", "mode": "solo"}},
    {"type": "choose", "choices": {"model": "scripted/model", "access": "ask"}},
    {"type": "rename", "title": "A title"},
    {"type": "stop", "id": "j1"},
    {"type": "tell", "agent": "a1", "text": "Hello"},
    {"type": "review_plan", "decision": "revise", "notes": "Shorter"},
    {"type": "call", "tool": "read", "arguments": {"path": "a.txt", "limit": 3}},
    *({"type": each} for each in ("resume", "interrupt", "abandon", "cut")),
]
SHOWN = {"files": ["a.txt"], "conflicts": []}
QUERIES = {
    "changes": {"scope": "run"},
    "undo": {"force": False, "shown": SHOWN},
    "modes": {"width": 80},
    "copy_mode": {"id": "none"},
    "sessions": {"search": "Go"},
    "keep_prompt": {"text": "A draft"},
    "job_output": {"id": "j1"},
    "save_setting": {"key": "bounds.max_steps", "value": 50, "in_project": True},
    "use_key": {"variable": "NO_KEY", "key": "not-a-real-key"},
    "preview_rewind": {"at": 0, "force": False},
    "preview_branch": {"session": "last", "force": False},
}
REQUESTS = [
    *(request("send", command=each) for each in COMMANDS),
    *(request("query", name=name, arguments=each) for name, each in QUERIES.items()),
    request("submit", text="Go", images=[]),
    request("subscribe"),
]


def launch_in(project):
    plugins = {"provider-scripted": ScriptedModel(lambda _: "Done.")}
    return Launch(cwd=project.root, plugins=plugins, choices={"model": "scripted/model"})


@asynccontextmanager
async def served(project):
    """Yields a host, and a function that sends it bytes and returns the first lines it answers."""
    project.write("a.txt", "a\n")
    host = open_session(launch := launch_in(project), served=True)
    server = Server(host, launch)

    async def say(data, lines=1):
        ours, theirs = socket.socketpair()
        server.accept(*await asyncio.open_unix_connection(sock=theirs))
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=2**26)
        writer.write(data)
        try:
            async with asyncio.timeout(PATIENCE):
                return [json.loads(await reader.readline()) for _ in range(lines)]
        finally:
            writer.close()

    try:
        yield host, say
    finally:
        await host.close()
        await server.finish()


async def run_to_its_end(host):
    async with asyncio.timeout(PATIENCE):
        while host.running:
            if "needs-answer" in [each["state"] for each in live_sessions()]:
                host.send({"type": "halt"})
            await asyncio.sleep(0.005)


async def test_a_host_answers_every_damaged_request(project, reachable, assert_no_stray_fault):
    for case in Cases("requests", 2, 400):
        with case as chance:
            (project.root / "oceancode.json").unlink(missing_ok=True)
            async with served(project) as (host, say):
                for _ in range(20):
                    sent = damaged_message(chance, json.loads(chance.choice(REQUESTS)))
                    if chance.random() < 0.05:  # Damaged bytes could spell another command.
                        shell = request("send", command={"type": "shell", "command": "true"})
                        sent = json.dumps(damaged_value(chance, json.loads(shell))).encode()
                    [reply] = await say(sent + b"\n")
                    if "ok" not in reply:
                        assert_plain_words(reply["error"])
                        assert "\x1b" not in reply["error"], reply
                    await run_to_its_end(host)
                assert "ok" in (await say(request("query", name="overview", arguments={})))[0]
                for event in host.history(host.log_end, None, None):
                    json.dumps(event, allow_nan=False)
                    assert_plain_words(event.get("detail") or "none")
            load_project(project.root)
            assert_no_stray_fault()


async def test_a_client_explains_every_damaged_answer(project, reachable, monkeypatch):
    async with served(project) as (host, say):
        attached = asyncio.create_task(say(request("attach"), lines=5))
        await asyncio.sleep(0.01)
        await say(request("submit", text="Go", images=[]))
        sound = {"attach": await attached, "subscribe": await say(request("subscribe"))}
        sound["query"] = await say(request("query", name="job_output", arguments={"id": "x"}))
        for do in ("commands", "ping"):
            sound[do] = await say(request(do))
    assert sound["commands"][0]["ok"] and sound["query"][0]["error"]
    answers = {}

    def connect(_, asked):
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(answers[json.loads(asked)["do"]])
        return Connection(ours)

    async def use():
        client = await attaching.Attachment._join(joining, host.session_id, os.getpid())
        try:
            assert client.running in (True, False)
            assert all(isinstance(each.summary, str) for each in client.commands.values())
            assert client.subscribe().offset is not None
            assert all([isinstance(each["type"], str) async for each in client.events()])
            await client.query("job_output", id="x")
        finally:
            await client.close()

    monkeypatch.setattr(Connection, "to", connect)
    joining = attaching.attach(host.session_id)
    for case in Cases("answers", 10, 3000):
        with case as chance:
            lines = {do: [json.dumps(m).encode() for m in each] for do, each in sound.items()}
            do = chance.choice(["attach", *sound])
            at = chance.randrange(len(sound[do]))
            lines[do][at] = damaged_message(chance, sound[do][at])[:100_000]
            answers.update({do: b"\n".join([*each, b""]) for do, each in lines.items()})
            try:
                await use()
            except CannotRun as refusal:
                assert isinstance(refusal.detail, str)
            except ConnectionError:  # Whoever attaches tries again, and then names the host.
                assert (do, at) == ("attach", 0)
