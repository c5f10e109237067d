"""The format and its rules: what is accepted, and the words for what is not."""

import copy
import json
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oceancode import CannotRun, CheckSpec
from oceancode.diagram.facts import commands, most_agents, needs, selector
from oceancode.diagram.picture import draw
from oceancode.diagram.reading import diagram_from, json_schema
from oceancode.diagram.tree import (
    KINDS,
    Diagram,
    DiagramAgent,
    DiagramLimits,
    file_keys,
    lanes,
    placed,
    walk,
)

SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
AGENTS = {
    "scout": {},
    "fixer": {"write": True},
    "keeper": {"resume": True},
    "boss": {"asks": ["foreman"]},
    "foreman": {"asks": ["fixer", "boss"]},
    "anyone": {"asks": "*"},
    "composer": {"workflows": True},
}
SCOUT, FIXER, KEEPER = {"run": "scout"}, {"run": "fixer"}, {"run": "keeper"}
TESTS, PICK = {"check": "tests"}, {"check": "pick"}
LEAD = {"role": "lead", "write": True}


def script(*steps, agents=None, **keys):
    return {"flow": "script", "agents": {**AGENTS, **(agents or {})}, "steps": [*steps], **keys}


def times(n, *steps, **keys):
    return {"times": n, "steps": [*steps], **keys}


def loop(*steps, **keys):
    return {"loop": [*steps], "until": [TESTS], "max": 3, **keys}


def nested(depth):
    return times(1, nested(depth - 1)) if depth else SCOUT


MALFORMED = [
    ({}, 'flow: missing; add "flow"'),
    ({"flwo": "lead"}, 'flwo: unknown key; did you mean "flow"?'),
    ({"flow": "swarm"}, "flow: should be 'lead', 'script' or 'auto'"),
    ({"flow": "lead", "limits": {"atonce": 1}}, 'limits.atonce: unknown key; did you mean "at_'),
    ({"flow": "lead", "limits": {"at_once": -1}}, "limits.at_once: should be greater"),
    ({"flow": "script"}, "steps: a script needs at least one step"),
    ({"flow": "auto", "agents": AGENTS}, "agents: an auto flow only picks"),
    ({"flow": "lead", "agents": AGENTS}, 'agents: a lead flow needs an agent with "role": "lead"'),
    ({"flow": "lead", "agents": {"a": LEAD, "b": LEAD}}, "agents.b.role: there is one lead"),
    ({"flow": "lead", "agents": {"a": {**LEAD, "asks": ["a"]}}}, "cannot be asked"),
    (script(SCOUT, agents={"x": {"writes": True}}), 'x.writes: unknown key; did you mean "write"'),
    (script(SCOUT, agents={"x": {"write": "yes"}}), "agents.x.write: should be a valid boolean"),
    (script(SCOUT, agents={"x": {"role": "boss"}}), "agents.x.role: should be 'lead', 'research'"),
    (script(SCOUT, agents={"x": {"model": "opus"}}), "agents.x.model: write it as PROVIDER/ID"),
    (script(SCOUT, agents={"x": {"asks": ["scuot"]}}), 'asks[0]: unknown agent "scuot"; did you'),
    (script(SCOUT, agents={"x": {"asks": "scout"}}), 'agents.x.asks: should be "*" or a list'),
    (script(SCOUT, agents={"x": {"asks": ["*"]}}), 'write "asks": "*", with no list'),
    (script(SCOUT, agents={"x": {"prompt": ["a", 1]}}), "x.prompt[1]: should be a valid string"),
    (script(SCOUT, agents={"\x1b[2J": {}}), "use 1 to 64 printable characters"),
    (script("scout"), "steps[0]: a step is an object with one of"),
    (script({}), "steps[0]: a step needs one of"),
    (script({"rnu": "scout"}), 'steps[0].rnu: unknown key; did you mean "run"?'),
    (script({**SCOUT, "times": 3}), 'steps[0]: "run" and "times" are two kinds'),
    (script({**SCOUT, "form": []}), 'steps[0].form: unknown key; did you mean "from"?'),
    (script({**SCOUT, "max": 3}), "steps[0].max: unknown key; the keys here are id, from, run"),
    (script({"run": "scuot"}), 'steps[0].run: unknown agent "scuot"; did you mean "scout"?'),
    (script(times("3", SCOUT)), 'steps[0].times: should be a valid integer, not "3"'),
    (script(times(0, SCOUT)), "steps[0].times: should be greater than or equal to 1"),
    (script(times(3)), "steps[0].steps: should be a list of one or more steps"),
    (script({"times": 3}), 'steps[0]: "times" needs "steps"'),
    (script(times(1, SCOUT, models=["a/b", "c/d"])), "steps[0].models: 2 models for ×1"),
    (script({"branches": []}), "steps[0].branches: should be a list of branches"),
    (script({"branches": [SCOUT]}), "steps[0].branches[0]: should be a list of one or more steps"),
    (script({"loop": [SCOUT], "until": [TESTS]}), 'steps[0]: every loop has a limit; add "max"'),
    (script(loop(SCOUT, max=0)), "steps[0].max: should be greater than or equal to 1"),
    (script({"loop": [SCOUT], "max": 2}), 'steps[0]: a loop needs "until"'),
    (script(loop(SCOUT, until=[SCOUT])), 'steps[0].until[0]: "until" takes only checks'),
    (script(loop(SCOUT, until=[{"check": "test"}])), 'until[0].check: unknown check "test"; did'),
    (script(loop(times(2, {"run": 7}))), "steps[0].loop[0].steps[0].run: should be a valid str"),
    (script({**TESTS, "comand": "x"}), "there is no `comand`; did you mean `command`?"),
    (script({**TESTS, "optional": 1}), "`optional` must be of type boolean"),
    (script({"check": "approval", "who": 1}), 'steps[0].who: "approval" takes no options'),
    (script({"check": "judge"}), 'steps[0]: check "judge": `agent` is required'),
    (script({"check": "judge", "agent": "x"}), 'steps[0].agent: unknown agent "x"'),
    (script({"check": "sceptics", "agent": "scout", "count": -5}), "cannot use its options"),
    (script({**SCOUT, "id": "a"}, {**SCOUT, "id": "a"}), "steps[1].id: an earlier step has"),
    (script({**SCOUT, "from": ["a"]}), 'steps[0].from[0]: unknown step id "a"'),
    (script({**SCOUT, "from": ["a"]}, {**SCOUT, "id": "a"}), '"a" has no result here'),
    (script(times(2, {**SCOUT, "id": "a"}), {**SCOUT, "from": ["a"]}), '"a" has no result here'),
    (script({"branches": [[{**SCOUT, "id": "a"}], [{**SCOUT, "from": ["a"]}]]}), "no result"),
]
AGAINST_THE_RULES = [
    (script(times(2, FIXER)), 'steps[0]: two writers in one copy: "fixer" writes, 2 at once'),
    (script({"branches": [[FIXER], [SCOUT, loop(FIXER)]]}), "two writers in one copy"),
    (script(times(2, {"run": "boss"})), '"boss" asks "foreman" asks "fixer", which writes'),
    (script(times(2, {"run": "anyone"})), 'can start a writer through "asks": "*"'),
    (script(times(2, {"run": "composer"})), 'can start a writer through "workflows"'),
    (script(times(2, {"check": "judge", "agent": "fixer"})), "two writers in one copy"),
    (script({"check": "sceptics", "agent": "fixer"}), "3 at once; make it read-only"),
    (script(times(2, times(2, FIXER), copy=True)), "steps[0].steps[0]: two writers"),
    (script(times(2, times(2, FIXER, copy=True))), "steps[0]: two writers"),
    (script(FIXER, agents={"x": {"write": True, "asks": ["boss"]}}), "agents.x.asks: two writers"),
    (script(FIXER, agents={"x": {"write": True, "asks": ["x"]}}), "agents.x.asks: two writers"),
    (script(FIXER, agents={"x": {"write": True, "asks": "*"}}), "agents.x: two writers"),
    ({**script(times(2, FIXER), agents={"x": LEAD}), "flow": "lead"}, "two writers in one copy"),
    (script(times(2, KEEPER)), '"keeper" has "resume", so it is one instance'),
    (script(times(1, KEEPER, copy=True)), "cannot move into a copy"),
    (script(times(2, {"run": "x"}), agents={"x": {"asks": ["keeper"]}}), "one instance"),
    (script({"check": "sceptics", "agent": "keeper"}), "cannot work 3 times at once"),
    (script(times(5, SCOUT), limits={"at_once": 4}), "steps[0]: ×5 exceeds the at-once limit of 4"),
    (script({"branches": [[SCOUT]] * 3}, limits={"at_once": 2}), "×3 exceeds"),
    (script({"check": "sceptics", "agent": "scout"}, limits={"at_once": 2}), "×3 exceeds"),
    (script(SCOUT, limits={"at_once": 0}), "limits.at_once: a script's agents are sub-agents"),
    (script(PICK), 'steps[0]: "pick" chooses among copies'),
    (script(times(2, SCOUT), PICK), 'steps[1]: "pick" chooses among copies'),
    (script(times(2, FIXER, copy=True), PICK, PICK), 'steps[2]: "pick" chooses among copies'),
    (script(times(2, FIXER, PICK, copy=True)), 'steps[0].steps[1]: "pick" chooses'),
    (script(times(10**6, SCOUT)), "steps[0].times: should be less than or equal to 32"),
    (script({"check": "sceptics", "agent": "scout", "count": 10**30}), "more than the 32"),
    (script(loop(SCOUT, max=10**9)), "steps[0].max: should be less than or equal to 100"),
    (script(times(32, times(32, times(32, SCOUT)))), "could run 32,768 agents and checks"),
    (script(nested(7)), "nested more than 6 deep"),
    (script(*[SCOUT] * 10**5), "steps[200]: a diagram has at most 200 steps"),
    (script(SCOUT, agents={str(n): {} for n in range(40)}), "at most 32"),
]
ALLOWED = [
    {"flow": "lead"},
    {"flow": "auto", "$schema": "schema.json"},
    {"flow": "lead", "agents": {"lead": {"write": True, "asks": ["w"]}, "w": {"write": True}}},
    script(FIXER, FIXER, {"run": "boss"}),
    script({"branches": [[FIXER], [SCOUT], [KEEPER]]}),
    script(times(3, FIXER, copy=True)),
    script(times(3, FIXER, TESTS, copy=True), {"check": "judge", "agent": "scout"}, PICK),
    script(loop(times(2, FIXER, copy=True), until=[PICK])),
    script(loop({**SCOUT, "id": "a"}, until=[{**TESTS, "from": ["a"]}]), {**FIXER, "from": ["a"]}),
    script(times(2, SCOUT), limits={"at_once": None, "depth": None}),
    script(nested(6), agents={"x": {"write": True, "role": "research"}}),
]


@pytest.mark.parametrize(
    ("data", "words"), MALFORMED + AGAINST_THE_RULES, ids=lambda x: x if type(x) is str else ""
)
def test_a_refusal_names_file_place_and_cause(data, words, checks):
    with pytest.raises(CannotRun) as refusal:
        diagram_from(data, "my.jsonc", checks)
    assert refusal.value.detail.startswith("my.jsonc: ")
    assert words in refusal.value.detail


@pytest.mark.parametrize("data", ALLOWED)
def test_an_allowed_diagram_fits_the_schema_and_reads_back_equal(data, checks):
    before = copy.deepcopy(data)
    diagram = diagram_from(data, "my.jsonc", checks, id="my")
    assert data == before
    assert diagram_from(json.loads(json.dumps(diagram.to_data())), "again", checks) == diagram
    jsonschema.Draft202012Validator(json_schema(checks)).validate(data)


@pytest.mark.parametrize(
    "data", [{}, script({**SCOUT, "max": 3}), script({**TESTS, "comand": "x"}), script(times(3))]
)
def test_the_schema_lets_an_editor_mark_mistakes(data, checks):
    assert not jsonschema.Draft202012Validator(json_schema(checks)).is_valid(data)


def test_the_schema_describes_every_key(checks):
    schema = json_schema(checks)
    keys = [*schema["properties"].items()]
    keys += [item for part in schema["$defs"].values() for item in part["properties"].items()]
    assert [key for key, value in keys if not value.get("description")] == []


def test_what_a_file_leaves_out_is_filled_in(checks):
    data = script(times(2, times(3, SCOUT)), agents={"x": {"prompt": ["one", "two"]}})
    diagram = diagram_from(data, "", checks, id="lint-loop")
    assert (diagram.name, diagram.agents["x"].prompt) == ("Lint loop", "one\ntwo")
    assert (diagram.agents["scout"].role, diagram.agents["fixer"].role) == ("research", "code")
    assert vars(diagram.limits) == {"at_once": 6, "per_turn": None, "depth": 4}


def test_positions_count_branches_and_go_on_through_a_loops_checks(checks):
    data = script(SCOUT, times(2, SCOUT, loop(SCOUT)), {"branches": [[SCOUT], [TESTS]]})
    top = placed(diagram_from(data, "", checks).steps)
    assert [each.position for each in walk(top)] == [
        *("0", "1", "1.0.0", "1.0.1", "1.0.1.0", "1.0.1.1"),
        *("2", "2.0.0", "2.1.0"),
    ]
    assert [each.position for each in lanes(top[1])[1]] == ["1.1.0", "1.1.1"]


def test_a_pick_belongs_to_the_nearest_copies_before_it(checks):
    copies = times(2, FIXER, copy=True)
    top = placed(diagram_from(script(copies, copies, TESTS, PICK), "", checks).steps)
    assert (selector(top, 0, checks), selector(top, 1, checks)) == (None, top[3])


@pytest.mark.parametrize(
    ("data", "most"),
    [
        (script(times(3, SCOUT), loop(FIXER)), 6),
        (script(loop(KEEPER, until=[{"check": "sceptics", "agent": "scout"}]), KEEPER), 10),
        (script({"run": "x"}, agents={"x": {"asks": ["keeper"]}}), 2),
        (script({"run": "boss"}), None),
        (script({"run": "composer"}, limits={"per_turn": 12}), 12),
    ],
)
def test_most_agents(data, most, checks):
    assert most_agents(diagram_from(data, "", checks), checks) == most


def test_needs_and_commands_follow_from_content_and_specs(checks):
    checks = {**checks, "sign-off": CheckSpec("sign-off", "unused", needs=["interactive"])}

    def facts(*steps):
        diagram = diagram_from(script(*steps), "", checks)
        return needs(diagram, checks) - {"workflows"}, commands(diagram, checks, "pytest")

    assert facts(SCOUT) == (set(), [])
    assert facts({"run": "boss"}) == ({"build"}, [])
    assert facts(times(2, SCOUT, copy=True)) == ({"git"}, [])
    assert facts(loop(SCOUT), TESTS) == ({"test_command"}, ["pytest"])
    assert facts({**TESTS, "optional": True}) == (set(), ["pytest"])
    assert facts({**TESTS, "command": "make"}) == (set(), ["make"])
    assert facts({"check": "sign-off", "command": "ring"}) == ({"interactive"}, ["ring"])


def test_a_check_that_cannot_count_its_agents_is_a_refusal():
    checks = {"panel": CheckSpec("panel", "unused", agents_started=lambda options: options["n"])}
    for step in ({"check": "panel"}, {"check": "panel", "n": "many"}):
        with pytest.raises(CannotRun, match='check "panel" cannot use its options'):
            diagram_from(script(step), "", checks)


def writers_at_once(steps, agents):
    """In one copy, worked out from the raw data without the product's help."""

    def depth(name, above=()):
        asks = agents[name].get("asks", [])
        below = [1] if asks == "*" else [depth(n, (*above, name)) for n in asks if n not in above]
        return agents[name]["write"] + max(below, default=0)

    def count(step):
        if "loop" in step:
            return writers_at_once(step["loop"] + step["until"], agents)
        if branches := step.get("branches") or [step.get("steps")] * step.get("times", 0):
            counts = [writers_at_once(branch, agents) for branch in branches]
            return max(counts) if step["copy"] else sum(counts)
        name = step.get("run") or step.get("agent")
        return depth(name) * step.get("count", 1) if name else 0

    return max(map(count, steps))


@settings(SEEDED, max_examples=100)
@given(st.data())
def test_no_accepted_diagram_has_two_writers_in_one_copy(diagram_data, checks, source):
    data = source.draw(diagram_data())
    with suppress(CannotRun):
        diagram = diagram_from(data, "", checks)
        assert writers_at_once(data["steps"], data["agents"]) <= 1
        assert diagram_from(diagram.to_data(), "", checks) == diagram


KEYS = st.sampled_from(
    [
        key
        for kind in (Diagram, DiagramLimits, DiagramAgent, *KINDS.values())
        for key in file_keys(kind)
    ]
) | st.sampled_from(["agent", "scout", "tests", "*", "\ud800"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from containers(each)


@settings(SEEDED, max_examples=200)
@given(st.sampled_from(ALLOWED), st.data())
def test_damage_anywhere_gives_a_refusal_or_a_usable_diagram(checks, sound, source):
    data = json.loads(json.dumps(sound))
    target = source.draw(st.sampled_from(list(containers(data))))
    if isinstance(target, dict):
        target[source.draw(st.sampled_from(list(target) or ["id"]) | KEYS)] = source.draw(JUNK)
    else:
        target.append(source.draw(JUNK))
    try:
        diagram = diagram_from(data, "my.jsonc", checks)
    except CannotRun as refusal:
        assert refusal.detail.startswith("my.jsonc: ")
    else:
        assert draw(diagram, checks)
        assert diagram_from(diagram.to_data(), "", checks) == diagram
