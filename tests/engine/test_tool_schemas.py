"""Any tool's name and schema reach every wire in a form that it takes, and the tool still works."""

import copy
import json
import random
import re
from types import SimpleNamespace

import jsonschema
import pytest

from oceancode import ToolSpec, hookimpl
from oceancode.engine.services.tool_parameters import ToolParameters
from oceancode.portable_schemas import portable_name, portable_schema
from oceancode.testing import call
from oceancode.testing.server import WIRES, ScriptedServer

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
PORTABLE = {
    *("type", "description", "title", "format", "default", "examples", "enum", "anyOf", "items"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}


class Echo:
    async def run(self, ctx, arguments):
        return json.dumps(arguments)


def plugin(*specs):
    return {"p": SimpleNamespace(oceancode_tools=hookimpl(lambda: list(specs)))}


def holding(**properties):
    return {"type": "object", "properties": properties}


def take(schema, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolParameters(schema).take(json.loads(written), written, pytest.fail)


def assert_portable(root):
    jsonschema.Draft202012Validator.check_schema(root)
    json.dumps(root, allow_nan=False)
    assert root["type"] == "object" and root.keys().isdisjoint({"anyOf", "enum"})
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in root["properties"])
    waiting = [root]
    for schema in waiting:
        assert schema.keys() <= PORTABLE
        assert "array" not in schema.get("type", "") or "items" in schema
        assert {*schema.get("required", ())} <= {*schema.get("properties", ())}
        waiting += [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
        waiting += [schema["items"]] if "items" in schema else []
        if isinstance(schema.get("additionalProperties"), dict):
            waiting.append(schema["additionalProperties"])


@pytest.mark.parametrize("wire", WIRES)
async def test_an_odd_tool_works_on_every_wire(project, monkeypatch, wire):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {
            "filter[name]": TEXT,
            "at": {"items": [WHOLE, TEXT]},
            "tags": {"type": "array"},
        },
        "anyOf": [{"required": ["filter[name]"]}, {"properties": {"all": {"const": True}}}],
    }
    name = portable_name("docs.find it")
    script = [call(name, filter_name="x", at=["1", 2]), call(name, at=["one"]), "Done."]
    with ScriptedServer(script) as server:
        for key, value in server.env(wire).items():
            monkeypatch.setenv(key, value)
        model = f"{wire}/any" if wire == "openai-compatible" else None
        plugins = plugin(ToolSpec("docs.find it", Echo, "", schema))
        run = await project.run("go", model=model, plugins=plugins)
    assert run.result["reason"] == "done", run.result
    good, bad = run.of("tool_result")
    assert (run.result["reason"], run.result["warnings"], server.rejections) == ("done", [], [])
    assert json.loads(good["text"]) == {"filter[name]": "x", "at": [1, "2"]}
    assert "`at[0]` must be of type integer" in bad["text"]
    assert "filter[name]" not in json.dumps(server.requests[0].body)


async def test_no_name_loses_its_tool_and_a_schema_that_is_not_json_loses_only_its_own(project):
    names = ["a.b", "a b", "a_b", "9lives", "é", "", "x" * 80, "x" * 81]
    specs = [ToolSpec(name, Echo) for name in names]
    specs.append(ToolSpec("bad", Echo, "", holding(a={"default": object()})))
    calls = [call(name) for name in [*map(portable_name, names), "a.b"]]
    run = await project.run("go", [calls, "Done."], plugins=plugin(*specs))
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", n, re.ASCII) for n in run.requests[0].tools)
    assert [each["text"] for each in run.of("tool_result")] == ["{}"] * 9
    (warning,) = run.result["warnings"]
    assert warning.startswith("the tool bad is left out: its schema cannot be written as JSON")


@pytest.mark.parametrize(
    ("own", "shown"),
    [
        (True, {}),
        ("string", TEXT),
        ({"type": "INT", "x-order": 1, "description": None, "minimum": "1"}, WHOLE),
        ({"const": "a"}, {"enum": ["a"], "type": "string"}),
        ({"oneOf": [{"const": 1}, {"const": 2}]}, {"type": "integer", "enum": [1, 2]}),
        ({"oneOf": [TEXT, WHOLE, False]}, {"anyOf": [TEXT, WHOLE]}),
        ({"allOf": [{"$ref": "#/definitions/a~1b"}], "title": "A"}, {"title": "A", **WHOLE}),
        ({"$ref": "#/nowhere"}, {}),
        ({"type": ["array", "null"]}, {"type": ["array", "null"], "items": {}}),
        ({**TEXT, "nullable": True}, {"type": ["string", "null"]}),
        ({**TEXT, "pattern": r"\p{L}"}, {**TEXT, "description": r"Matches \p{L}"}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"maximum": float("inf"), "enum": []}, {}),
        (
            {"items": [WHOLE, TEXT], "additionalItems": False},
            {
                "type": "array",
                "items": {"anyOf": [WHOLE, TEXT]},
                "description": "In order: integer, string.",
                "maxItems": 2,
            },
        ),
        (
            {"patternProperties": {"^x-": TEXT}, "additionalProperties": False},
            {"additionalProperties": TEXT, "description": "Keys match ^x-"},
        ),
        (holding(const=TEXT, items=False), holding(const=TEXT)),
        (holding(a={**TEXT, "required": True}), {**holding(a=TEXT), "required": ["a"]}),
    ],
)
def test_what_the_model_is_shown(own, shown):
    schema = {"definitions": {"a/b": WHOLE}, "properties": {"a": own}}
    assert ToolParameters(schema).shown == holding(a=shown)


def test_a_union_at_the_root_shows_every_branch_and_still_holds():
    def branch(action, key):
        return {**holding(action={"const": action}, **{key: WHOLE}), "required": ["action", key]}

    union = {"oneOf": [branch("get", "id"), branch("list", "$top")]}
    schema = {"$ref": "#/$defs/call", "$defs": {"call": union}}
    assert ToolParameters(schema).shown == {
        **holding(action={**TEXT, "enum": ["get", "list"]}, id=WHOLE, top=WHOLE),
        "required": ["action"],
        "description": "Give one of these: id; top.",
    }
    assert take(schema, {"action": "list", "top": "5"}) == {"action": "list", "$top": 5}
    with pytest.raises(ValueError, match=r"action|arguments|required"):
        take(schema, {"action": "get", "top": 5})


def test_renamed_properties_stay_apart_and_a_fault_gives_the_name_to_use():
    names = ["a[b]", "a b", "a_b", "", "名", "前", "x" * 70, "x" * 71]
    schema = {**holding(**dict.fromkeys(names, WHOLE)), "required": names}
    shown = ToolParameters(schema).shown
    assert_portable(shown)
    arguments = {name: number for number, name in enumerate(shown["required"])}
    assert take(schema, arguments) == {name: number for number, name in enumerate(names)}
    with pytest.raises(ValueError, match=r"is required \(write `f\[n\]` as `f_n`\)"):
        take({"required": ["f[n]"]}, {})


def test_definitions_that_hold_themselves_or_double_at_each_level_stay_small():
    node = holding(size=WHOLE, next={"$ref": "#/$defs/node"})
    schema = {**holding(first={"$ref": "#/$defs/node"}), "$defs": {"node": node}}
    again = {"type": "object", "description": "Same form as `first`."}
    assert ToolParameters(schema).shown == holding(first=holding(size=WHOLE, next=again))
    assert take(schema, {"first": {"next": {"size": "2"}}}) == {"first": {"next": {"size": 2}}}

    levels = {
        str(n): holding(**{key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}) for n in range(99)
    }
    assert len(json.dumps(portable_schema({"$ref": "#/$defs/0", "$defs": levels})[0])) < 30_000


def list_of(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("schema", "sent", "meant"),
    [
        (WHOLE, '" 2"', 2),
        (WHOLE, '"2.0"', 2),
        ({"type": "number"}, '"-1.5"', -1.5),
        ({"type": "boolean"}, '"False"', False),
        (TEXT, "42", "42"),
        (TEXT, "3.10", "3.10"),
        (TEXT, "true", "true"),
        (TEXT, '"[1]"', "[1]"),
        ({"type": ["string", "integer"]}, '"2"', "2"),
        ({"anyOf": [WHOLE, {"type": "null"}]}, '"2"', 2),
        ({"anyOf": [WHOLE, {"type": "null"}]}, '"null"', None),
        ({"anyOf": [WHOLE, list_of(WHOLE)]}, '"2"', 2),
        ({"anyOf": [list_of(TEXT), {"type": "null"}]}, '"bug"', ["bug"]),
        ({"enum": ["low", "high"]}, '"High"', "high"),
        ({"enum": [1, 2]}, '"2"', 2),
        (list_of(WHOLE), r'"[1, \"2\"]"', [1, 2]),
        (list_of(holding(n=WHOLE)), '{"n": "1"}', [{"n": 1}]),
        (holding(n=WHOLE, m=WHOLE, k=WHOLE), r'"{\"n\": 1, \"m\": null, \"k\": \"\"}"', {"n": 1}),
        ({**TEXT, "nullable": True}, "null", None),
    ],
)
def test_arguments_are_taken_as_meant(schema, sent, meant):
    assert json.dumps(take(holding(a=schema), f'{{"a": {sent}}}')) == json.dumps({"a": meant})


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        *((WHOLE, sent) for sent in ("2.5", "two", "true", True, "1e999", "9" * 5000, "1e30")),
        ({"type": "number"}, "NaN"),
        *(({"type": "boolean"}, sent) for sent in ("yes", "0", 1)),
        *((TEXT, sent) for sent in (["ls", "-l"], {"a": 1})),
        *((list_of(TEXT), sent) for sent in ("a, b", "a\nb", '["a"', "[" * 100_000)),
        ({"enum": ["ab", "AB"]}, "Ab"),
        ({**WHOLE, "minimum": 1}, "0"),
        ({"anyOf": [holding(x=WHOLE, y=WHOLE), holding(x=TEXT, y=TEXT)]}, {"x": 1, "y": "2"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_arguments_in_doubt_are_refused(schema, sent):
    with pytest.raises(ValueError, match="`a"):
        take(holding(a=schema), {"a": sent})


async def test_the_built_in_tools_take_arguments_as_meant(project):
    project.write("a.txt", "one\n2\nthree\n")
    edit = call("edit", path="a.txt", old_string=2, new_string=2.5, replace_all="true")
    run = await project.run("go", [call("read", path="a.txt", offset="2"), edit, "Done."])
    assert run.of("tool_result")[0]["text"].startswith("2\t2\n")
    assert project.read("a.txt") == "one\n2.5\nthree\n"


ROUNDS = 500
NAMES = ["a", "b", "f[n]", "f_n", "$ref", "type", "x" * 65]
JUNK = [None, True, False, -1, 1.5, "", "a", "(", "http://[", [], ["a", 1], [[]], {}, {"a": 1}]
TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"]


def any_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind == 2:
        return [any_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {name: any_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(3))}
    return rng.choice([None, True, 0, 1, 1.5, "", "a", "1", "true", "[1]", '{"a": "1"}'])


def any_schema(rng, flawed, depth=3):
    if not depth or (depth < 3 and rng.random() < 0.3):
        return rng.choice([True, False, {}, *({"type": name} for name in TYPES)])

    def one():
        return any_schema(rng, flawed, depth - 1)

    def several():
        return [one() for _ in range(rng.randint(1, 2))]

    def named():
        return {name: one() for name in rng.sample(NAMES, rng.randrange(4))}

    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), rng.sample(TYPES, 2)]),
        "required": lambda: rng.sample(NAMES, rng.randrange(3)),
        "enum": lambda: [any_value(rng)],
        "const": lambda: any_value(rng),
        **dict.fromkeys(("minimum", "minItems"), lambda: 1),
        **dict.fromkeys(("pattern", "description"), lambda: "a"),
        **dict.fromkeys(("properties", "$defs", "dependentSchemas", "patternProperties"), named),
        **dict.fromkeys(("anyOf", "oneOf", "allOf", "prefixItems"), several),
        **dict.fromkeys(("items", "additionalProperties", "not", "if", "then"), one),
    }
    if flawed:
        makers["$ref"] = lambda: rng.choice(["#", "#/$defs/a", "#/properties/a", "#/anyOf/0"])
        makers["items"] = lambda: rng.choice([one, several])()
    keys = rng.sample([*makers, *["type", "properties"] * 4], rng.randrange(5))
    schema = {key: makers[key]() for key in keys}
    if flawed and rng.random() < 0.4:
        schema[rng.choice([*makers, "$schema", "$id", "nullable"])] = rng.choice(JUNK)
    return schema


def test_any_schema_becomes_portable_and_any_call_is_taken_or_refused_in_words():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        schema = any_schema(rng, flawed=True)
        arguments = {name: any_value(rng) for name in rng.sample(NAMES, rng.randrange(3))}
        before = copy.deepcopy((schema, arguments))
        parameters = ToolParameters(schema)
        assert_portable(parameters.shown)
        try:
            json.dumps(parameters.take(arguments, json.dumps(arguments), lambda _: None))
        except ValueError as fault:
            assert "`" in str(fault) or "the arguments" in str(fault), seed
        assert (schema, arguments) == before, seed


def test_a_valid_value_is_never_changed_and_what_is_taken_is_valid():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        schema = {**holding(a=any_schema(rng, flawed=False)), "required": ["a"]}
        given, library = {"a": any_value(rng)}, jsonschema.Draft202012Validator(schema)
        try:
            taken = take(schema, given)
        except ValueError as fault:
            assert not library.is_valid(given) or "there is no" in str(fault), seed
        else:
            assert library.is_valid(taken), seed
            assert taken == given or not library.is_valid(given), seed
