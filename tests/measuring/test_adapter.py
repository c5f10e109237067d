"""The adapter's choices, against what Ocean Code really reads and says."""

import json

from oceancode.cli.exit_codes import exit_code
from oceancode.testing import Reply
from oceancode.testing.server import ScriptedServer


def ask(harbor, folder, cases):
    """Each case is a question's name, its arguments, and the answer or words in it."""
    (folder / "questions.json").write_text(json.dumps([case[:2] for case in cases]))
    harbor("python", "-m", "questions")
    answers = json.loads((folder / "answers.json").read_text())
    for (name, arguments, expected), answer in zip(cases, answers, strict=True):
        assert expected in answer if name == "refusal" else answer == expected, (name, arguments)


async def endings(project, monkeypatch):
    """Only the agent's own outcomes may count as a reward of 0."""
    project.configure(retry={"give_up_seconds": 0.01})
    cases = [
        ("error", {"code": 137, "output": 'Killed\n{"ty'}, ["NonZeroAgentExitCodeError", True])
    ]
    for wire, reply, options, expected in [
        ("anthropic", Reply(fault="bad-key"), {}, ["AgentAuthenticationError", False]),
        ("openai-compatible", Reply(fault="bad-key"), {}, ["AgentAuthenticationError", False]),
        ("openai", Reply(fault="no-credit"), {}, ["ApiUsageLimitError", False]),
        ("gemini", Reply(fault="overload"), {}, ["UnknownApiError", False]),
        ("anthropic", Reply(stop="refusal"), {}, ["AgentSafetyRefusalError", True]),
        ("anthropic", "", {"mode": "race"}, ["UnsupportedModelParametersError", False]),
        ("anthropic", "", {"max_steps": 1}, None),
    ]:
        with ScriptedServer(lambda _, reply=reply: reply) as server:
            for name, value in server.env(wire).items():
                monkeypatch.setenv(name, value)
            result = (await project.run("Work", model=f"{wire}/some-model", **options)).result
        ending = {"code": exit_code(result["reason"]), "output": f"noise\n{json.dumps(result)}\n"}
        cases.append(("error", ending, expected))
    return cases


def connections(specs):
    """Every provider gets all its own variables, and none of another's."""
    own = {
        prefix: {name: f"key-{name}" for name in spec.key_variables if name != "GEMINI_API_KEY"}
        | ({spec.url_variable: f"http://127.0.0.1:1/{prefix}"} if spec.url_variable else {})
        for prefix, spec in specs.items()
    }
    everything = {name: value for each in own.values() for name, value in each.items()}
    own["vertex"]["GOOGLE_API_KEY"] = "key-GOOGLE_API_KEY"
    gemini = {"model": "gemini/g", "env": {"GEMINI_API_KEY": "g"}}
    flags = {"base_url": "http://127.0.0.1:2", "model_api_key_name": "MINE"}
    return [
        ("variables", gemini, {"GOOGLE_API_KEY": "g"}),
        *(("variables", {"model": f"{p}/claude-opus-5-6", "env": everything}, own[p]) for p in own),
        (
            "variables",
            {"model": "deepseek/d", "env": {"MINE": "m"}, **flags},
            {"DEEPSEEK_API_KEY": "m", "DEEPSEEK_BASE_URL": "http://127.0.0.1:2"},
        ),
    ]


def options(folder):
    config = '\ufeff// Mine\r\n{"plugins": {"disabled": ["dock"],},}\r\n'
    (folder / "mine.json").write_bytes(config.encode())
    (folder / "broken.jsonc").write_text('{"flow": ')
    servers = [
        {"name": "a", "url": "http://a"},
        {"name": "b", "transport": "stdio", "command": "b"},
    ]
    settings = {
        "plugins": {"disabled": ["dock", "search"]},
        "retry": {"give_up_seconds": 50},
        "mcp": {"a": {"url": "http://a", "type": "sse"}, "b": {"command": "b", "args": []}},
    }
    given = {"config": "mine.json", "disable_web_search": True}
    return [
        ("settings", {"servers": servers, "seconds": 100, **given}, settings),
        ("refusal", {"source": "oceancode"}, "is not Ocean Code"),
        ("refusal", {"source": f"git+file://{folder}/none"}, "could not fetch"),
        ("refusal", {"version": "0.2.0"}, "not on PyPI"),
        ("refusal", {"max_cost": -1}, "max_cost"),
        ("refusal", {"max_time": "soon"}, "like 90s"),
        ("refusal", {"mode": "broken.jsonc"}, "broken.jsonc cannot be read"),
        ("refusal", {"config": "none.json"}, "none.json cannot be read"),
    ]


def time_outs(folder):
    trial = {"task": {"path": "."}, "timeout_multiplier": 2, "agent": {"max_timeout_sec": 500}}
    (folder / "config.json").write_text(json.dumps(trial))
    steps = '[[steps]]\nname = "a"\n[[steps]]\nname = "b"\n[steps.agent]\ntimeout_sec = 60\n'
    (folder / "task.toml").write_text(f"[agent]\ntimeout_sec = 900\n{steps}")
    return [("time_out", {"step": 0}, 1000), ("time_out", {"step": 1}, 120)]


def addresses(project):
    for version in "old", "new":
        project.write("mark", version)
        project.commit()
        project.git("tag", f"release/{version}")
    address = f"git+file://{project.root}"
    return [
        ("clone", {"address": address}, "new"),
        ("clone", {"address": f"{address}@release/old"}, "old"),
    ]


async def test_errors_keys_options_and_time(harbor, project, monkeypatch, tmp_path, provider_specs):
    cases = await endings(project, monkeypatch)
    cases += connections(provider_specs) + options(tmp_path) + time_outs(tmp_path)
    ask(harbor, tmp_path, cases + addresses(project))
