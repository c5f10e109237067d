"""Each cloud is sent what its vendor's SDK sends. Both requests are caught before any socket."""

import json
from contextlib import suppress
from datetime import datetime

import anthropic
import httpx
import httpx2
import openai
import pytest
from google import genai
from openai.providers import bedrock

from oceancode import ProviderError, Request
from oceancode.testing.caller import user

AUTH = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token")
HEADERS = (*AUTH, "x-goog-user-project", "anthropic-version", "content-type")
SHAPE = ("model", "anthropic_version", "stream")
AWS = {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "token"}


class Caught(BaseException):
    """This is no `Exception`, so that no SDK tries again."""


def caught_from(send, library=httpx2):
    def catch(request):
        requests.append(request)
        raise Caught

    requests = []
    with suppress(Caught):
        send(library.Client(transport=library.MockTransport(catch)))
    return requests[0]


def claude(client_class, model, stream=True, **options):
    messages = [{"role": "user", "content": "Hi"}]
    streaming = {"stream": True} if stream else {}
    return caught_from(
        lambda http: client_class(http_client=http, **options).messages.create(
            model=model, max_tokens=9, messages=messages, **streaming
        )
    )


def gpt(client_class, model, **options):
    return caught_from(
        lambda http: client_class(http_client=http, **options).responses.create(
            model=model, input="Hi", stream=True
        )
    )


def gemini(model):
    def send(http):
        client = genai.Client(vertexai=True, http_options={"httpx_client": http})
        next(client.models.generate_content_stream(model=model, contents="Hi"))

    return caught_from(send, httpx)


@pytest.fixture
def ours(catalog, monkeypatch):
    def catch(request, *_):
        requests.append(request)
        raise ProviderError("fatal", "caught")

    async def send(name, *, stream=True):
        model = await catalog().ready(name, print)
        request = Request(model.id, model.info, model.endpoint, "", [user("Hi é")])
        with pytest.raises(ProviderError, match="caught"):
            await (
                anext(model.provider.stream(request)) if stream else model.provider.refresh(request)
            )
        return requests[-1]

    requests = []
    monkeypatch.setattr("oceancode.model.sending.events_of", catch)
    monkeypatch.setattr("oceancode.model.sending.response_to", catch)
    return send


def essence(request, *ignored):
    body = json.loads(request.content)
    headers = {name: request.headers.get(name) for name in HEADERS if name not in ignored}
    return request.method, str(request.url), headers, {key: body.get(key) for key in SHAPE}


async def test_bedrock_with_a_key(env, ours):
    env(AWS_REGION="eu-west-1", AWS_BEARER_TOKEN_BEDROCK="bedrock-key", ANTHROPIC_API_KEY="other")
    theirs = claude(anthropic.AnthropicBedrockMantle, "anthropic.claude-opus-5-6")
    assert essence(await ours("bedrock/anthropic.claude-opus-5-6")) == essence(theirs)
    assert essence(await ours("bedrock/claude-opus-5-6")) == essence(theirs)
    for model, host in [("openai.gpt-6.2-sol", "mantle"), ("us.openai.gpt-6.2-sol", "runtime")]:
        theirs = gpt(openai.OpenAI, model, provider=bedrock(endpoint=host))
        assert essence(await ours(f"bedrock/{model}")) == essence(theirs)


@pytest.mark.parametrize(
    ("model", "host"),
    [
        ("openai.gpt-6.2-sol", "mantle"),
        ("global.openai.gpt-6.2-sol", "runtime"),
        ("anthropic.claude-opus-5-6", "mantle"),
        ("us.anthropic.claude-opus-5-6", "runtime"),
    ],
)
async def test_bedrock_with_a_signature(env, ours, monkeypatch, model, host):
    from openai.lib._bedrock_auth import BedrockAwsAuth, BedrockAwsAuthConfig

    env(AWS_DEFAULT_REGION="us-east-2", **AWS)
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: datetime(2026, 12, 1))
    mine = await ours(f"bedrock/{model}")
    theirs = gpt(openai.OpenAI, model, provider=bedrock(endpoint=host))
    if "claude" in model:
        # Anthropic's SDK signs only through boto3, so OpenAI's stands in for it at the same host.
        assert mine.url == f"https://{theirs.url.host}/anthropic/v1/messages"
    else:
        assert essence(mine, "authorization") == essence(theirs, "authorization")
    scope = theirs.headers["authorization"].split()[1]
    assert mine.headers["authorization"].split()[1] == scope
    # The SDK signs its own headers too, so its signer is given our request to compare in full.
    signer = BedrockAwsAuth(BedrockAwsAuthConfig("us-east-2", "default", scope.split("/")[3]))
    signed = signer.sign(method="POST", url=mine.url, headers=mine.headers, body=mine.content)
    assert mine.headers == {name.lower(): value for name, value in signed.items()}


@pytest.mark.parametrize("location", ["global", "us", "eu", "us-east5"])
async def test_vertex(env, ours, cloud, signed_in, monkeypatch, location):
    issuer = signed_in(cloud([]))
    monkeypatch.delenv("ANTHROPIC_VERTEX_BASE_URL")
    monkeypatch.delenv("GOOGLE_VERTEX_BASE_URL")
    env(CLOUD_ML_REGION=location, GOOGLE_CLOUD_LOCATION=location, GOOGLE_API_KEY="for-gemini-api")
    env(ANTHROPIC_VERTEX_PROJECT_ID="for-claude", GOOGLE_CLOUD_PROJECT="for-gemini")
    for model, stream in [("claude-haiku-4-5@20251001", True), ("claude-opus-5-6", False)]:
        issuer.set(issued=0)
        theirs = claude(anthropic.AnthropicVertex, model, stream)
        issuer.set(issued=0)
        assert essence(await ours(f"vertex/{model}", stream=stream)) == essence(theirs)
    issuer.set(issued=0)
    theirs = gemini("gemini-4-hydrogen")
    issuer.set(issued=0)
    assert essence(await ours("vertex/gemini-4-hydrogen")) == essence(theirs)


async def test_vertex_with_a_key(env, ours):
    env(GOOGLE_API_KEY="express-key")
    assert essence(await ours("vertex/gemini-4-neon")) == essence(gemini("gemini-4-neon"))
    env(VERTEX_ACCESS_TOKEN="token", ANTHROPIC_VERTEX_PROJECT_ID="p", CLOUD_ML_REGION="global")
    theirs = claude(anthropic.AnthropicVertex, "claude-opus-5-6", access_token="token")
    assert essence(await ours("vertex/claude-opus-5-6")) == essence(theirs)


@pytest.mark.parametrize("by_key", [True, False])
async def test_azure(env, ours, cloud, signed_in, monkeypatch, by_key):
    issuer = signed_in(cloud([]))
    monkeypatch.delenv("ANTHROPIC_FOUNDRY_BASE_URL")
    env(ANTHROPIC_FOUNDRY_RESOURCE="one", AZURE_OPENAI_ENDPOINT="https://two.openai.azure.com/")
    options = {} if by_key else {"azure_ad_token_provider": lambda: "issued-token-1"}
    if by_key:
        env(ANTHROPIC_FOUNDRY_API_KEY="key-one", AZURE_OPENAI_API_KEY="key-two")
    theirs = claude(anthropic.AnthropicFoundry, "Prod", **options)
    assert essence(await ours("azure/Prod=claude-opus-5-6")) == essence(theirs)
    issuer.set(issued=0)
    base = "https://two.openai.azure.com/openai/v1"
    theirs = gpt(openai.AzureOpenAI, "Prod", base_url=base, api_version="v1", **options)
    # The v1 path needs no version, but this client insists on one.
    theirs.url = theirs.url.copy_remove_param("api-version")
    assert essence(await ours("azure/Prod")) == essence(theirs)


FOUNDRY = "https://r.services.ai.azure.com"
ARN = "arn:aws:bedrock:ap-south-1:123456789012:application-inference-profile/abc"


@pytest.mark.parametrize(
    ("model", "variables", "url", "key"),
    [
        (
            f"bedrock/{ARN}=claude-opus-5-6",
            {"AWS_REGION": "us-east-1"},
            "https://bedrock-runtime.ap-south-1.amazonaws.com/anthropic/v1/messages",
            None,
        ),
        (
            "bedrock/anthropic.claude-haiku-4-5-20251001-v1:0",
            {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "https://private.example/"},
            "https://private.example/anthropic/v1/messages",
            None,
        ),
        (
            "azure/claude-opus-5-6",
            {"AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.com", "AZURE_OPENAI_API_KEY": "k"},
            f"{FOUNDRY}/anthropic/v1/messages",
            "k",
        ),
        (
            "azure/gpt-6-sol",
            {"ANTHROPIC_FOUNDRY_RESOURCE": "r", "ANTHROPIC_FOUNDRY_API_KEY": "k"},
            "https://r.openai.azure.com/openai/v1/responses",
            "k",
        ),
        *(
            (
                "azure/gpt-6-sol",
                {"AZURE_OPENAI_ENDPOINT": FOUNDRY + pasted, "AZURE_OPENAI_API_KEY": "k"},
                f"{FOUNDRY}/openai/v1/responses",
                "k",
            )
            for pasted in ("/openai/v1/", "/api/projects/p", "/openai/responses?api-version=1")
        ),
    ],
)
async def test_an_address_is_found_from_what_the_user_has(env, ours, model, variables, url, key):
    env(AWS_BEARER_TOKEN_BEDROCK="key", **variables)
    sent = await ours(model)
    assert (sent.url, sent.headers.get("api-key")) == (url, key)


async def test_a_key_goes_to_no_other_resource(env, ours, cloud, signed_in):
    signed_in(cloud([]))
    env(ANTHROPIC_FOUNDRY_BASE_URL=f"{FOUNDRY}/anthropic", ANTHROPIC_FOUNDRY_API_KEY="for-r")
    env(AZURE_OPENAI_ENDPOINT="https://other.openai.azure.com")
    assert "for-r" not in str((await ours("azure/gpt-6-sol")).headers)


@pytest.mark.parametrize("like", ["bedrock", "vertex", "azure"])
async def test_a_named_endpoint_gets_no_credential_but_its_own(
    env, ours, project, cloud, signed_in, like
):
    issuer = signed_in(cloud([]))
    env(AWS_BEARER_TOKEN_BEDROCK="k", ANTHROPIC_FOUNDRY_API_KEY="k", GOOGLE_CLOUD_PROJECT="p")
    named = {"base_url": "https://gateway.example", "like": like}
    project.configure(providers={"bare": named, "keyed": {**named, "key_variable": "OWN"}})
    env(OWN="own-key")
    bare, keyed = await ours("bare/claude-opus-5-6"), await ours("keyed/claude-opus-5-6")
    assert bare.url.startswith("https://gateway.example/")
    assert set(bare.headers) <= {"anthropic-version", "content-type"}
    assert "own-key" in str(keyed.headers)
    assert issuer.state["issued"] == 0


@pytest.mark.parametrize("prefix", ["bedrock", "vertex", "azure"])
async def test_an_endpoint_of_the_users_keeps_a_clouds_name_and_its_wire(
    env, ours, project, prefix
):
    env(AWS_BEARER_TOKEN_BEDROCK="k", AZURE_OPENAI_API_KEY="k", VERTEX_ACCESS_TOKEN="k")
    project.configure(providers={prefix: {"base_url": "https://own.example", "like": "anthropic"}})
    sent = await ours(f"{prefix}/claude-opus-5-6")
    assert (sent.url, "authorization" in sent.headers) == ("https://own.example/v1/messages", False)
