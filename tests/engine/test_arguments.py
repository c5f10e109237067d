"""A tool's arguments and a check's options are held to the whole of JSON Schema."""

import copy
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode import CheckResult, CheckSpec, ToolSpec, hookimpl
from oceancode.schemas import fit_to_schema
from oceancode.testing import call

SCHEMA = {
    "type": "object",
    "$defs": {"count": {"type": "integer", "minimum": 1}},
    "properties": {
        "count": {"$ref": "#/$defs/count"},
        "counts": {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
        "ratio": {"type": "number"},
        "ticket": {"type": "string", "pattern": "^[A-Z]+-[0-9]+$"},
        "inner": {"type": "object", "properties": {"name": {}}, "required": ["name"]},
    },
}


async def use(project, arguments, schema=SCHEMA):
    class Echo:
        async def run(self, ctx, arguments):
            return json.dumps(arguments)

    plugin = SimpleNamespace(oceancode_tools=hookimpl(lambda: [ToolSpec("echo", Echo, "", schema)]))
    run = await project.run("go", [call("echo", **arguments), "Done."], plugins={"p": plugin})
    return run.of("tool_result")[0]["text"], run.result["warnings"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"count": "x"}, '`count` must be of type integer, not "x"'),
        ({"count": 0}, "`count` must be at least 1"),
        ({"count": 3.5}, "`count` must be of type integer"),
        ({"counts": [1, "x"]}, "`counts[1]`"),
        ({"ticket": "abc" * 9000}, "does not match"),
        ({"inner": {}}, "`inner.name` is required"),
        ({"inner": {"nmae": 1}}, "there is no `inner.nmae`; did you mean `name`?"),
    ],
)
async def test_a_call_that_breaks_the_schema_is_refused(project, arguments, words):
    text, _ = await use(project, arguments)
    assert text.startswith("Invalid arguments for echo") and words in text and len(text) < 400


async def test_a_whole_float_is_an_integer_only_where_one_is_wanted(project):
    text, _ = await use(project, {"count": 3.0, "counts": [2.0, None], "ratio": 1.0})
    assert text == '{"count": 3, "counts": [2, null], "ratio": 1.0}'


async def test_the_built_in_tools_take_a_whole_float(project):
    project.write("a.txt", "one\ntwo\nthree\n")
    run = await project.run("go", [call("read", path="a.txt", offset=2.0, limit=1.0), "Done."])
    assert run.of("tool_result")[0]["text"].startswith("2\ttwo\n[")


async def test_a_key_that_another_part_of_the_schema_allows_is_no_stray(project):
    schema = {"properties": {"a": {}}, "allOf": [{"properties": {"b": {"type": "string"}}}]}
    assert await use(project, {"a": 1, "b": "x"}, schema) == ('{"a": 1, "b": "x"}', [])


async def test_only_a_flawed_keyword_is_passed_over_and_no_address_is_fetched(project):
    class Schemas(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    fetched = []
    with HTTPServer(("127.0.0.1", 0), Schemas) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        remote = {"$ref": f"http://127.0.0.1:{server.server_port}/a.json"}
        for flawed in (remote, {"pattern": "("}, {"type": "strnig"}):
            schema = {"properties": {"a": flawed, "n": {"type": "integer"}}}
            text, warnings = await use(project, {"a": "x"}, schema)
            assert text == '{"a": "x"}' and "echo cannot be applied" in warnings[0]
            text, _ = await use(project, {"a": "x", "n": "no"}, schema)
            assert "`n` must be of type integer" in text
        server.shutdown()
    assert fetched == []


@pytest.mark.parametrize(
    ("options", "reason"), [({"count": 3.0}, "done"), ({"ticket": "x"}, "cannot-run")]
)
async def test_a_checks_options_are_held_to_their_schema_too(project, options, reason):
    class Counts:
        async def run(self, ctx):
            return CheckResult(len(range(ctx.options["count"])) == 3)

    specs = [CheckSpec("mine", Counts, options=SCHEMA)]
    plugins = {"p": SimpleNamespace(oceancode_checks=hookimpl(lambda: specs))}
    diagram = {"flow": "script", "agents": {}, "steps": [{"check": "mine", **options}]}
    project.write(".oceancode/modes/mine.jsonc", json.dumps(diagram))
    for _ in range(2):  # The second run reads the diagram from the cache.
        async with project.open([], plugins=plugins) as user:
            user.send({"type": "prompt", "text": "go", "mode": "mine"})
            assert (await user.finish()).result["reason"] == reason


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
@pytest.mark.parametrize(
    ("inner", "good", "bad"),
    [
        ({"pattern": r"^\p{L}+$"}, "été", "a1"),
        ({"pattern": "^(?<name>a)(?!b)"}, "ac", "ab"),
        ({"multipleOf": 0.01}, 19.99, 19.991),
        ({"maximum": 10, "exclusiveMaximum": False}, 10, 11),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"exclusiveMinimum": 1}, 2, 1),
        ({"$ref": "#/$defs/point"}, {"x": 1}, {"z": 1}),
    ],
)
def test_schemas_are_read_as_their_authors_mean_them(dialect, inner, good, bad):
    schema = {**dialect, "$defs": {"point": {"properties": {"x": {}}}}, "properties": {"a": inner}}
    assert fit_to_schema(schema, {"a": good}) is None
    assert fit_to_schema(schema, {"a": bad}).startswith(("`a`", "there is no `a.z`"))


async def test_a_pattern_that_would_take_for_ever_is_given_up(project):
    schema = {"properties": {"a": {"pattern": r"^(a|aa)+\1$"}}}
    text, warnings = await use(project, {"a": "a" * 90 + "!"}, schema)
    assert text.startswith('{"a"') and "pattern: TimeoutError" in warnings[0]


async def test_a_null_is_dropped_unless_the_schema_allows_it(project):
    types = {"a": {"type": "integer"}, "b": {"type": ["integer", "null"]}}
    assert await use(project, {"a": None, "b": None}, {"properties": types}) == ('{"b": null}', [])


KEYS = st.sampled_from("ab")
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "array", "object", "null"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, 1.5, "a", "b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=3,
)


def schemas(inner):
    both = st.fixed_dictionaries({"a": inner, "b": inner})
    optional = {"properties": both, "items": inner, "required": st.lists(KEYS, unique=True)}
    optional |= {"enum": st.just(["a", 1]), "minimum": st.just(1), "maxLength": st.just(0)}
    several = st.lists(TYPES, min_size=1, unique=True)
    return st.fixed_dictionaries({"type": TYPES | several}, optional=optional)


@settings(max_examples=400)
@given(schemas(schemas(st.just({}))), VALUES)
def test_the_verdict_is_always_the_librarys(inner, value):
    schema, arguments = {"type": "object", "properties": {"a": inner}}, {"a": value}
    valid = jsonschema.Draft202012Validator(schema).is_valid(arguments)
    assert (fit_to_schema(schema, copy.deepcopy(arguments)) is None) == valid
