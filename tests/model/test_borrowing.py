"""A provider that borrows a wire gets what the wire knows, and its token stays hidden."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from oceancode import ModelInfo, Price, Provider, ProviderSpec, Request, Usage, hookimpl
from oceancode.host.setup import load_setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.http import close_connections
from oceancode.model.info import nearest_effort
from oceancode.redaction import Secrets
from oceancode.testing import Reply, call
from oceancode.testing.caller import user
from oceancode.testing.server import WIRES, ScriptedServer

TOKEN = "fetched-token-0123456789"
CLAUDE = "gateway/claude-opus-5-6"


def borrower(wire):
    class Borrower(Provider):
        def stream(self, request):
            endpoint = replace(request.endpoint, key=TOKEN)
            return endpoint.wire(wire).stream(replace(request, endpoint=endpoint))

    return Borrower


class Thorough(borrower("anthropic")):
    async def prepare(self, model, info, endpoint, progress):
        endpoint = replace(endpoint, key="token-for-prepare")
        return await endpoint.wire("anthropic").prepare(model, info, endpoint, progress)

    async def refresh(self, request):
        endpoint = replace(request.endpoint, key="token-for-refresh")
        return await endpoint.wire("anthropic").refresh(replace(request, endpoint=endpoint))


def gateway(server, wire, target=None, **fields):
    spec = ProviderSpec("gateway", target or borrower(wire), base_url=server.base_url(wire))
    return replace(spec, **fields)


def installed(spec):
    return {"gateway": SimpleNamespace(oceancode_providers=hookimpl(lambda: [spec]))}


@pytest.fixture
async def catalog_with(project):
    def make(spec, secrets=None):
        setup = load_setup(project.root)
        return ModelCatalog({**setup.registry.providers, spec.prefix: spec}, setup.project, secrets)

    yield make
    await close_connections()


def request_to(model, **fields):
    return Request(model.id, model.info, model.endpoint, "", [user("Hello")], **fields)


def without_history(body):
    history = ("messages", "input", "contents", "system", "instructions", "systemInstruction")
    return {key: value for key, value in body.items() if key not in history and "cache" not in key}


@pytest.mark.parametrize("wire", WIRES)
async def test_a_borrower_sends_what_the_wires_own_provider_does(project, monkeypatch, wire):
    project.write("a.txt", "a")
    with ScriptedServer([call("read", path="a.txt"), "ok"] * 2) as server:
        for name, value in server.env(wire).items():
            monkeypatch.setenv(name, value)
        await project.run("go", model=server.model(wire), effort="max")
        name = server.model(wire).replace(wire, "gateway", 1)
        await project.run("go", model=name, effort="max", plugins=installed(gateway(server, wire)))
    _, own, first, second = (without_history(seen.body) for seen in server.requests)
    # A gateway is not known to have its wire's web search.
    assert "search" not in server.requests[-1].tools
    assert {**second, "tools": None} == {**own, "tools": None}
    level = {"openai-compatible": '"high"', "gemini": '"XHIGH"'}.get(wire, '"max"')
    assert level in json.dumps({**first, "tools": None})


@pytest.mark.parametrize("wire", WIRES)
async def test_a_fetched_token_reaches_no_log_event_or_request(project, home, wire):
    project.write("token.txt", TOKEN)
    with ScriptedServer([call("read", path="token.txt"), Reply(fault="bad-key")]) as server:
        run = await project.run("go", model="gateway/m", plugins=installed(gateway(server, wire)))
    assert "[key hidden]" in server.requests[-1].last
    assert TOKEN not in json.dumps([run.events, run.result])
    stored = b"".join(file.read_bytes() for file in home.rglob("*.jsonl"))
    assert stored and TOKEN.encode() not in stored


async def test_prepare_and_refresh_hide_their_tokens_and_keep_the_borrowers_price(catalog_with):
    secrets, own = Secrets(), ModelInfo(price=Price(7, 9))
    with ScriptedServer([]) as server:
        catalog = catalog_with(gateway(server, "anthropic", Thorough, unknown_model=own), secrets)
        model = await catalog.ready(CLAUDE, print)
        await model.provider.refresh(request_to(model, effort="low"))
    assert secrets.redact("token-for-prepare token-for-refresh") == "[key hidden] [key hidden]"
    assert server.refreshes[0].body["output_config"] == {"effort": "low"}
    assert model.info.price == own.price


async def test_a_token_in_a_header_is_hidden(catalog_with):
    secrets, headers = Secrets(), {"X-Auth": "Bearer header-token", "X-Title": "plain-words"}
    with ScriptedServer(["ok"]) as server:
        own = ModelInfo(traits={"headers": headers})
        catalog = catalog_with(gateway(server, "openai-compatible", unknown_model=own), secrets)
        model = await catalog.ready("gateway/m", print)
        [part async for part in model.provider.stream(request_to(model))]
    assert secrets.redact("header-token plain-words") == "[key hidden] plain-words"


@pytest.mark.parametrize(
    ("own", "settings", "effort", "limit"),
    [
        (ModelInfo(), {}, {"effort": "max"}, 8192),
        (ModelInfo(efforts=()), {}, None, 8192),
        (ModelInfo(efforts=("low",), max_output=500), {}, {"effort": "low"}, 500),
        (None, {"efforts": ["high"], "max_output": 8192}, {"effort": "high"}, 8192),
    ],
)
async def test_what_the_borrower_or_the_user_states_wins(project, own, settings, effort, limit):
    project.configure(models={CLAUDE: settings})
    with ScriptedServer([call("glob", pattern="*"), "ok"]) as server:
        plugins = installed(gateway(server, "anthropic", unknown_model=own))
        await project.run("go", model=CLAUDE, effort="max", plugins=plugins)
    last = server.requests[-1]
    assert (last.body.get("output_config"), last.max_output) == (effort, limit)


async def test_a_borrower_gets_no_price_but_the_users_with_the_mark_up_on_cache_writes(project):
    reply = Reply("ok", usage=Usage(1_000_000, 1, cache_write=1_000_000))
    with ScriptedServer([reply, reply]) as server:
        plugins = installed(gateway(server, "anthropic"))
        unpriced = await project.run("go", model=CLAUDE, plugins=plugins)
        project.configure(models={CLAUDE: {"price": {"input": 4, "output": 0}}})
        priced = await project.run("go", model=CLAUDE, plugins=plugins)
    assert [run.of("spend")[0]["cost"] for run in (unpriced, priced)] == [None, 5]


async def test_a_model_that_takes_no_effort_is_known_as_such_after_a_request(catalog_with):
    with ScriptedServer(["ok"]) as server:
        model = await catalog_with(gateway(server, "openai")).ready("gateway/gpt-4.1", print)
        [part async for part in model.provider.stream(request_to(model, effort="high"))]
    assert "reasoning" not in server.requests[0].body
    assert nearest_effort(model.info, "high") is None


async def test_the_wire_resolves_the_first_listed_model(project):
    with ScriptedServer(["ok"]) as server:
        server.documents["/v1/models"] = {"data": [{"id": "listed"}]}
        plugins = installed(gateway(server, "openai-compatible"))
        await project.run("go", model="gateway/default", plugins=plugins)
    assert server.requests[0].model == "listed"


async def test_a_named_endpoint_has_the_table_that_it_is_like_but_no_price(project, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "key-of-the-lab")
    project.write("key.txt", f"key-of-the-lab {TOKEN}")
    row = ModelInfo(max_output=777, efforts=("low",), price=Price(1, 1))
    with ScriptedServer([call("read", path="key.txt"), "ok"]) as server:
        url = server.base_url("openai-compatible")
        lab = {"base_url": url, "like": "gateway", "key_variable": "LAB_KEY"}
        project.configure(providers={"lab": lab})
        plugins = installed(gateway(server, "openai-compatible", models={"m": row}))
        run = await project.run("go", model="lab/m", effort="high", plugins=plugins)
    first, second = server.requests
    assert (first.body["reasoning_effort"], first.max_output) == ("low", 777)
    assert "[key hidden] [key hidden]" in second.last
    assert run.of("spend")[0]["cost"] is None
