"""The real llama.cpp server, with the 135M model."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from oceancode import (
    CannotRun,
    Endpoint,
    Message,
    ProviderError,
    Request,
    ToolResult,
    http_request,
)
from oceancode.model.http import close_connections
from oceancode.model.response import Response
from oceancode.targets import load
from oceancode.testing.conformance import user

pytestmark = [pytest.mark.llama, pytest.mark.timeout(900)]
gguf = pytest.importorskip("gguf")

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
WEATHER = {
    "name": "weather",
    "description": "The weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string", "enum": ["Paris"]}},
        "required": ["city"],
    },
}
# SmolLM2's own template drops tools. The made-up exchange is there for a tiny model to imitate.
TOOL_TEMPLATE = r"""
{%- macro turn(role, text) %}
  {{- '<|im_start|>' + role + '\n' + text + '<|im_end|>\n' }}
{%- endmacro %}
{%- set example = '{"name": "weather", "arguments": {"city": "Paris"}}' %}
{%- if tools %}
  {{- turn('system', 'Tools: ' + tools | tojson) }}
  {%- for _ in range(3) %}
    {{- turn('user', 'Weather in Paris?') }}
    {{- turn('assistant', '<tool_call>\n' + example + '\n</tool_call>') }}
  {%- endfor %}
{%- endif %}
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"""


@pytest.fixture(scope="module")
def weights(provider_specs):
    from oceancode_provider_local.weights import obtain

    return obtain(TINY, lambda *_: None)


@pytest.fixture
async def local(provider_specs):
    provider, wire = (
        load(provider_specs["local"].target)(),
        load(provider_specs["openai-compatible"].target)(),
    )

    async def ready(model):
        endpoint = Endpoint("local", wire=lambda _: wire)
        info = provider_specs["local"].models["smollm2-135m"]
        info = info if model == "smollm2-135m" else replace(info, context=1024, traits={})
        model, info = await provider.prepare(str(model), info, endpoint, lambda *_: None)
        return provider, Request(model, info, endpoint, "Be brief.", [], max_output=40)

    yield ready
    await provider.close()
    await close_connections()
    assert not children()


def children(pid=None):
    own = psutil.Process(pid).children()
    return [each for each in own if "-P" in (each.as_dict(["cmdline"])["cmdline"] or ())]


async def ask(provider, request, *messages, **fields):
    response = Response()
    await response.gather(provider, replace(request, messages=messages, **fields), lambda _: None)
    return response


async def test_the_converted_model_makes_sense_and_is_back_after_a_crash(local):
    provider, request = await local("smollm2-135m")
    assert request.info.traits["small"]
    [child] = children()
    child.kill()
    while provider._servers["smollm2-135m"]._process.returncode is None:
        await asyncio.sleep(0.01)
    question = user("What is the capital of France?")
    response = await ask(provider, request, question, tools=[WEATHER])
    assert "Paris" in response.text
    assert response.usage.input > 0 < response.usage.output


async def test_overflow_the_output_limit_and_a_verdict(local, weights):
    provider, request = await local(weights)
    with pytest.raises(ProviderError) as caught:
        await ask(provider, request, user("word " * 2000))
    assert caught.value.kind == "overflow"
    cut = await ask(provider, request, user("Tell a long story."), max_output=3)
    assert (cut.finish.reason, cut.usage.output) == ("length", 3)
    verdict = {"name": "verdict", "parameters": {"properties": {}}}
    judged = await ask(provider, request, user("Is 1 + 1 = 2?"), tools=[verdict], max_output=400)
    assert json.loads(judged.calls[0].arguments)["passed"] in (True, False)


async def test_the_server_holds_a_choice_to_its_grammar_and_heeds_a_bias(local):
    from oceancode_provider_local.small.asking import Asker

    provider, request = await local("smollm2-135m")
    model = Asker(provider, request)
    names = ["größe.txt", "説明.md", "説明.md, größe.txt"]
    assert await model.choose("answer", "Tell a story.", names) in names
    for word in ("Yes", "No"):
        bias = [[word, 50.0]]
        assert await model.choose("answer", "Is it?", ["Yes", "No"], logit_bias=bias) == word


async def test_a_large_model_gets_the_request_as_it_is(local, weights, monkeypatch):
    from oceancode_provider_local.server import Server

    start = Server.start

    async def as_if_large(server, progress):
        return replace(await start(server, progress), parameters=10**10, takes_tools=True)

    monkeypatch.setattr(Server, "start", as_if_large)
    provider, request = await local(weights)
    fields = {"system": "word " * 200, "tools": [WEATHER], "max_output": 2}
    response = await ask(provider, request, user("Hello"), **fields)
    assert request.info.context == 1024
    assert response.usage.input > 200


async def test_the_server_is_on_loopback_behind_a_key_that_others_cannot_see(weights):
    from oceancode_provider_local.server import Server

    server = Server(str(weights), 512)
    try:
        address = await server.start(lambda *_: None)
        [child] = children()
        assert address.key not in f"{child.cmdline()} {child.environ()}"
        assert {each.laddr.ip for each in child.net_connections()} == {"127.0.0.1"}
        keyless = await http_request("POST", f"{address.url}/v1/chat/completions", body={})
        assert keyless.status == 401
    finally:
        await server.stop()
        await close_connections()


@pytest.mark.parametrize("moment", ["Converting", "ready"])
def test_the_child_dies_with_a_killed_parent(weights, moment, tmp_path, monkeypatch):
    from huggingface_hub.constants import HF_HOME

    if moment == "Converting":
        monkeypatch.setenv("HF_HOME", HF_HOME)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        if sys.platform != "linux":
            pytest.skip("the cache folder cannot be moved")
    program = f"""
import asyncio, sys
sys.path[:] = {sys.path!r}
from oceancode_provider_local.server import Server
async def main():
    server = Server({TINY if moment == "Converting" else str(weights)!r}, 512)
    await server.start(lambda label, *_: print(label, flush=True))
    print("ready", flush=True)
    await asyncio.sleep(600)
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        next(line for line in parent.stdout if line.decode().startswith(moment))
        [child] = children(parent.pid)
        parent.kill()
    child.wait(60)
    assert not list(tmp_path.rglob("*.link"))


async def test_an_interrupted_start_leaves_no_process(local, weights):
    starting = asyncio.create_task(local(weights))
    while not children():
        await asyncio.sleep(0.01)
    starting.cancel()
    await asyncio.wait([starting])
    assert not children()


async def test_a_damaged_file_is_explained(local, weights, tmp_path):
    half = tmp_path / "half.gguf"
    with weights.open("rb") as whole:
        half.write_bytes(whole.read(5_000_000))
    with pytest.raises(CannotRun, match="check that the file is whole") as caught:
        await local(half)
    assert "Traceback" not in str(caught.value)


@pytest.fixture(scope="module")
def tool_server(weights):
    program = f"""
import sys
sys.path[:] = {sys.path!r}
import xllamacpp
from oceancode_provider_local.child import parameters
params = parameters({str(weights)!r}, 2048, "test-key")
params.chat_template, params.sampling.temp = {TOOL_TEMPLATE!r}, 0
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as server:
        yield server.stdout.readline().strip()
        server.kill()


@pytest.mark.parametrize(
    ("prefix", "path"), [("openai-compatible", "/v1"), ("anthropic", ""), ("openai", "/v1")]
)
async def test_a_tool_round_trip_on_each_route(provider_specs, tool_server, prefix, path):
    provider, endpoint = (
        load(provider_specs[prefix].target)(),
        Endpoint(prefix, tool_server + path, "test-key"),
    )
    model, info = await provider.prepare(
        "m", provider_specs[prefix].unknown_model, endpoint, lambda *_: None
    )
    request = Request(model, info, endpoint, "", [], [WEATHER], max_output=40, cache_key="k")
    question = user("Weather in Paris?")
    first = await ask(provider, request, question)
    # llama.cpp may drop a request that follows at once on the same connection.
    await close_connections()
    call = first.calls[0]
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Paris"})
    result = user(ToolResult(call.id, call.name, "It is sunny. " * 30))
    second = await ask(provider, request, question, Message("assistant", (call,)), result)
    await close_connections()
    assert second.text or second.calls
    assert second.usage.input > first.usage.input + 100
