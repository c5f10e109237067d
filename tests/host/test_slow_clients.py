"""A client that says nothing, or reads nothing, holds up neither the run nor the host's exit."""

import asyncio
import json
import socket

import pytest

from oceancode import Launch
from oceancode.client.remote import request
from oceancode.host.serving import server
from oceancode.host.wiring import open_session
from oceancode.testing import ScriptedModel


@pytest.fixture
async def served(project, monkeypatch):
    monkeypatch.setattr(server, "PATIENCE", 0.05)
    monkeypatch.setattr(server, "STALL_SECONDS", 0.05)
    plugins = {"provider-scripted": ScriptedModel(["word " * 200_000])}
    launch = Launch(cwd=project.root, plugins=plugins, choices={"model": "scripted/model"})
    host, (ours, theirs) = open_session(launch, served=True), socket.socketpair()
    server.Server(host, launch).accept(*await asyncio.open_unix_connection(sock=theirs))
    with ours:
        yield host, ours
    await host.close()


async def test_a_client_that_sends_half_a_request_is_told(served):
    host, client = served
    client.sendall(request("ping")[:-5])
    await host.attendance.until_unneeded()
    assert "no whole request" in json.loads(client.recv(1000))["error"]


async def test_a_front_end_that_reads_nothing_is_dropped_and_the_run_ends(served):
    host, client = served
    client.sendall(request("attach"))
    host.send({"type": "prompt", "text": "Go"})
    await host.attendance.until_unneeded()
    ending = next(each for each in host.history(host.log_end, None, None) if "reason" in each)
    assert ending["reason"] == "done"
