"""How much room a model is given to think and answer."""

import pytest

from oceancode.testing.script import Reply

CHAT = "openai-compatible"


@pytest.mark.parametrize("wire", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("effort", "limit"), [("low", 32_000), ("high", 64_000), ("xhigh", 128_000), ("max", 128_000)]
)
async def test_the_limit_grows_with_the_effort(wired, wire, effort, limit):
    async with wired(wire, ["Hi"], effort=effort) as run:
        await run.prompt("Go")
    assert run.server.requests[0].max_output == limit


@pytest.mark.parametrize("limit", [100_000, 2000])
async def test_a_limit_in_the_settings_holds(wired, limit):
    models = {"anthropic/claude-opus-5-6": {"max_output": limit}}
    async with wired("anthropic", ["Hi"], models=models) as run:
        await run.prompt("Go")
    assert run.server.requests[0].max_output == limit


async def test_a_model_that_thought_up_to_the_limit_gets_all_that_it_has(wired):
    async with wired("anthropic", [Reply(thinking="At length", stop="length"), "Hi"]) as run:
        await run.prompt("Go")
    assert [seen.max_output for seen in run.server.requests] == [32_000, 128_000]


@pytest.mark.parametrize(
    "facts", [{"max_model_len": 8192}, {"meta": {"n_ctx": 8192}}, {"context_window": 8192}]
)
async def test_the_listed_window_of_a_named_model_is_used(wired, facts):
    async with wired(CHAT, ["Hi"]) as run:
        listed = [{"id": "other", "max_model_len": 99_000}, {"id": "scripted", **facts}]
        run.server.documents["/v1/models"] = {"data": listed}
        await run.prompt("Go")
    assert run.server.requests[0].max_output == 2048


async def test_openrouters_default_has_room_though_its_lookup_fails(wired, monkeypatch):
    async with wired(CHAT, ["Hi"], model="openrouter/anthropic/claude-opus-5.6") as run:
        monkeypatch.setenv("OPENROUTER_BASE_URL", run.server.base_url(CHAT))
        await run.prompt("Go")
    assert run.server.requests[0].max_output >= 32_000
