"""What is particular to generateContent. The conformance suite in tests/wires has the rest."""

import json
from importlib import import_module

import pytest

from oceancode import Finish, Message, Usage
from oceancode.testing.conformance import Subject, user
from oceancode.testing.server import Verbatim


@pytest.fixture(scope="module")
def spec(provider_specs):
    return provider_specs["gemini"]


@pytest.fixture
def serving(spec):
    return lambda *script, model="": Subject(spec, "gemini", model).serving(script)


def answer(*parts, reason="STOP", output=3):
    chunks = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    usage = {"promptTokenCount": 9, "candidatesTokenCount": output}
    return Verbatim.events(
        *chunks, {"candidates": [{"finishReason": reason}]}, {"usageMetadata": usage}
    )


@pytest.mark.parametrize(
    ("model", "effort", "thinking"),
    [
        ("gemini-4-neon", None, {"includeThoughts": True}),
        ("gemini-4-neon", "xhigh", {"includeThoughts": True, "thinkingLevel": "XHIGH"}),
        ("models/gemini-5", "low", {"includeThoughts": True, "thinkingLevel": "LOW"}),
        ("gemini-flash-latest", None, {"includeThoughts": True}),
        ("gemma 4?", None, None),
    ],
)
async def test_only_a_thinking_model_is_given_a_level(serving, model, effort, thinking):
    async with serving("Hi", model=model) as caller:
        await caller.ask(effort=effort)
    [seen] = caller.server.requests
    assert seen.model == model.removeprefix("models/")
    assert seen.body["generationConfig"].get("thinkingConfig") == thinking


async def test_each_signature_goes_back_on_its_own_part_and_the_text_stays_whole(serving):
    parts = [
        {"text": "Hm.", "thought": True, "thoughtSignature": "A"},
        {"text": "Un"},
        {"text": "bro", "thoughtSignature": "B"},
        {"text": "ken"},
        {"functionCall": {"id": "a", "name": "job", "args": {}}, "thoughtSignature": "C"},
        {"functionCall": {"id": "b", "name": "job", "args": {"é": 1}}},
        {"text": "", "thoughtSignature": "D"},
    ]
    async with serving(answer(*parts)) as caller:
        response = await caller.ask()
    history = [user("Hello"), Message("assistant", tuple(response.parts))]
    body = import_module("oceancode_provider_gemini.body").request_body(caller.request(history))
    assert response.text == "Unbroken"
    assert json.loads(b"[%b]" % b",".join(body["contents"]))[1]["parts"] == parts


async def test_calls_without_id_or_arguments_get_them(serving):
    async with serving(answer(*[{"functionCall": {"name": "job"}}] * 2)) as caller:
        first, second = (await caller.ask()).calls
    assert first.id != second.id
    assert first.arguments == "{}"


@pytest.mark.parametrize(
    ("reason", "output"), [("MAX_TOKENS", 3), ("CONTINUATION", 3), ("MALFORMED_FUNCTION_CALL", 100)]
)
async def test_a_limit_ends_the_answer_with_no_second_request(serving, reason, output):
    async with serving(answer({"text": "Half"}, reason=reason, output=output)) as caller:
        response = await caller.ask(max_output=100)
    assert (response.text, response.finish) == ("Half", Finish("length"))
    assert response.usage == Usage(9, output)


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        ("MALFORMED_FUNCTION_CALL", "garbled"),
        ("UNEXPECTED_TOOL_CALL", "garbled"),
        ("OTHER", "garbled"),
        ("A_NEW_REASON", "garbled"),
        ("MISSING_THOUGHT_SIGNATURE", "echo"),
        ("RECITATION", "refused"),
        ("IMAGE_SAFETY", "refused"),
        ("PUP_LIMITED_DISABLED", "refused"),
    ],
)
async def test_abnormal_endings(serving, reason, kind):
    async with serving(answer(reason=reason)) as caller:
        failure = await caller.failure()
    assert failure.kind == kind
    assert reason in str(failure)


async def test_a_blocked_prompt_is_a_refusal(serving):
    async with serving(Verbatim.events({"promptFeedback": {"blockReason": "SAFETY"}})) as caller:
        assert (await caller.failure()).kind == "refused"


def quota(period):
    violations = [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]
    return [{"violations": violations}, {"retryDelay": "1.5s"}]


@pytest.mark.parametrize("in_mid_answer", [False, True])
@pytest.mark.parametrize(
    ("code", "message", "details", "kind", "words"),
    [
        (429, "Quota exceeded.", quota("Minute"), "transient", "Quota exceeded"),
        (402, "Your prepayment credits are depleted.", [], "fatal", "add credit"),
        (403, "Denied.", [], "fatal", "API_KEY"),
        (404, "Not found.", [], "fatal", "gemini-4-neon"),
        (500, "Internal error.", [], "transient", "Internal"),
        (503, "Overloaded.", [], "transient", "Overloaded"),
        (400, "Request payload size exceeds the limit", [], "overflow", "payload"),
        (400, "Function call is missing a thought_signature", [], "echo", "signature"),
        (400, "Corrupted thought signature.", [], "echo", "signature"),
        (400, "User location is not supported", [], "fatal", "location"),
    ],
)
async def test_errors(serving, in_mid_answer, code, message, details, kind, words):
    error = {"code": code, "message": message, "details": details}
    reply = Verbatim.events({"error": error}) if in_mid_answer else Verbatim.error(code, error)
    async with serving(reply) as caller:
        failure = await caller.failure()
    assert failure.kind == kind
    assert words in str(failure)
    assert failure.retry_after == (1.5 if details == quota("Minute") else None)


@pytest.mark.parametrize("version", ["beta", "v1"])
async def test_the_version_is_named_as_for_googles_sdk(serving, monkeypatch, version):
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", version)
    async with serving("Hi") as caller:
        assert (await caller.ask()).text == "Hi"


@pytest.mark.parametrize(
    ("date", "delay", "minutes"),
    [
        ("Fri, 15 Jan 2027 06:00:00 GMT", "47s", 120),
        ("Thu, 15 Jul 2027 06:00:00 GMT", "47s", 60),
        ("Sun, 07 Nov 2027 07:30:00 GMT", "47s", 24.5 * 60),  # The clocks go back on this day.
        ("Fri, 15 Jan 2027 08:00:05 GMT", "47s", 5),  # The reset is late.
        ("Fri, 15 Jan 2027 06:00:00 GMT", "18000s", 300),
    ],
)
async def test_a_days_quota_lasts_until_midnight_pacific_time(serving, date, delay, minutes):
    error = {"message": "Quota exceeded.", "details": [quota("Day")[0], {"retryDelay": delay}]}
    async with serving(Verbatim.error(429, error, {"date": date})) as caller:
        failure = await caller.failure()
    assert (failure.kind, failure.retry_after) == ("transient", minutes * 60)


async def test_a_model_with_no_free_tier_is_not_waited_for(serving):
    words = f"You exceeded your current quota. {'More at the manual. ' * 40}limit: 0, model: it"
    details = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]
    async with serving(Verbatim.error(429, {"message": words, "details": details})) as caller:
        failure = await caller.failure()
    assert failure.kind == "fatal"
    assert "turn on billing" in str(failure)
