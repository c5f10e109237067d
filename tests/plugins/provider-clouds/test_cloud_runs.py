"""Whole runs against a cloud on loopback, with the vendors' real credential libraries."""

import json
import subprocess
import sys

import pytest

from oceancode import Usage
from oceancode.testing import FastClock, Reply, call
from oceancode.testing.conformance import ProviderConformance, Subject

CLAUDES = [
    "bedrock/us.anthropic.claude-opus-5-6",
    "vertex/claude-opus-5-6",
    "azure/claude-opus-5-6",
]
OTHERS = ["bedrock/openai.gpt-6.2-sol", "vertex/gemini-4-hydrogen", "azure/prod=gpt-6.2-sol"]
LOOK = call("glob", pattern="*")
KEYS = dict.fromkeys(
    (
        "AWS_BEARER_TOKEN_BEDROCK",
        "VERTEX_ACCESS_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AZURE_OPENAI_API_KEY",
    ),
    "issued-token-1",
) | {"GOOGLE_CLOUD_PROJECT": "my-project"}
each_cloud = pytest.mark.parametrize("model", CLAUDES, ids=lambda name: name.partition("/")[0])


def token_of(seen):
    found = (seen.headers[name] for name in ("x-amz-security-token", "api-key", "authorization"))
    return int(next(filter(None, found)).rpartition("-")[2])


def told(run):
    return json.dumps(run.result, ensure_ascii=False)


@pytest.mark.parametrize("by_key", [True, False], ids=["key", "library"])
@pytest.mark.parametrize("model", CLAUDES + OTHERS)
async def test_a_run_thinks_is_capped_and_shows_no_token(
    project, home, env, cloud, signed_in, model, by_key
):
    project.write("token.txt", "issued-token-1")
    calls = [
        call("read", path="token.txt"),
        call("bash", command="echo found $(env | grep -c issued-tok)"),
    ]
    front = cloud([Reply(calls=calls, thinking="Hm."), Reply("Done.", usage=Usage(1000, 100))])
    env(**KEYS) if by_key else signed_in(front)
    run = await project.run("go", model=model, effort="high", max_cost=20, yes=True)
    assert run.result["reason"] == "done", told(run)
    assert [token_of(seen) for seen in front.seen] == [1, 1]
    assert '"high"' in json.dumps({**front.seen[0].body, "tools": None}).lower()
    assert all(event["cost"] > 0 for event in run.of("spend"))
    read, counted = front.scripted.requests[-1].results
    assert "[key hidden]" in read.text
    assert "found 0" in counted.text
    stored = "".join(file.read_text() for file in home.rglob("*.jsonl"))
    assert stored and "issued-token" not in stored + json.dumps(run.events)
    assert front.scripted.rejections == []


async def test_a_secret_that_commands_keep_is_hidden_in_their_output(project, env, cloud):
    front = cloud([call("bash", command="echo is $AWS_SECRET_ACCESS_KEY"), "Done."])
    env(AWS_REGION="us-east-1", AWS_ACCESS_KEY_ID="AKID", AWS_SECRET_ACCESS_KEY="long-secret")
    await project.run("go", model=CLAUDES[0], yes=True)
    assert "is [key hidden]" in front.scripted.requests[-1].last


@pytest.mark.parametrize(
    ("model", "thinking"),
    [("claude-sonnet-4-5@20250929", "enabled"), ("claude-opus-7", "adaptive")],
)
async def test_a_claude_that_our_table_lacks_thinks(project, env, cloud, model, thinking):
    front = cloud(["Done."])
    env(**KEYS)
    await project.run("go", model=f"vertex/{model}", effort="high")
    assert front.seen[0].body["thinking"]["type"] == thinking


@each_cloud
async def test_a_token_that_is_about_to_expire_is_replaced(project, cloud, signed_in, model):
    front = cloud([LOOK, "Done."])
    signed_in(front).set(lifetime=100)
    assert (await project.run("go", model=model)).result["reason"] == "done"
    first, second = map(token_of, front.seen)
    assert second > first


@each_cloud
@pytest.mark.parametrize(
    ("status", "ended", "reason"), [(401, {1}, "done"), (403, {1}, "done"), (401, {1, 2}, "failed")]
)
async def test_a_refused_token_is_replaced_once(
    project, cloud, signed_in, model, status, ended, reason
):
    front = cloud([LOOK, "Done."])
    signed_in(front)
    refusal = status, {"error": {"message": "The token has expired"}}
    front.refuse = lambda seen: len(front.seen) > 1 and token_of(seen) in ended and refusal
    run = await project.run("go", model=model)
    assert (run.result["reason"], [token_of(seen) for seen in front.seen]) == (reason, [1, 1, 2])
    assert (" login`" in told(run)) == (reason == "failed")


@pytest.mark.parametrize(
    ("model", "failure", "remedy"),
    [
        (CLAUDES[0], "the helper's session ended", "aws sts get-caller-identity"),
        (CLAUDES[1], "Token has been expired or revoked.", "gcloud auth application-default login"),
        (CLAUDES[2], "ERROR: AADSTS700082: The refresh token has expired", "run `az login`"),
    ],
)
async def test_a_login_that_ends_is_named_and_a_new_one_works(
    project, cloud, signed_in, capfd, model, failure, remedy
):
    front = cloud(["One.", "Two."])
    (issuer := signed_in(front)).set(lifetime=100)
    async with project.open(model=model) as driver:
        results = []
        for now in ("", failure, ""):
            issuer.set(failure=now)
            driver.prompt("go")
            results.append(await driver.until("result"))
    assert [result["reason"] for result in results] == ["done", "failed", "done"]
    assert failure[-20:-1] in str(results[1])
    assert remedy in str(results[1])
    assert capfd.readouterr().err == ""


async def test_an_outage_of_the_token_service_is_waited_out(project, cloud, signed_in, monkeypatch):
    monkeypatch.setattr("google.auth._exponential_backoff.time.sleep", lambda seconds: None)
    front = cloud(["Done."])
    issuer, outage = signed_in(front), [(503, {"error": "temporarily_unavailable"})] * 6
    front.issue_token = lambda: outage.pop() if outage else issuer.for_google()
    run = await project.run("go", model=CLAUDES[1])
    assert (run.result["reason"], outage) == ("done", [])
    assert run.of("retrying")


SSO = """\
[profile work]
region = us-east-1
sso_start_url = https://example.invalid/start
sso_region = us-east-1
sso_account_id = 1
sso_role_name = r
[profile guarded]
region = us-east-1
role_arn = arn:aws:iam::123456789012:role/r
mfa_serial = arn:aws:iam::123456789012:mfa/me
source_profile = plain
[profile plain]
aws_access_key_id = AKID
aws_secret_access_key = secret
"""


@pytest.mark.parametrize(
    ("model", "variables", "words"),
    [
        (CLAUDES[0], {}, "no AWS region is set; set AWS_REGION"),
        (CLAUDES[0], {"AWS_REGION": "us-east-1"}, "no AWS credentials were found"),
        (CLAUDES[0], {"AWS_REGION": "example.com/"}, "AWS_REGION is"),
        (CLAUDES[0], {"AWS_PROFILE": "work"}, "run `aws sso login --profile work`"),
        (CLAUDES[0], {"AWS_PROFILE": "guarded"}, "asks for an MFA code"),
        (CLAUDES[0], {"AWS_PROFILE": "typo"}, "aws configure list-profiles"),
        (OTHERS[0], {"AWS_BEDROCK_BASE_URL": "example"}, "AWS_BEDROCK_BASE_URL is not an address"),
        ("bedrock/amazon.nova-pro-v1:0", {}, "neither Claude nor GPT"),
        ("bedrock/=claude-opus-5-6", {}, "has no id"),
        (CLAUDES[1], {}, "no Google credentials were found; run `gcloud auth"),
        (CLAUDES[1], {"GOOGLE_APPLICATION_CREDENTIALS": "gone.json"}, "check the file that"),
        (CLAUDES[1], {"VERTEX_ACCESS_TOKEN": "k"}, "set GOOGLE_CLOUD_PROJECT"),
        (CLAUDES[1], {"CLOUD_ML_REGION": "US East"}, "CLOUD_ML_REGION is"),
        ("vertex/llama-4", {}, "neither Claude nor Gemini"),
        (CLAUDES[2], {"ANTHROPIC_FOUNDRY_RESOURCE": ""}, "set ANTHROPIC_FOUNDRY_RESOURCE"),
        (OTHERS[2], {"ANTHROPIC_FOUNDRY_RESOURCE": ""}, "set AZURE_OPENAI_ENDPOINT"),
        (CLAUDES[2], {}, "no Azure credentials were found; run `az login`"),
        (CLAUDES[2], {"AZURE_TOKEN_CREDENTIALS": "dev"}, "no Azure credentials were found"),
        (CLAUDES[2], {"AZURE_TOKEN_CREDENTIALS": "typo"}, "Invalid value for AZURE_TOKEN_CRED"),
    ],
)
async def test_what_is_missing_is_told_before_any_request(
    project, home, env, model, variables, words
):
    (home / ".aws").mkdir()
    (home / ".aws/config").write_text(SSO)
    env(**{"ANTHROPIC_FOUNDRY_RESOURCE": "r", **variables})
    run = await project.run("go", model=model)
    assert run.result["reason"] == "cannot-run"
    assert words in told(run)


@each_cloud
async def test_without_its_extra_a_cloud_needs_a_key(project, env, cloud, monkeypatch, model):
    cloud(["Done."])
    env(AWS_REGION="us-east-1")
    for module in ("aws_login", "google_login", "entra_login"):
        monkeypatch.setitem(sys.modules, f"oceancode_provider_clouds.{module}", None)
    run = await project.run("go", model=model)
    assert run.result["reason"] == "cannot-run"
    assert f"pip install '.[{model.partition('/')[0]}]'" in told(run)
    env(**KEYS)
    assert (await project.run("go", model=model)).result["reason"] == "done"


BEDROCK = [
    (403, "You don't have access to the model with the specified model ID.", "model catalog"),
    (404, "Model use case details have not been submitted for this account.", "model catalog"),
    (403, "User: arn:aws:iam::1:user/u is not authorized to perform: bedrock:X", "IAM policy"),
    (400, "The provided model identifier is invalid.", "list-inference-profiles"),
    (400, "Invocation of model ID m with on-demand throughput isn’t supported.", "bedrock/global."),
    (403, "Bearer Token has expired", "AWS_BEARER_TOKEN_BEDROCK"),
]
VERTEX = [
    (404, "Publisher Model `m` was not found or your project does not have access", "Model Garden"),
    (400, "Publisher Model `m` is not servable in region us-central1.", "sets another location"),
    (403, "Vertex AI API has not been used in project p before or it is disabled.", "services en"),
    (403, "Permission 'aiplatform.endpoints.predict' denied on resource", "roles/aiplatform.user"),
    (401, "Request had invalid authentication credentials.", "VERTEX_ACCESS_TOKEN"),
]
AZURE = [
    (404, "The API deployment for this resource does not exist.", "has a deployment named"),
    (401, "Access denied due to invalid subscription key or wrong API endpoint.", "_API_KEY is"),
    (401, "The principal `p` lacks the required data action", "Cognitive Services User"),
    (403, "Access denied due to Virtual Network/Firewall rules.", "connect from a network"),
    (403, "Key based authentication is disabled for this resource.", "az login"),
]


@pytest.mark.parametrize(
    ("model", "status", "body", "message", "remedy"),
    [
        (model, status, body, message, remedy)
        for refusals, *models in zip((BEDROCK, VERTEX, AZURE), CLAUDES, OTHERS, strict=True)
        for model in models
        for status, message, remedy in refusals
        for body in [
            {"message": message} if refusals is BEDROCK else {"error": {"message": message}}
        ]
    ],
)
async def test_a_refusal_has_the_clouds_words_and_remedy(
    project, env, cloud, model, status, body, message, remedy
):
    front = cloud([])
    front.refuse = lambda seen: (status, body)
    env(**KEYS)
    run = await project.run("go", model=model)
    assert (run.result["reason"], len(front.seen)) == ("failed", 1)
    assert f"{message.rstrip('.')}; " in told(run)
    assert remedy in told(run)
    assert told(run).count("; check") <= 1


@each_cloud
async def test_a_quota_that_names_its_reset_pauses_the_run(project, env, cloud, model):
    front = cloud(["Done."])
    refusals = [(429, {"error": {"message": "Quota exceeded. Please retry after 600 seconds."}})]
    front.refuse = lambda seen: refusals and refusals.pop()
    env(**KEYS)
    run = await project.run("go", model=model, clock=FastClock(skip=100))
    assert (run.result["reason"], len(run.of("paused"))) == ("done", 1)


async def test_bedrocks_daily_quota_names_no_reset_and_so_ends_with_a_remedy(project, env, cloud):
    project.configure(retry={"give_up_seconds": 0})
    cloud([]).refuse = lambda seen: (429, {"message": "Too many tokens per day, please wait."})
    env(**KEYS)
    assert "ask for a higher daily quota" in told(await project.run("go", model=CLAUDES[0]))


async def test_a_field_that_a_cloud_refuses_is_left_out(project, env, cloud):
    front = cloud(["Done."])
    refusal = (
        400,
        {"message": "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"},
    )
    front.refuse = lambda seen: b"eager_input_streaming" in seen.raw and refusal
    env(**KEYS)
    assert (await project.run("go", model=CLAUDES[0])).result["reason"] == "done"


class TestBedrock(ProviderConformance):
    """All three clouds share the code between the engine and a wire."""

    @pytest.fixture
    def subject(self, provider_specs):
        return Subject(provider_specs["bedrock"], wire="anthropic", model="anthropic.claude-x")


async def test_a_cloud_is_never_the_default(project, env):
    env(**KEYS, AWS_REGION="us-east-1", AWS_PROFILE="work", ANTHROPIC_FOUNDRY_RESOURCE="r")
    run = await project.run("go")
    assert "no model is set up" in told(run)
    assert "bedrock/" in told(run)


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5-6", CLAUDES[0]])
def test_no_credential_library_is_loaded_unless_it_is_needed(project, env, cloud, model):
    env(**cloud(["Done."]).scripted.env("anthropic"), **KEYS, AWS_PROFILE="work")
    code = "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules)); "
    code += "runpy.run_module('oceancode', run_name='__main__')"
    argv = [sys.executable, "-c", code, "-p", "go", "--model", model]
    done = subprocess.run(argv, cwd=project.root, input="", capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert done.returncode == 0
    assert not {"botocore", "google.auth", "azure.identity", "genai_prices"} & loaded
    assert any("provider_clouds." in name for name in loaded) == (model in CLAUDES)
