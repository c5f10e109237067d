"""The habits of particular servers. tests/wires has conformance and the SDK's request types."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode import CannotRun, Endpoint, Message, ModelInfo, Price, Text, Thinking, Usage
from oceancode.targets import load
from oceancode.testing.conformance import ProviderConformance, Subject, user
from oceancode.testing.script import Reply, call
from oceancode.testing.server import Verbatim


def stream(*deltas, finish="stop", **last):
    chunks = ({"choices": [{"delta": delta}]} for delta in deltas)
    return Verbatim.events(*chunks, {"choices": [{"finish_reason": finish}], **last})


def fragment(arguments=None, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


async def prepared(caller, model, info=None):
    endpoint = caller.blank.endpoint
    return await caller.provider.prepare(model, info or ModelInfo(), endpoint, lambda *_: None)


class TestPresets(ProviderConformance):
    @pytest.fixture(params=["openrouter", "deepseek", "ollama"])
    def subject(self, provider_specs, request):
        return Subject(provider_specs[request.param], "openai-compatible")


async def test_the_default_model_is_the_first_listed_that_can_chat(serving):
    listed = [{"id": "nomic-embed"}, {"id": "qwen", "max_model_len": 16_000}]
    async with serving() as caller:
        with pytest.raises(CannotRun, match="lists no model"):
            await prepared(caller, "default")
        caller.server.documents["/v1/models"] = {"data": listed}
        model, info = await prepared(caller, "default")
    assert (model, info.context, info.max_output) == ("qwen", 16_000, 4000)


async def test_a_named_model_runs_though_no_list_can_be_had(provider_specs):
    provider, info = load(provider_specs["openai-compatible"].target)(), ModelInfo()
    assert await provider.prepare("m", info, Endpoint("x", "not an address"), None) == ("m", info)


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment('{"n":', "a", index=0), fragment("1}", index=0), fragment(None, "b", index=0)],
        [fragment({"n": 1}, "a", id="a:0"), fragment("", "b", id="b:0")],
        [
            fragment('{"n":', "a", index=0, id="x"),
            fragment(None, "b", index=1, id="y"),
            fragment("1}", "a", index=0, id="x"),
        ],
    ],
    ids=["no ids, one index", "no index, an object", "interleaved, names repeated"],
)
async def test_calls_are_told_apart_however_they_are_marked(serving, deltas):
    async with serving(stream(*deltas)) as caller:
        calls = (await caller.ask()).calls
    assert [(c.name, json.loads(c.arguments)) for c in calls] == [("a", {"n": 1}), ("b", {})]
    assert calls[0].id != calls[1].id


@pytest.mark.parametrize("names", [("re", "ad", None), ("read", "read", "read")])
async def test_a_name_may_come_in_pieces_or_again_and_again(serving, names):
    deltas = map(fragment, ("", '{"a": {}', "}"), names)
    async with serving(stream(*deltas)) as caller:
        [only] = (await caller.ask()).calls
    assert (only.name, only.arguments) == ("read", '{"a": {}}')


async def test_a_cut_call_is_not_trusted_though_the_server_closed_its_brackets(serving):
    deltas = fragment("{}", "a", index=0), fragment('{"content": "hal"}', "b", index=1)
    async with serving(stream(*deltas, finish="length")) as caller:
        assert [each.complete for each in (await caller.ask()).calls] == [True, False]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 45)), st.booleans())
def test_think_tags_are_found_wherever_the_chunks_are_cut(provider_specs, cuts, thinks):
    from oceancode_provider_openai_compatible.answer import Answer

    content = "\n<think>a < b </t</think>\n\n" * thinks + "<thin and <think>"
    edges, answer, shown = [0, *sorted(cuts), None], Answer(), []
    for at, start in enumerate(edges[:-1]):
        piece = content[start : edges[at + 1]]
        shown += answer.take({"delta": {"content": piece}, "finish_reason": "stop"})
    *parts, _ = answer.whole()
    assert parts == [Thinking("a < b </t")] * thinks + [Text("<thin and <think>")]
    assert "".join(delta.text for delta in shown) == "".join(part.text for part in parts)


@pytest.mark.parametrize("name", ["reasoning", "reasoning_content"])
async def test_reasoning_and_call_signatures_go_back_as_they_came(serving, name):
    signed = fragment("{}", "read", index=0, id="a", extra_content={"google": "sig"})
    async with serving(stream({name: "Hm."}, signed), "Done") as caller:
        await caller.converse(2)
    echoed = caller.server.requests[1].body["messages"][2]
    assert (echoed[name], echoed["tool_calls"][0]["extra_content"]) == ("Hm.", {"google": "sig"})


@pytest.mark.parametrize(
    ("status", "error", "kind", "remedy"),
    [
        (400, {"type": "exceed_context_size_error", "message": "too big"}, "overflow", ""),
        (400, "This model's maximum context length is 4096 tokens", "overflow", ""),
        (400, "tokens to keep is greater than the context length", "overflow", ""),
        (500, "prompt too long; exceeded max context length", "overflow", ""),
        (500, {"message": "tools param requires --jinja flag"}, "fatal", "start llama-server"),
        (500, {"message": "image input is not supported"}, "image", ""),
        (400, {"message": "unknown variant `image_url`, expected `text`"}, "image", ""),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "fatal", "start vLLM"),
        (404, {"message": "model 'x' not found, try pulling it first"}, "fatal", "ollama pull"),
        (404, {"message": "No endpoints found that support image input"}, "image", ""),
        (404, "Not Found", "fatal", "/v1"),
        (402, {"message": "Insufficient Balance"}, "fatal", "add credit"),
        (429, {"code": "insufficient_quota"}, "fatal", "add credit"),
        (403, {"message": "x requires moderation. Your input was flagged"}, "refused", ""),
        (400, {"metadata": {"raw": "Invalid `signature` in `thinking` block"}}, "echo", ""),
        (400, "'messages.2' : property 'reasoning' is unsupported", "echo", ""),
        (200, {"code": 502, "message": "Provider returned error"}, "transient", ""),
        (200, {"code": 400, "metadata": {"raw": "prompt is too long"}}, "overflow", ""),
        (200, {"type": "invalid_request_error", "message": "No"}, "invalid", ""),
    ],
)
async def test_errors_are_known_by_their_words(serving, status, error, kind, remedy):
    reply = (
        stream({"content": "a"}, error=error) if status == 200 else Verbatim.error(status, error)
    )
    async with serving(reply) as caller:
        failure = await caller.failure()
    assert failure.kind == kind
    assert remedy in str(failure)


@pytest.mark.parametrize(
    ("prefix", "effort", "fields"),
    [
        ("openai-compatible", "high", {"reasoning_effort": "high"}),
        ("openrouter", "xhigh", {"reasoning": {"effort": "xhigh"}, "session_id": "test"}),
        ("deepseek", "max", {"reasoning_effort": "max"}),
        ("deepseek", "none", {"thinking": {"type": "disabled"}}),
    ],
)
async def test_effort_is_asked_for_in_each_servers_words(serving, prefix, effort, fields):
    async with serving("Hi", prefix=prefix) as caller:
        await caller.ask(effort=effort)
    common = {"model", "messages", "max_tokens", "stream", "stream_options", "tools"}
    assert {k: v for k, v in caller.server.requests[0].body.items() if k not in common} == fields


async def test_deepseek_gets_reasoning_even_for_another_models_turn(serving):
    async with serving("Hi", prefix="deepseek") as caller:
        await caller.ask([user("a"), Message("assistant", (Text("b"),)), user("c")])
    assert caller.server.requests[0].body["messages"][2]["reasoning_content"] == ""


@pytest.mark.parametrize(("model", "marked"), [("anthropic/claude", [0, 3]), ("openai/gpt", [])])
async def test_only_claude_gets_cache_marks_and_old_ones_do_not_pile_up(serving, model, marked):
    async with serving(call("read", path="a"), "Hi", prefix="openrouter", model=model) as caller:
        await caller.converse(2)
    messages = caller.server.requests[1].body["messages"]
    assert [at for at, each in enumerate(messages) if "cache_control" in str(each)] == marked


async def test_openrouter_is_priced_by_its_dearest_upstream(serving):
    upstreams = [
        {"context_length": 200_000, "pricing": {"prompt": "0.000002", "completion": "0.000008"}},
        {"context_length": 100_000, "pricing": {"prompt": "0.000004", "completion": "0.000001"}},
    ]
    listing = {"endpoints": upstreams, "architecture": {"input_modalities": ["text"]}}
    async with serving(prefix="openrouter") as caller:
        caller.server.documents["/v1/models/qwen/coder/endpoints"] = {"data": listing}
        _, info = await prepared(caller, "qwen/coder")
        _, unlisted = await prepared(caller, "qwen/new")
    assert (info.price, info.context, info.image_edge) == (Price(4, 8), 200_000, 0)
    assert (unlisted.price, unlisted.family) == (None, "qwen")


async def test_with_an_own_upstream_key_both_charges_count(serving):
    usage = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}
    async with serving(stream({"content": "a"}, usage=usage), prefix="openrouter") as caller:
        assert (await caller.ask()).usage.cost == 2.25


async def test_ollamas_silent_cut_is_an_overflow(serving):
    replies = [Reply("Hi", usage=Usage(tokens, 1)) for tokens in (6100, 4096)]
    async with serving(*replies, prefix="ollama") as caller:
        assert (await caller.ask("word " * 6000)).text == "Hi"
        failure = await caller.failure(messages="word " * 6000)
    assert (failure.kind, "OLLAMA_CONTEXT_LENGTH" in failure.remedy) == ("overflow", True)


async def test_ollama_is_asked_for_the_window_that_it_really_has(serving):
    async with serving(prefix="ollama") as caller:
        assert (await prepared(caller, "qwen"))[1] == ModelInfo()
        loaded = [{"name": "qwen:latest", "context_length": 4096}]
        caller.server.documents["/api/ps"] = {"models": loaded}
        _, info = await prepared(caller, "qwen")
    assert (info.context, info.max_output) == (4096, 1024)
