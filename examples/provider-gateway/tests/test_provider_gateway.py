import pytest
from oceancode_provider_gateway import oceancode_providers

from oceancode.testing import Reply, call
from oceancode.testing.conformance import ProviderConformance, Subject
from oceancode.testing.server import ScriptedServer

REFUSED = Reply(fault="bad-key")


@pytest.fixture
def subject(home, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN_COMMAND", f"echo >> ~/calls; echo {ScriptedServer.key}")
    return Subject(oceancode_providers()[0], wire="openai-compatible")


class TestGateway(ProviderConformance):
    """The gateway does what the engine relies on in any provider."""


@pytest.mark.parametrize(
    ("replies", "reason", "tokens"),
    [
        (["Done."], "done", 1),
        ([REFUSED, "Done."], "done", 2),
        ([REFUSED, REFUSED], "failed", 2),
        ([Reply(fault="no-credit")], "failed", 1),
    ],
)
async def test_a_token_that_ends_is_replaced_once(project, monkeypatch, replies, reason, tokens):
    command = "echo >> ~/calls; echo token-number-$(grep -c '' ~/calls)"
    monkeypatch.setenv("GATEWAY_TOKEN_COMMAND", command)
    with ScriptedServer([call("glob", pattern="*"), *replies]) as server:
        monkeypatch.setenv("GATEWAY_URL", server.base_url("openai-compatible"))
        run = await project.run("Look around", model="gateway/m", effort="high")
    assert run.result["reason"] == reason
    assert server.headers["authorization"] == f"Bearer token-number-{tokens}"
    assert server.requests[-1].body["reasoning_effort"] == "high"
    assert ("check GATEWAY_TOKEN_COMMAND" in str(run.result)) == (replies[-1] == REFUSED)


async def test_a_command_that_fails_is_final(subject, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN_COMMAND", "false")
    async with subject.serving([]) as caller:
        assert (await caller.failure()).kind == "fatal"
