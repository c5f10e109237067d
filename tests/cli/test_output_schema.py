"""`--output-schema`: an answer that a program can rely on."""

import json

import pytest

from oceancode import CannotRun
from oceancode.output_schema import DoesNotFit, OutputSchema, read_schema
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

SCHEMA = {
    "type": "object",
    "properties": {"bugs": {"type": "array", "items": {"$ref": "#/$defs/bug"}}},
    "required": ["bugs"],
    "additionalProperties": False,
    "$defs": {"bug": {"type": "string", "pattern": r"^\p{Lu}"}},
}
FITS = '{"bugs": ["Off by one"]}'
SCRIPT_MODE = '{"flow": "script", "agents": {"a": {"prompt": "Look."}}, "steps": [{"run": "a"}]}'


async def test_a_misfit_is_told_and_asked_again(project):
    script = [call("glob", pattern="*"), "I found one.", '{"bugs": ["off"], "x": 1}', FITS]
    run = await project.run("Find bugs", script, output_schema=SCHEMA)
    assert (run.result["reason"], run.result["output"]) == ("done", json.loads(FITS))
    first, _, second, third = (each.last for each in run.requests)
    assert '"required": ["bugs"]' in first
    assert "not one JSON value" in second
    assert "$.bugs[0]: 'off' does not match" in third
    assert "'x' was unexpected" in third
    later = await project.run("Thanks", ["Plain words."], resume="last")
    assert (later.result["reason"], "output" in later.result) == ("done", False)


@pytest.mark.parametrize(("mode", "requests"), [("solo", 4), ("mine", 5)])
async def test_an_answer_that_never_fits_is_not_done_and_a_resume_keeps_the_schema(
    project, mode, requests
):
    project.write(".oceancode/modes/mine.jsonc", SCRIPT_MODE)
    run = await project.run("Find bugs", lambda seen: "{}", output_schema=SCHEMA, mode=mode)
    assert (run.result["reason"], run.result["output"]) == ("check-failed", None)
    assert "'bugs' is a required property" in run.result["detail"]
    assert len(run.requests) == requests
    resumed = await project.run("", ["No.", FITS], resume="last")
    assert (resumed.result["reason"], resumed.result["output"]) == ("done", json.loads(FITS))


async def test_the_lead_words_a_scripts_result_within_the_bounds(project):
    project.write(".oceancode/modes/mine.jsonc", SCRIPT_MODE)
    options = {"output_schema": SCHEMA, "mode": "mine"}
    run = await project.run("Find bugs", ["The loop is off by one.", FITS], **options)
    assert run.result["output"] == json.loads(FITS)
    assert "The loop is off by one." in run.requests[1].text
    run = await project.run("Find bugs", lambda seen: "No.", max_steps=2, **options)
    assert (run.result["reason"], run.result["output"]) == ("step-limit", None)


async def test_an_answer_that_the_output_limit_cut_in_two_is_joined(project):
    script = [Reply(FITS[:12], stop="length"), FITS[12:]]
    run = await project.run("Find bugs", script, output_schema=SCHEMA)
    assert run.result["output"] == json.loads(FITS)


def test_a_whole_number_is_given_as_an_integer():
    assert json.dumps(OutputSchema({"type": "array"}).output_in("[3.0, 0.5]")) == "[3, 0.5]"


def test_the_command_prints_json_that_fits_or_nothing_and_refuses_a_bad_schema(project):
    project.write("s.json", "\ufeff// A comment\r\n" + json.dumps(SCHEMA))
    project.write("bad.json", '{"type": "objekt"}')
    with ScriptedServer([f"```json\n{FITS}\n```", *["No."] * 4]) as server:

        def ask(file):
            flags = "--model", server.model("anthropic"), "--output-schema", file
            return project.cli("-p", "Find bugs", *flags, env=server.env("anthropic"))

        refused = ask("bad.json")
        assert (refused.returncode, server.requests) == (2, [])
        assert "bad.json is not a valid JSON Schema: at type" in refused.stderr
        good, never = ask("s.json"), ask("s.json")
    assert (good.returncode, good.stdout) == (0, FITS + "\n")
    assert (never.returncode, never.stdout) == (3, "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it is empty"),
        ("[1]", "expected an object"),
        ('{"type": "object"', "check the commas"),
        ('{"required": "a"}', "at required"),
        ('{"$ref": "#/$defs/none"}', "leads nowhere"),
        ('{"$ref": "other.json"}', "no other file or address is read"),
        ('{"$ref": "#"}', "leads back to itself"),
        ('{"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"$ref": "#"}}}', "back to itself"),
        ('{"items": {"pattern": "("}}', "is broken"),
        ('{"type": "object", "requierd": ["a"]}', 'did you mean "required"'),
        ('{"type": "object", "Required": ["a"]}', 'did you mean "required"'),
        ('{"name": "string", "age": "number"}', "every answer would fit"),
        ('{"$schema": "mine", "type": "object"}', "is unknown"),
        ('{"maximum": NaN}', "cannot be applied"),
        ('{"type": "object", "dependencies": {"a": ["b"]}}', "another draft"),
        ('{"definitions": {"a": {"type": "string"}}}', "every answer would fit"),
        ('{"items": {"$ref": "#/parts/a"}, "parts": {"a": {"type": "strng"}}}', "not a valid"),
        ('{"items": {"$ref": "#/parts/a"}, "parts": {"a": {"items": {"$ref": "#/b"}}}}', "nowhere"),
        ('{"name": "n", "strict": true, "schema": {"type": "strng"}}', "at type"),
    ],
)
def test_a_schema_that_cannot_be_applied_to_the_letter_is_refused(tmp_path, text, words):
    (file := tmp_path / "s.json").write_text(text)
    with pytest.raises(CannotRun, match=words):
        read_schema(file)


DRAFT_7 = "https://json-schema.org/draft-07/schema#"
TREE = {"properties": {"kids": {"items": {"$ref": "#"}}}, "required": ["kids"]}


@pytest.mark.parametrize(
    ("schema", "fits", "misfit"),
    [
        ({"type": "number"}, "1e3", "1e999"),
        ({"type": "number", "multipleOf": 0.01}, "19.99", "NaN"),
        ({"type": "integer"}, "3", "true"),
        ({"type": "null"}, "null", ""),
        ({"type": "object"}, '{"a": 1}', '{"a": 1, "a": 2}'),
        ({"type": "object"}, "```\n{}\n```", "```\n{}\n```\n```\n{}\n```"),
        ({"type": "string"}, json.dumps("```\n1\n```"), "words"),
        ({"type": "object"}, "{}", "I could not. It would be:\n```json\n{}\n```"),
        ({"format": "date-time"}, '"2027-01-31T10:00:00Z"', '"2027-02-31T10:00:00Z"'),
        ({"format": "date-time"}, '"2027-01-31T10:00:00.5+01:00"', '"1700000000"'),
        ({"format": "duration"}, '"P1DT2H"', '"soon"'),
        ({"format": "uri"}, '"https://example.com/a"', '"example"'),
        ({"format": "hostname"}, '"a.example"', '"a b"'),
        ({"pattern": r"^[a-z$]+\$$"}, '"a$$"', '"a$\\n"'),
        ({"pattern": r"^\d[\d-]$"}, '"1-"', '"1\u0663"'),
        ({"type": "string", "format": "date"}, '"2027-01-31"', '"tomorrow"'),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}]}, '["a", 1]', "[1]"),
        (TREE, '{"kids": [{"kids": []}]}', '{"kids": [{}]}'),
        (TREE, '{"kids": []}', '{"kids": [' * 400 + "]}" * 400),
    ],
)
def test_only_what_fits_is_taken(schema, fits, misfit):
    assert OutputSchema(schema).output_in(fits) == json.loads(fits.strip("`"))
    with pytest.raises(DoesNotFit):
        OutputSchema(schema).output_in(misfit)
