"""What is particular to the Responses wire. The conformance suite in tests/wires has the rest."""

from dataclasses import replace

import pytest

from oceancode import Finish, Text, Thinking, Usage
from oceancode.plugin.registry import Registry
from oceancode.testing.conformance import Subject
from oceancode.testing.server import Verbatim


@pytest.fixture(scope="module")
def spec():
    registry = Registry()
    registry.load_installed()
    return registry.providers["openai"]


@pytest.fixture
def serving(spec):
    return lambda *script, model="": Subject(spec, "openai", model).serving(script)


def answer(*items, status="completed", **response):
    done = ({"type": "response.output_item.done", "item": item} for item in items)
    return Verbatim.events(*done, {"type": f"response.{status}", "response": response})


@pytest.mark.parametrize(
    ("model", "effort", "reasoning"),
    [
        ("gpt-6.2-sol", None, {"summary": "auto"}),
        ("gpt-6.2-sol", "max", {"effort": "max", "summary": "auto"}),
        ("gpt-6-luna", "none", {"effort": "none"}),
        ("gpt-7", "high", {"effort": "high", "summary": "auto"}),
        ("gpt-4.1", None, None),
    ],
)
async def test_only_a_reasoning_model_is_asked_to_reason(serving, model, effort, reasoning):
    async with serving("Hi", model=model) as caller:
        await caller.ask(effort=effort)
    body = caller.server.requests[0].body
    assert (body.get("reasoning"), "include" in body) == (reasoning, bool(reasoning))


@pytest.mark.parametrize(
    ("model", "fields", "options"),
    [
        ("gpt-6.2-sol", {"cache_key": "k" * 200}, None),
        ("gpt-6.2-sol", {"long_cache": True}, {"ttl": "12h"}),
        ("gpt-6.2-sol", {"cache_key": ""}, {"mode": "explicit"}),
        ("gpt-5.5", {"long_cache": True}, None),
        ("gpt-5.5", {"cache_key": ""}, None),
    ],
)
async def test_cache_options_go_only_where_they_are_known(serving, model, fields, options):
    async with serving("Hi", model=model) as caller:
        await caller.ask(**fields)
    body = caller.server.requests[0].body
    assert body.get("prompt_cache_options") == options
    assert ("prompt_cache_key" in body) == (fields.get("cache_key") != "")


async def test_llama_cpp_says_completed_at_the_limit(serving):
    thought = [{"type": "reasoning_text", "text": "Hm."}]
    stream = answer(
        {
            "type": "reasoning",
            "id": "r",
            "summary": [],
            "content": thought,
            "encrypted_content": "",
        },
        {"type": "function_call", "call_id": "a", "name": "read", "arguments": '{"path":"a"}'},
        {"type": "function_call", "call_id": "b", "name": "read", "arguments": '{"pa'},
        usage={"input_tokens": 5, "output_tokens": 20},
    )
    async with serving(stream) as caller:
        response = await caller.ask(max_output=20)
    echo = {"type": "reasoning", "id": "r", "summary": [], "content": thought}
    assert response.parts[0] == Thinking("Hm.", echo)
    assert [call.complete for call in response.calls] == [True, False]
    assert response.finish == Finish("length")


async def test_items_that_come_only_at_the_end_and_what_of_them_is_kept(serving):
    text = {"type": "output_text", "text": "Hi"}
    summary = [{"type": "summary_text", "text": each} for each in ("One.", "Two.")]
    output = [
        {"type": "reasoning", "id": "unusable", "summary": summary},
        {"type": "novelty"},
        {"type": "message", "id": "m", "phase": "commentary", "content": [text, text]},
        {"type": "function_call", "id": "f", "call_id": "a", "name": "job", "namespace": "n"},
    ]
    async with serving(answer(output=output)) as caller:
        thinking, message, call = (await caller.ask()).parts
    assert thinking == Thinking("One.\n\nTwo.")
    assert message == Text("HiHi", {"id": "m", "phase": "commentary"})
    assert (call.arguments, call.echo) == ("{}", {"id": "f", "namespace": "n"})


def error(code, message="No.", kind="invalid_request_error", **more):
    return {"code": code, "message": message, "type": kind, **more}


FLAGGED = {"detailed_explanation": "It sent data out"}


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (429, error(None, kind="insufficient_quota"), "fatal", "add credit"),
        (429, error("credit_balance_exhausted"), "fatal", "add credit"),
        (429, error("billing_hard_limit_reached"), "fatal", "add credit"),
        (429, error("project_spend_limit_exceeded"), "fatal", "spend limit"),
        (429, error("organization_usage_limit_exceeded"), "fatal", "spend limit"),
        (429, error("slow_down"), "transient", "No"),
        (429, error("rate_limit_exceeded", "Request too large for gpt"), "overflow", "too large"),
        (400, error("invalid_prompt"), "refused", "another model"),
        (400, error("misalignment_policy_violation", misalignment=FLAGGED), "refused", "data out"),
        (400, error("invalid_encrypted_content"), "echo", "No"),
        (400, error(None, "provided without its required following item"), "echo", "required"),
        (400, error("image_too_large"), "image", "No"),
        (400, error("unsupported_value", "No such effort"), "invalid", "No such effort"),
        (404, error("model_not_found"), "fatal", "gpt-6.2-sol"),
        (400, error(400, kind="exceed_context_size_error"), "overflow", "No"),
        (500, error(500, "tools param requires --jinja flag"), "fatal", "--jinja"),
        (500, error(500, "image input is not supported"), "image", "image"),
        (502, None, "transient", "HTTP 502"),
    ],
)
async def test_errors(serving, status, body, kind, words):
    async with serving(Verbatim.error(status, body)) as caller:
        failure = await caller.failure()
    assert failure.kind == kind
    assert words in str(failure)


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("server_error", "transient"),
        ("server_is_overloaded", "transient"),
        ("rate_limit_exceeded", "transient"),
        ("context_length_exceeded", "overflow"),
        ("insufficient_quota", "fatal"),
        ("data_residency_mismatch", "fatal"),
        ("bio_policy", "refused"),
        ("invalid_image_format", "image"),
    ],
)
async def test_an_error_in_mid_answer_has_three_forms(serving, code, kind):
    body = {"code": code, "message": "Please try again in 250ms."}
    forms = [
        Verbatim.events({"type": "error", **body}),
        Verbatim.events({"type": "error", "error": body}),
        answer(status="failed", error=body),
    ]
    async with serving(*forms) as caller:
        for _ in forms:
            failure = await caller.failure()
            assert failure.kind == kind
            assert failure.retry_after == (0.25 if kind == "transient" else None)


async def test_a_filtered_answer_is_a_refusal_and_is_paid_for(serving):
    details, usage = {"reason": "content_filter"}, {"input_tokens": 5, "output_tokens": 2}
    async with serving(answer(status="incomplete", incomplete_details=details, usage=usage)) as c:
        assert (await c.failure()).kind == "refused"
    assert c.latest.usage == Usage(5, 2)


async def test_the_account_is_named_to_openai_alone(serving, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "")
    async with serving("A", "B") as caller:
        await caller.ask()
        assert caller.server.headers["openai-organization"] == "org"
        assert "openai-project" not in caller.server.headers
        await caller.ask(endpoint=replace(caller.blank.endpoint, prefix="gateway"))
        assert "openai-organization" not in caller.server.headers


async def test_a_snapshot_has_its_models_price_and_a_stranger_none(serving, spec):
    async with serving(model="gpt-5.5-2026-04-23") as caller:
        assert caller.blank.info == spec.models["gpt-5.5"]
    async with serving(model="gpt-7") as caller:
        assert caller.blank.info.price is None


def test_prices(spec):
    sol, old = spec.models["gpt-6.2-sol"].price, spec.models["gpt-5.5"].price
    assert sol.cost(Usage(200_000, 10_000, cached=100_000)) == pytest.approx(0.31)
    assert sol.cost(Usage(300_000, 10_000, cache_write=300_000)) == pytest.approx(1.65)
    assert sol.cost(Usage(100_000, cache_write_long=100_000)) == pytest.approx(0.4)
    assert old.cost(Usage(100_000, cache_write=100_000)) == pytest.approx(0.5)
