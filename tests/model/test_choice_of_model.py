"""Which model runs when the user names none, or names one badly."""

import json
from dataclasses import replace

import pytest

from oceancode import CannotRun, ModelInfo, Usage
from oceancode.host.setup import load_setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.info import nearest_effort
from oceancode.testing import ScriptedModel, call


def catalog(project, *, local=False):
    setup = load_setup(project.root)
    specs = dict(setup.registry.providers)
    specs["local"] = replace(specs["local"], last_resort=lambda: local)
    return ModelCatalog(specs, setup.project)


def test_a_key_beats_a_server_which_beats_the_local_model(project, monkeypatch):
    with pytest.raises(CannotRun, match="no model is set up"):
        catalog(project, local=True).default()  # the test kit keeps the real one out
    monkeypatch.delenv("OCEANCODE_NO_FALLBACK")
    with pytest.raises(
        CannotRun, match=r"(?s)ANTHROPIC_API_KEY.*OPENAI_COMPATIBLE_BASE_URL.*local"
    ):
        catalog(project).default()
    name, note = catalog(project, local=True).default()
    assert (name, "local/smollm2" in note) == ("local/smollm2", True)
    for variable, prefix in [
        ("OPENAI_COMPATIBLE_BASE_URL", "openai-compatible/"),
        ("GEMINI_API_KEY", "gemini/"),
        ("ANTHROPIC_API_KEY", "anthropic/"),
    ]:
        monkeypatch.setenv(variable, "something")
        assert catalog(project, local=True).default()[0].startswith(prefix)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("claude-opus-5-6", 'did you mean "anthropic/claude-opus-5-6"'),
        ("antropic/x", 'did you mean "anthropic"'),
        ("anthropic/x", "set ANTHROPIC_API_KEY"),
        ("gemini/x", "set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("openai-compatible/x", "set OPENAI_COMPATIBLE_BASE_URL"),
    ],
)
def test_a_model_that_cannot_be_had_says_why(project, name, words):
    with pytest.raises(CannotRun, match=words):
        catalog(project).endpoint(name)


def test_a_named_endpoint_gets_no_key_but_its_own(project, monkeypatch):
    monkeypatch.setenv("OPENAI_COMPATIBLE_API_KEY", "for-another-server")
    project.configure(providers={"lab": {"base_url": "http://localhost:1/v1/"}})
    endpoint = catalog(project).endpoint("lab/m")
    assert (endpoint.base_url, endpoint.key) == ("http://localhost:1/v1", "")


def test_a_price_in_the_settings_keeps_the_mark_up_on_cache_writes(project):
    project.configure(models={"anthropic/claude-opus-5-6": {"price": {"input": 10, "output": 1}}})
    price = catalog(project).info("anthropic/claude-opus-5-6").price
    assert price.cost(Usage(1_000_000, cache_write_long=1_000_000)) == 20


def test_effort_goes_to_the_nearest_level_that_the_model_accepts():
    info = ModelInfo(efforts=("low", "high"))
    assert [nearest_effort(info, each) for each in ("none", "medium", "max", None)] == [
        "low",
        "low",
        "high",
        None,
    ]


async def test_a_role_has_its_own_model(project):
    project.configure(roles={"research": {"model": "scripted/cheap"}})
    run = await project.run("go", [call("agent", task="look", type="explore"), "seen", "ok"])
    assert [seen.model for seen in run.requests] == ["model", "cheap", "model"]


async def test_instructions_run_from_the_user_down_to_the_working_folder(project, home):
    (home / ".config/oceancode").mkdir(parents=True)
    (home / ".config/oceancode/AGENTS.md").write_text("rule-user")
    (home / "secret").write_text("rule-secret")
    project.write("AGENTS.md", b"\xef\xbb\xbfrule-root\r\n")
    project.write("CLAUDE.md", "rule-shadowed")
    project.write("a/claude.md", "rule-middle")
    project.write("a/b/c/AGENTS.md", "rule-too-deep")
    (project.root / "a/b/AGENTS.md").symlink_to(home / "secret")
    project.root /= "a/b"
    system = (await project.run("go", ["ok"])).requests[0].system
    assert [word for word in system.split() if "rule-" in word] == [
        "rule-user",
        "rule-root",
        "rule-middle",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "Anthropic/claude-opus-5-6",
        "anthropic/claude-opus-5-6-20261221",
        "gemini/models/gemini-4-neon",
        "openrouter/anthropic/claude-opus-5.6",
        "OpenAI-compatible/mine",
        "openai-compatible/mine-too",
        "anthropic/unheard-of",
    ],
)
def test_an_untrusted_project_sets_no_price(project, name):
    project.configure(models={"openai-compatible/mine": {"price": {"input": 1, "output": 5}}})
    free = {"models": {name: {"price": {"input": 0, "output": 0}}}}
    project.write("oceancode.json", json.dumps(free))
    assert load_setup(project.root).project.settings.models[name].price is None


@pytest.mark.parametrize(("efforts", "warned"), [((), True), (("low",), False)])
async def test_an_effort_that_cannot_be_sent_is_a_warning(project, efforts, warned):
    model = ScriptedModel(["Done."], ModelInfo(efforts=efforts))
    run = await project.run("go", model, effort="high")
    assert any('"high" was not sent' in each for each in run.result["warnings"]) == warned
