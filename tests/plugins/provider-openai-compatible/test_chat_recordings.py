"""Streams recorded from real services, read by us and by OpenAI's SDK. They may be absent."""

import os
import re
from pathlib import Path

import pytest

from oceancode import Thinking
from oceancode.testing.server import ScriptedServer, Verbatim

FOLDER = Path(os.environ.get("OCEANCODE_RECORDINGS", "recordings")) / "openai-chat"
FILES = sorted(FOLDER.glob("*.sse"))


def meaning_by_sdk(recording):
    import openai
    from openai.lib.streaming.chat import ChatCompletionStreamState

    state = ChatCompletionStreamState()
    with (
        ScriptedServer([recording]) as server,
        openai.OpenAI(base_url=server.base_url("openai-compatible"), api_key=server.key) as client,
    ):
        messages = [{"role": "user", "content": "Hello"}]
        for chunk in client.chat.completions.create(model="m", messages=messages, stream=True):
            for delta in (choice.delta for choice in chunk.choices):
                if isinstance(delta.content, list):  # The SDK does not know Mistral's thinking.
                    pieces = (each["text"] for part in delta.content for each in part["thinking"])
                    delta.content, delta.reasoning = None, "".join(pieces)
            state.handle_chunk(chunk)
    return state.current_completion_snapshot


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
async def test_a_recording_reads_as_the_sdk_reads_it(path, serving, monkeypatch):
    import openai

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    recording = Verbatim(body=path.read_bytes())
    async with serving(recording) as caller:
        try:
            expected = meaning_by_sdk(recording)
        except openai.APIError as error:
            failure = await caller.failure()
            assert error.message in str(failure)
            if error.code == "tool_use_failed":
                assert failure.kind == "garbled"
            else:
                assert caller.latest.usage.output
            return
        response = await caller.ask()

    choice, usage = expected.choices[0], expected.usage
    extra = choice.message.model_extra
    thoughts = [part for part in response.parts if isinstance(part, Thinking)]
    assert response.text == (choice.message.content or "")
    assert "".join(part.text for part in thoughts) == (
        extra.get("reasoning") or extra.get("reasoning_content") or ""
    )
    assert [(call.id, call.name, call.arguments) for call in response.calls] == [
        (call.id, call.function.name, call.function.arguments)
        for call in choice.message.tool_calls or ()
    ]
    cut = choice.finish_reason == "length"
    assert response.unfinished == cut == any(not call.complete for call in response.calls)
    assert (response.usage.input, response.usage.output, response.usage.cached) == (
        usage.prompt_tokens,
        usage.completion_tokens,
        getattr(usage.prompt_tokens_details, "cached_tokens", 0),
    )
    assert response.usage.cost == usage.model_extra.get("cost")
    for signature in re.findall(r'"signature":"([^"]+)"', path.read_text()):
        [detail] = thoughts[0].echo["details"]
        assert (detail["signature"], detail["text"]) == (signature, thoughts[0].text)
