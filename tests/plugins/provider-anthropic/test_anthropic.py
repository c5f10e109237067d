"""What is particular to the Messages wire. The conformance suite in tests/wires has the rest."""

import json
from dataclasses import replace
from importlib import import_module

import pytest

from oceancode import Endpoint, Finish, Text, Thinking, Usage
from oceancode.testing.conformance import Subject
from oceancode.testing.script import Reply
from oceancode.testing.server import ScriptedServer, Verbatim


@pytest.fixture(scope="module")
def spec(provider_specs):
    return provider_specs["anthropic"]


@pytest.fixture
def serving(spec):
    return lambda *script, model="": Subject(spec, "anthropic", model).serving(script)


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


def answer(*events, usage=None, **stop):
    return Verbatim.events(
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
        *events,
        {"type": "message_delta", "delta": {"stop_reason": "end_turn", **stop}, "usage": usage},
        {"type": "message_stop"},
    )


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "effort", "limit", "thinking", "sent_effort"),
    [
        ("claude-opus-5-6", None, 1000, ADAPTIVE, None),
        ("claude-opus-5-6", "max", 1000, ADAPTIVE, "max"),
        ("claude-sonnet-5-5", "none", 8000, {"type": "between_tools"}, None),
        ("claude-haiku-5-5", "none", 8000, {"type": "disabled"}, None),
        ("claude-haiku-4-5", None, 64_000, None, None),
        ("claude-haiku-4-5", "high", 64_000, {"type": "enabled", "budget_tokens": 24_576}, None),
        ("claude-haiku-4-5", "high", 3000, {"type": "enabled", "budget_tokens": 1500}, None),
        ("claude-haiku-4-5", "high", 1000, None, None),
        ("someone-elses-model", None, 8000, None, None),
    ],
)
async def test_effort_becomes_what_the_model_takes(
    serving, model, effort, limit, thinking, sent_effort
):
    async with serving("Hi", model=model) as caller:
        await caller.ask(effort=effort, max_output=limit)
    body = caller.server.requests[0].body
    assert body.get("thinking") == thinking
    assert body.get("output_config", {}).get("effort") == sent_effort


async def test_cache_marks_follow_the_request(serving):
    async with serving("A", "B", "C") as caller:
        short, long = await caller.ask(), await caller.ask("Other", long_cache=True)
        await caller.ask(cache_key="")
    assert (short.usage.cache_write > 0, short.usage.cache_write_long) == (True, 0)
    assert (long.usage.cache_write, long.usage.cache_write_long > 0) == (0, True)
    marks = [json.dumps(seen.body).count("cache_control") for seen in caller.server.requests]
    assert marks == [2, 2, 0]


async def test_a_look_alikes_overlapping_blocks_and_unknown_events(serving):
    stream = answer(
        start(0, type="text", text=""),
        start(1, type="tool_use", id="a", name="read"),
        delta(1, type="input_json_delta", partial_json='{"path":'),
        {"type": "novelty"},
        start(2, type="novel_block"),
        delta(0, type="text_delta", text="Reading."),
        delta(0, type="citations_delta", citation={}),
        delta(1, type="input_json_delta", partial_json='"a"}'),
        start(3, type="tool_use", id="b", name="read", input={"path": "whole"}),
        usage={"output_tokens": 20, "input_tokens": None, "cache_read_input_tokens": 4},
    )
    async with serving(stream) as caller:
        response = await caller.ask()
    assert response.text == "Reading."
    assert [json.loads(call.arguments)["path"] for call in response.calls] == ["a", "whole"]
    assert response.usage == Usage(input=13, output=20, cached=4)


async def test_hidden_thinking_goes_back_as_it_came_and_blank_text_does_not(serving):
    stream = answer(
        start(0, type="text", text="\n\n"),
        start(1, type="thinking", thinking=""),
        delta(1, type="signature_delta", signature="signed"),
        start(2, type="redacted_thinking", data="secret"),
        start(3, type="text", text="Hi"),
    )
    async with serving(stream) as caller:
        history = await caller.converse(1)
        build = import_module("oceancode_provider_anthropic.body").request_body
        sent = json.loads(b"[%b]" % build(caller.request(history))["messages"][0])[1]
    assert history[1].parts[:2] == (Text("\n\n"), Thinking("", {"signature": "signed"}))
    assert sent["content"] == [
        {"type": "thinking", "thinking": "", "signature": "signed"},
        {"type": "redacted_thinking", "data": "secret"},
        {"type": "text", "text": "Hi"},
    ]


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded"])
async def test_the_last_call_of_a_cut_answer_is_not_trusted_though_it_parses(serving, reason):
    calls = [start(n, type="tool_use", id=f"c{n}", name="write", input={}) for n in (0, 1)]
    async with serving(answer(*calls, stop_reason=reason)) as caller:
        response = await caller.ask()
    assert [call.complete for call in response.calls] == [True, False]
    assert response.finish == Finish("length")


async def test_other_endings(serving):
    details = {"category": "cyber", "explanation": "Looks like malware."}
    endings = [
        answer(stop_reason="pause_turn"),
        answer(stop_reason="schema_enforcement_failed"),
        answer(stop_reason="refusal", stop_details=details),
    ]
    async with serving(*endings) as caller:
        assert (await caller.ask()).finish == Finish("pause")
        assert (await caller.failure()).kind == "garbled"
        assert "(cyber: Looks like malware.)" in str(await caller.failure())


async def test_a_dropped_stream_has_already_told_its_prompts_size(serving):
    async with serving(Reply("Half", fault="drop", usage=Usage(900, 50, 800))) as caller:
        await caller.failure()
    assert caller.latest.usage == Usage(900, 1, 800)


def error(kind, message="No.", code=None):
    details = {"details": {"error_code": code}} if code else {}
    return {"type": kind, "message": message, **details}


INVALID = "invalid_request_error"


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (429, error("rate_limit_error", code="enforced_spend_limit_reached"), "fatal", "credit"),
        (429, error("rate_limit_error", code="ramp_limit_exceeded"), "transient", "No"),
        (400, error(INVALID, "You have reached your specified API usage limits"), "fatal", "limit"),
        (402, error("billing_error"), "fatal", "add credit"),
        (403, error("permission_error"), "fatal", "ANTHROPIC_API_KEY"),
        (404, error("not_found_error", "model: x"), "fatal", "claude-opus-5-6"),
        (413, error("request_too_large"), "overflow", "No"),
        (400, error(INVALID, code="image_dimensions_too_large"), "image", "No"),
        (400, error(INVALID, code="media_processing_failed"), "image", "No"),
        (400, error(INVALID, "Invalid `signature` in `thinking` block"), "echo", "signature"),
        (400, error(INVALID, "It is bound to a different conversation"), "echo", "bound"),
        (400, error(INVALID, "Output blocked by content filtering policy"), "refused", "another"),
        (400, error(INVALID, "tools.0.name: too long"), "invalid", "tools.0.name"),
        (500, error("api_error"), "transient", "No"),
        (504, error("timeout_error"), "transient", "No"),
        (400, error("exceed_context_size_error"), "overflow", "No"),
        (500, error("server_error", "tools param requires --jinja flag"), "fatal", "--jinja"),
        (500, error("server_error", "image input is not supported"), "image", "image"),
        (502, "Bad gateway", "transient", "Bad gateway"),
    ],
)
async def test_errors(serving, status, body, kind, words):
    async with serving(Verbatim.error(status, body)) as caller:
        failure = await caller.failure()
    assert failure.kind == kind
    assert words in str(failure)


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"type": "error", "error": error("api_error")}, "transient"),
        ({"type": "error", "error": error("some_new_error")}, "transient"),
        ({"type": "error", "error": error(INVALID)}, "invalid"),
        (error("server_error"), "transient"),
    ],
)
async def test_errors_in_mid_answer_go_by_their_type(serving, event, kind):
    async with serving(answer(event)) as caller:
        assert (await caller.failure()).kind == kind


async def test_the_server_may_forbid_a_retry(serving):
    final = Verbatim.error(500, error("api_error"), {"x-should-retry": "false"})
    async with serving(final) as caller:
        assert (await caller.failure()).kind == "fatal"


def test_a_token_is_the_bearer_even_beside_a_key(project):
    with ScriptedServer(["Hi", Reply(fault="bad-key")]) as server:
        env = {**server.env("anthropic"), "ANTHROPIC_AUTH_TOKEN": "gateway-token-0123"}
        assert project.cli("-p", "Hi", env=env).stdout == "Hi\n"
        refused = project.cli("-p", "Hi", env=env).stderr
    sent = server.headers["authorization"], server.headers["x-api-key"]
    assert sent == ("Bearer gateway-token-0123", server.key)
    assert ("ANTHROPIC_AUTH_TOKEN" in refused, "gateway-token" in refused) == (True, False)


def test_headers(spec, monkeypatch):
    headers = import_module("oceancode_provider_anthropic.provider").headers
    official = Endpoint("anthropic", spec.base_url, "K", "ANTHROPIC_API_KEY")
    other = replace(official, base_url="http://127.0.0.1:1")
    monkeypatch.delenv("ANTHROPIC_CUSTOM_HEADERS", raising=False)
    assert headers(official) == {"anthropic-version": "2026-10-21", "authorization": "Bearer K"}
    assert headers(other)["x-api-key"] == "K"
    assert "x-api-key" not in headers(replace(other, key_variable="ANTHROPIC_AUTH_TOKEN"))
    assert headers(replace(other, key="")) == {"anthropic-version": "2023-06-01"}
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a:b\r\n\nnonsense")
    assert headers(official)["x-team"] == "a:b"
    assert "x-team" not in headers(replace(other, prefix="gateway"))


async def test_a_model_that_the_table_lacks_is_looked_up(serving, spec):
    yes, no = {"supported": True}, {"supported": False}
    effort = {"supported": True, "low": yes, "high": yes, "xhigh": None, "max": no}
    thinking = {"types": {"adaptive": yes, "enabled": no, "disabled": no, "between_tools": yes}}
    card = {"max_input_tokens": 2_000_000, "max_tokens": None}
    card["capabilities"] = {"effort": effort, "thinking": thinking}
    async with serving() as caller:
        caller.server.documents["/v1/models/claude-new"] = card

        async def prepare(model, prefix="anthropic"):
            endpoint = replace(caller.blank.endpoint, prefix=prefix)
            return (await caller.provider.prepare(model, spec.unknown_model, endpoint, print))[1]

        new = await prepare("claude-new")
        assert (new.context, new.max_output, new.price) == (2_000_000, 32_000, None)
        assert (new.efforts, new.traits) == (("none", "low", "high"), {"off": "between_tools"})
        assert await prepare("claude-absent") == spec.unknown_model
        assert await prepare("claude-haiku-4-5-20251001") == spec.models["claude-haiku-4-5"]
        assert (await prepare("claude-opus-5-6", "gateway")).price is None


def test_prices(spec):
    opus, haiku = spec.models["claude-opus-5-6"].price, spec.models["claude-haiku-5-5"].price
    assert opus.cost(Usage(200_000, cached=200_000)) == pytest.approx(0.04)
    assert opus.cost(Usage(200_000, cache_write_long=200_000)) == pytest.approx(1.6)
    assert haiku.cost(Usage(100_000, 1000)) == pytest.approx(0.0105)
    assert haiku.cost(Usage(200_000, 1000)) == pytest.approx(0.1025)
