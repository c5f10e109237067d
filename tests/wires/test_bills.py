"""The money cap, where a provider's own figures come late or never."""

import pytest

from oceancode import ProviderError, Usage
from oceancode.testing import FastClock, Reply, ScriptedModel, call
from oceancode.testing.server import Verbatim


async def test_a_call_that_breaks_off_is_paid_for(wired, wire):
    broken = Reply(calls=[call("write", path="a", content="word " * 4000)], fault="drop")
    async with wired(wire, [broken, "Done."], bounds={"max_cost": 5}) as run:
        await run.prompt("Go")
    assert run.of("spend")[0]["source"] == "retries"
    assert run.of("spend")[0]["tokens"]["output"] >= 5000


async def test_reasoning_that_nobody_saw_cannot_pass_the_cap(project):
    clock, billed = FastClock(skip=100), []

    class Silent(ScriptedModel):
        async def stream(self, request):
            yield Usage()
            billed.append(request.max_output * 5 / 1e6)
            await clock.sleep(request.max_output / 100)
            raise ProviderError("transient", "dropped")

    run = await project.run("Go", Silent([]), clock=clock, max_cost=0.2)
    assert run.result["reason"] == "budget-exceeded"
    assert 0.1 < sum(billed) <= 0.2


async def test_a_price_that_the_provider_gives_serves_a_cap(wired):
    model = "anthropic/claude-haiku-4-5-20251001"
    async with wired("anthropic", ["Done."], model=model, bounds={"max_cost": 1}) as run:
        result = await run.prompt("Go")
    assert (result["reason"], result["cost"] > 0) == ("done", True)


@pytest.mark.parametrize("model", ["openai/unheard-of", "openrouter/unheard/of"])
async def test_a_price_that_nobody_gives_is_still_refused(wired, monkeypatch, model):
    async with wired("openai", [], model=model, bounds={"max_cost": 1}) as run:
        monkeypatch.setenv("OPENROUTER_BASE_URL", run.server.base_url("openai-compatible"))
        result = await run.prompt("Go")
    assert (result["reason"], run.server.requests) == ("cannot-run", [])


@pytest.mark.parametrize(("status", "is_paid"), [(504, True), (503, False)])
async def test_a_request_that_a_gateway_gave_up_on_is_paid_for(wired, wire, status, is_paid):
    script = [Verbatim.error(status, {"message": "upstream"}), "Done."]
    async with wired(wire, script, bounds={"max_cost": 5}) as run:
        result = await run.prompt("Go")
    reserved = run.of("reserved")[0]["cost"]
    assert result["spend"].get("retries", 0) == pytest.approx(reserved * is_paid)
