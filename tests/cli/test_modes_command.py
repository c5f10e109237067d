"""`oceancode modes`, with the real plugins, on good files and on bad ones."""

import json
from pathlib import Path

import jsonschema
import pytest
from rich.cells import cell_len

from oceancode import jsonc

BUILT_IN = sorted((Path(__file__).parents[2] / "modes").glob("*/oceancode_*/*.jsonc"))
AGENTS = {"fixer": {"write": True}, "boss": {"asks": ["fixer"]}, "scout": {}}
SCOUT = {"run": "scout"}


def script(*steps):
    return json.dumps({"flow": "script", "agents": AGENTS, "steps": steps})


def nested(depth):
    return {"times": 1, "steps": [nested(depth - 1)]} if depth else SCOUT


BAD = {
    "syntax": ('{\n  "flow": "lead"\n  "plain": true\n}', "bad.jsonc:3:"),
    "key": ('{"flow": "lead", "limit": {}}', 'limit: unknown key; did you mean "limits"?'),
    "agent": (script({"run": "fixr"}), 'steps[0].run: unknown agent "fixr"; did you mean "fixer"?'),
    "check": (script({"check": "test"}), 'steps[0].check: unknown check "test"; did you mean'),
    "endless": (script({"loop": [SCOUT], "until": []}), "steps[0]: every loop has a limit"),
    "writers": (script({"times": 2, "steps": [{"run": "fixer"}]}), "steps[0]: two writers in one"),
    "by asking": (script({"times": 2, "steps": [{"run": "boss"}]}), '"boss" asks "fixer"'),
    "wide": (script({"times": 10**9, "steps": [SCOUT]}), "steps[0].times: should be less than"),
    "long": (script(*[SCOUT] * 201), "steps[200]: a diagram has at most 200 steps"),
    "deep": (script(nested(7)), "nested more than 6 deep"),
    "brackets": ("[" * 100_000, "nested more than 40 levels"),
    "huge": (" " * 300_000, "larger than the limit"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_refused_in_the_same_words_everywhere(fault, project, ocean, work):
    text, words = BAD[fault]
    file = project.write(".oceancode/modes/bad.jsonc", text)
    checked, shown = ocean("modes", "check", str(file)), ocean("modes", "show", "bad")
    rows = json.loads(ocean("modes", "list", "--json").out)
    project.configure(mode="bad")
    result = work("go", [])
    assert (checked.code, shown.code, result["reason"], result["steps"]) == (2, 2, "cannot-run", 0)
    for said in (checked.err, shown.err, rows[-1]["error"], result["detail"]):
        assert str(file) in said
        assert words in said
    assert sum(row["error"] is None for row in rows) == len(BUILT_IN)


@pytest.mark.parametrize("file", BUILT_IN, ids=lambda file: file.stem)
def test_a_built_in_is_valid_fits_the_schema_and_is_shown_in_80_columns(file, ocean, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert ocean("modes", "check", str(file)).code == 0
    jsonschema.validate(
        jsonc.parse(file.read_text(), file), json.loads(ocean("modes", "schema").out)
    )
    code, out, err = ocean("modes", "show", file.stem)
    assert (code, err, "│ you ├" in out, "Most agents" in out) == (0, "", True, True)
    assert max(map(cell_len, out.splitlines()[:-1])) <= 80


def test_a_file_as_people_save_it_is_valid(project, ocean):
    project.write("saved.jsonc", '\ufeff// mine\r\n{"flow": "lead",}\r\n')
    said = 'saved.jsonc: valid, as the lead mode "saved"\n'
    assert ocean("modes", "check", "saved.jsonc") == (0, said, "")


def test_an_unknown_mode_or_file(ocean):
    assert 'unknown mode "rase"; did you mean "race"?' in ocean("modes", "show", "rase").err
    assert ocean("modes", "check", ".") == (2, "", "oceancode: .: not a regular file\n")


@pytest.mark.parametrize("flow", ["lead", "script"])
def test_a_check_that_is_only_shown_is_pointed_out(flow, ocean, project):
    diagram = {
        "flow": flow,
        "agents": {"boss": {"role": "lead" if flow == "lead" else "code"}},
        "steps": [{"run": "boss"}, {"check": "tests"}],
    }
    file = project.write(".oceancode/modes/mine.jsonc", json.dumps(diagram))
    for code, _, err in (ocean("modes", "check", str(file)), ocean("modes", "show", "mine")):
        assert (code, "only shown" in err) == (0, flow == "lead")
