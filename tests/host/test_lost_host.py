"""What a client can still do once its session's process has gone."""

import os
import signal

import pytest

from oceancode import CannotRun, Client, Launch, attach, live_sessions


async def test_a_draft_is_kept_without_its_secrets(project, serve):
    server = serve([])
    project.write(".env", "DATABASE_PASSWORD=Zq8kT3vLw9Xp2mRb\n")
    async with attach(Launch()) as client:
        assert await client.query("prompts") == []
        os.kill(live_sessions()[0]["pid"], signal.SIGTERM)
        assert "notice" not in [event["type"] async for event in client.events()]
        with pytest.raises(CannotRun, match="has ended; use `oceancode` for a new one"):
            await client.query("prompts")
        await client.query("keep_prompt", text=f"Try {server.key} and Zq8kT3vLw9Xp2mRb")
    async with Client(Launch()) as client:
        [kept] = await client.query("prompts")
    assert kept.startswith("Try ") and server.key not in kept and "Zq8k" not in kept
