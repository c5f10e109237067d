"""Reading, combining, trusting and saving `oceancode.json`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode import CannotRun, jsonc
from oceancode.host.setup import load_setup
from oceancode.settings.edit import save_setting, with_setting
from oceancode.settings.load import check_text
from oceancode.settings.trust import trust

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "//", "}"]), inner)
    ),
    max_leaves=8,
)


def setup_with(project, text):
    project.write("oceancode.json", text if isinstance(text, str | bytes) else json.dumps(text))
    return load_setup(project.root)


def test_a_file_as_people_save_it_reads_as_a_clean_one(project):
    messy = (
        '\ufeff// mine\r\n{\r\n  "effort": "low", /* why */\r\n'
        '  "bounds": {"max_time": "1H 30M",},\r\n}\r\n'
    )
    settings = setup_with(project, messy).project.settings
    assert (settings.effort, settings.bounds.max_seconds) == ("low", 5400)
    assert setup_with(project, "// nothing yet\n").project.settings.effort is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"modle": "x"}', 'modle: unknown key; did you mean "model"'),
        ('{"bonds": {"max_cost": 1}}', 'did you mean "bounds"'),
        ('{"bounds": {"max_cots": 1}}', 'bounds.max_cots: unknown key; did you mean "max_cost"'),
        ('{"roles": {"code": {"efort": "low"}}}', 'did you mean "effort"'),
        ('{"roles": {"coder": {}}}', "roles.coder: should be 'lead'"),
        ('{"bounds": {"max_cost": "5"}}', 'bounds.max_cost: should be a valid number, not "5"'),
        ('{"bounds": {"max_cost": NaN}}', "bounds.max_cost"),
        ('{"bounds": {"max_time": "soon"}}', "max_time"),
        ('{"permissions": {"bash": {"ls*": "yes"}}}', "permissions.bash.ls\\*: should be 'allow'"),
        ('{"models": {"a/b": {"price": {"input": 1}}}}', "price.output"),
        ('{\n"model": "x"\n"effort": "low"}', "oceancode.json:3:1"),
        ('{"effort": "low", "effort": "high"}', "Duplicate"),
        ("[]", "expected an object"),
        ("[" * 5000, "nested"),
        (" " * 300_000, "larger than"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_file_is_named_with_the_key_and_the_remedy(project, text, words):
    with pytest.raises(CannotRun, match=words) as error:
        setup_with(project, text)
    assert "oceancode.json" in str(error.value)


def test_the_section_of_a_missing_plugin_only_warns(project):
    assert "telemetry" in setup_with(project, {"telemetry": {"on": True}}).registry.warnings[0]


def test_a_project_tightens_at_once_and_loosens_only_once_that_content_is_trusted(project):
    project.configure(bounds={"max_cost": 5, "max_steps": 50}, permissions={"fetch": "deny"})
    wanted = {
        "bounds": {"max_cost": None, "max_steps": 10},
        "permissions": {"bash": {"make*": "allow", "rm *": "deny"}, "fetch": "ask"},
        "providers": {"anthropic": {"base_url": "http://localhost:1"}},
        "models": {"anthropic/claude-opus-5-6": {"price": {"input": 0, "output": 0}}},
    }

    def facts(setup):
        it = setup.project.settings
        price = it.models["anthropic/claude-opus-5-6"].price
        return (
            it.bounds.max_cost,
            it.bounds.max_steps,
            set(it.permissions.bash),
            it.permissions.fetch,
            bool(it.providers),
            bool(price),
        )

    before = setup_with(project, wanted)
    assert facts(before) == (5, 10, {"rm *"}, {"*": "deny"}, False, False)
    assert "oceancode trust" in before.registry.warnings[0]
    trust(project.root, before.withheld)
    after = setup_with(project, wanted | {"effort": "low"})
    assert (facts(after), after.registry.warnings) == (
        (None, 10, {"make*", "rm *"}, {"*": "ask"}, True, True),
        [],
    )
    wanted["permissions"]["bash"]["curl*"] = "allow"
    assert facts(setup_with(project, wanted)) == facts(before)


def test_a_project_cannot_uncover_a_key_by_disabling_its_provider(project):
    setup_with(project, {"plugins": {"disabled": ["provider-anthropic"]}})
    assert project.cli("trust").returncode == 0
    setup = load_setup(project.root)
    assert "anthropic" not in setup.registry.providers
    assert "ANTHROPIC_API_KEY" in setup.key_variables


def test_saving_changes_one_key_and_keeps_every_other_byte(tmp_path):
    path = tmp_path / "oceancode.json"
    text = (
        '\ufeff{ // top\r\n    "subagent": {"max_depth": 2 /* deep */},\r\n'
        "    model: 'a/b',\r\n}\r\n"
    )
    path.write_bytes(text.encode())
    save_setting(path, ["subagent", "max_depth"], 3)
    save_setting(path, ["agents", "build", "mode"], "pair")
    added = '// top\r\n    "agents": {"build": {"mode": "pair"}},'
    assert path.read_bytes().decode() == text.replace("2 /*", "3 /*").replace("// top", added)
    saved = path.read_bytes()
    with pytest.raises(CannotRun, match="max_depth"):
        save_setting(path, ["subagent", "max_depth"], -1)
    assert path.read_bytes() == saved


@given(
    st.dictionaries(st.sampled_from("abc"), values),
    st.sampled_from([None, 2]),
    st.lists(st.sampled_from("abc"), min_size=1, max_size=3),
    values,
)
def test_a_saved_key_reads_back_and_the_rest_is_as_it_was(data, indent, keys, value):
    text = "/* { */" + json.dumps(data, indent=indent)
    inner = data
    for key in keys[:-1]:
        if not isinstance(inner.get(key), dict):
            inner[key] = {}
        inner = inner[key]
    inner[keys[-1]] = value
    assert jsonc.parse(with_setting(text, keys, value), "") == json.loads(json.dumps(data))


PIECES = [
    *"{}[]:,\"'\\\n",
    '"bounds"',
    '"max_cost"',
    '"permissions"',
    '"bash"',
    '"allow"',
    "//",
    "/*",
    "1e999",
    "null",
    "-1",
    "\ud800",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sampled_from(["bounds", "permissions", "roles", "models"]),
    values,
)
def test_any_text_gives_settings_or_a_clear_error(noise, key, value):
    for text in (noise, f"{{{noise}}}", json.dumps({key: value})):
        try:
            core, _ = check_text(text, "the-file")
        except CannotRun as error:
            assert str(error).startswith("the-file")
        else:
            assert isinstance(core, dict)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "antropic/x"}, "oceancode.json: model: "),
        ({"model": "ollama/x", "roles": {"code": {"model": "x"}}}, "json: roles.code.model: "),
        ({"model": "ollama/x", "agents": {"build": {"mode": "sol"}}}, "json: agents.build.mode: "),
    ],
)
def test_an_unknown_model_or_mode_is_named_by_file_and_key(project, settings, words):
    project.write("oceancode.json", json.dumps(settings))
    project.cli("trust")
    done = project.cli("-p", "go")
    assert done.returncode == 2
    assert words in done.stderr
