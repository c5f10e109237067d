"""Each rule of the scripted server really rejects: a sound request is spoiled in one way."""

import copy
from dataclasses import replace

import httpx
import pytest

from oceancode.testing.conformance import PIXEL, Subject, user
from oceancode.testing.script import Reply, call
from oceancode.testing.server import ScriptedServer

GONE = object()
MARK = {"type": "ephemeral"}
JPEG_URL = f"data:image/jpeg;base64,{PIXEL.data}"

# The history: a prompt with an image; thinking, text and two calls; their results; thinking and
# text; a prompt. Each case gives changes by path, and words of the expected rejection.
SPOILED = {
    "anthropic": [
        ({"system.0.text": "Today is Friday."}, "bound to a different conversation"),
        ({"tools.0.description": "New."}, "bound to a different conversation"),
        ({"messages.2.content.0.content": "(folded)"}, "bound to a different conversation"),
        ({"messages.0.content.0": GONE}, "bound to a different conversation"),
        ({"messages.1.content.0.thinking": "Altered."}, "Invalid `signature`"),
        ({"messages.1.content.0.signature": "Zm9yZWlnbg=="}, "Invalid `signature`"),
        ({"messages.3.content.1": GONE}, "final block cannot be `thinking`"),
        ({"messages.3": GONE, "messages.2.content.1": GONE}, "without `tool_result`"),
        ({"messages.2.content.0": {"type": "text", "text": "Hm"}}, "without `tool_result`"),
        ({"messages.2.content.0.tool_use_id": "other"}, "no call found"),
        ({"messages.1.content.2.id": "a", "messages.1.content.3.id": "a"}, "unique"),
        ({"messages.1.content.2.id": "read:0"}, "pattern"),
        ({"messages.1.content.2.input": '{"path'}, "must be an object"),
        ({"messages.2.content.0.is_error": True, "messages.2.content.0.content": ""}, "is_error"),
        ({"messages.4.content.0.text": " \n"}, "non-whitespace"),
        ({"messages.4.content": []}, "non-empty content"),
        ({"messages.4": GONE}, "end with a user message"),
        ({"messages.0.role": "system"}, "unexpected role"),
        ({"messages.0.content.0.source.media_type": "image/jpeg"}, "is not image/jpeg"),
        ({"messages.0.content.0.source.media_type": "image/bmp"}, "unsupported image"),
        ({"messages.0.content.0.source.data": "iVBORw0KGgoAAAANSUhEUgAAH0EAAAAB"}, "8000 pixels"),
        ({"tools.0.input_schema.anyOf": []}, "top level"),
        ({"tools.0.input_schema.type": "string"}, "type 'object'"),
        ({"temperature": 1}, "sampling"),
        ({"thinking": {"type": "disabled"}}, "not supported"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "not supported"),
        ({"model": "claude-haiku-4-5"}, "adaptive is not supported"),
        (
            {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 8192}},
            "less than max_tokens",
        ),
        ({"model": "claude-opus-4-6", "output_config": {"effort": "xhigh"}}, "effort xhigh"),
        ({"max_tokens": 0}, "not streaming"),
        ({"max_tokens": GONE}, "malformed"),
        ({"cache_control": {**MARK, "ttl": "1h"}}, "must not come after"),
        (
            {
                "cache_control": MARK,
                **{f"messages.{n}.content.0.cache_control": MARK for n in (0, 2)},
            },
            "maximum of 4",
        ),
    ],
    "openai": [
        ({"input.1.encrypted_content": "partial"}, "could not be decrypted"),
        ({"input.8": GONE}, "without its required following item"),
        ({"input.1": GONE}, "without its required 'reasoning' item"),
        ({"input.2.phase": GONE}, "phase"),
        ({"input.6": GONE}, "No tool output found"),
        ({"input.3": GONE}, "no call found"),
        ({"input.3.call_id": "x" * 65}, "over 64"),
        ({"input.3.name": "functions.read"}, "pattern"),
        ({"input.3.arguments": '{"path'}, "not a JSON object"),
        ({"input.2.content.0.type": "input_text"}, "Invalid value"),
        ({"input.0.content.0.image_url": JPEG_URL}, "is not image/jpeg"),
        ({"tools.0.strict": GONE}, "strict"),
        ({"tools.0.parameters.properties.path.type": "array"}, "missing items"),
        ({"reasoning.effort": "minimal"}, "reasoning.effort"),
        ({"reasoning.effort": "none"}, "reasoning.effort"),
        ({"model": "gpt-5.5", "prompt_cache_options": {"ttl": "12h"}}, "not supported"),
        ({"prompt_cache_key": "k" * 65}, "too long"),
        ({"max_output_tokens": 1}, "at least 16"),
        ({"store": GONE}, "store"),
        ({"top_p": 1}, "sampling"),
    ],
    "gemini": [
        ({"contents.1.parts.2.thoughtSignature": GONE}, "missing a thought_signature"),
        ({"contents.1.parts.2.thoughtSignature": "Zm9yZWlnbg=="}, "Corrupted"),
        ({"contents.3.parts.2.text": "Merged."}, "Corrupted"),
        ({"contents.2.parts.1": GONE}, "one function response for each"),
        ({"contents.2.parts.0.functionResponse.id": "other"}, "no call found"),
        ({"contents.2.parts.0.functionResponse.name": "bash"}, "its call's name"),
        ({"contents.2.parts.0.functionResponse.response": "text"}, "must be an object"),
        ({"contents.1.parts.2.functionCall.args": "{}"}, "must be an object"),
        ({"contents.4": GONE}, "end with a user message"),
        ({"contents.4.parts": []}, "must not be empty"),
        ({"contents.4.parts.0.text": ""}, "empty text"),
        ({"contents.0.parts.0.inlineData.mimeType": "image/gif"}, "Unsupported MIME"),
        ({"tools.0.functionDeclarations.0.name": "1st"}, "pattern"),
        ({"tools.0.functionDeclarations.0.parameters": {"$schema": "x"}}, "Unknown name"),
        ({"generationConfig.thinkingConfig.thinkingLevel": "MINIMAL"}, "level MINIMAL"),
        ({"generationConfig.thinkingConfig.thinkingBudget": 100}, "thinkingBudget"),
        ({"generationConfig.temperature": 1}, "not supported"),
        ({"model": "gemini-4-neon"}, "Unknown name"),
    ],
    "openai-compatible": [
        ({"messages.4": GONE}, "must be followed by tool messages"),
        ({"messages.3.tool_call_id": "other"}, "no call found"),
        ({"messages.2.tool_calls.0.function.arguments": '{"path'}, "Failed to parse"),
        ({"messages.2.tool_calls.0.id": "x" * 41}, "over 40"),
        ({"messages.5.tool_calls": []}, "empty array"),
        ({"messages.5.content": None}, "content or tool_calls"),
        ({"messages.6.role": "system"}, "not allowed here"),
        ({"messages.6": GONE}, "end with a user message"),
        (
            {
                "messages.3.content": [
                    {"type": "image_url", "image_url": {"url": JPEG_URL.replace("jpeg", "png", 1)}}
                ]
            },
            "only a user message",
        ),
        ({"model": "deepseek-flash", "messages.2.reasoning_content": GONE}, "must be passed back"),
        ({"tools": []}, "empty array"),
    ],
}


def spoiled(body, changes):
    body = copy.deepcopy(body)
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        holder = body
        for key in parents:
            holder = holder[key]
        if value is GONE:
            del holder[last]
        else:
            holder[last] = value
    return body


async def test_each_broken_rule_gets_a_400(subject, wire, post):
    def script(seen):
        calls = [call("read", path="a"), call("read", path="b")] if not seen.results else []
        return Reply("So.", calls, thinking="Hm.")

    async with subject.serving(script) as caller:
        await caller.converse(3, start=user(PIXEL, "Hello"))
        server, sound = caller.server, caller.server.requests[-1].body
        assert post(server, sound).status_code == 200
        for changes, words in SPOILED[wire]:
            response = post(server, spoiled(sound, changes))
            assert response.status_code == 400, changes
            assert words in response.json()["error"]["message"], changes
            assert words in server.rejections.pop()


async def test_a_missing_key_is_refused_where_one_is_needed(subject, wire):
    async with subject.serving(["Hi"]) as caller:
        keyless = replace(caller.blank.endpoint, key="")
        if wire == "openai-compatible":
            assert (await caller.ask(endpoint=keyless)).text == "Hi"
        else:
            assert (await caller.failure(endpoint=keyless)).kind == "fatal"


async def test_the_cache_expires_and_depends_on_the_prompt(provider_specs):
    now = 0
    subject = Subject(
        provider_specs["anthropic"],
        "anthropic",
        server=lambda s: ScriptedServer(s, now=lambda: now),
    )
    async with subject.serving(lambda _: "Hi") as caller:
        assert not (await caller.ask()).usage.cached
        now = 299
        assert (await caller.ask()).usage.cached
        assert not (await caller.ask(system="Other.")).usage.cached
        assert not (await caller.ask(effort="low")).usage.cached
        now = 600
        assert not (await caller.ask()).usage.cached


def post_hello(server):
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
    url = f"{server.url}/v1/chat/completions"
    return httpx.post(url, json=body, trust_env=False, verify=False)


def test_a_script_that_runs_out_fails_the_test():
    with pytest.raises(AssertionError, match="no reply left"), ScriptedServer([]) as server:
        assert post_hello(server).status_code == 400


def test_a_long_run_need_not_keep_its_requests():
    with ScriptedServer(lambda _: "Hi", keep_requests=False) as server:
        assert [post_hello(server).status_code for _ in range(3)] == [200] * 3
    assert len(server.requests) == 1
