"""The nine modes say what the manual says."""

from types import SimpleNamespace

import pytest

from oceancode import jsonc
from oceancode.diagram.facts import most_agents, needs
from oceancode.diagram.reading import diagram_from
from oceancode.plugin.registry import Registry
from oceancode.settings.project import Project
from oceancode.targets import load

SCRIPT = {"workflows", "build"}
RACE = {*SCRIPT, "interactive", "git", "test_command"}


@pytest.fixture(scope="module")
def registry():
    registry = Registry()
    registry.load_installed()
    return registry


@pytest.mark.parametrize(
    ("id", "flow", "limits", "needed", "most"),
    [
        ("model", "lead", (None, None, 4), set(), None),
        ("solo", "lead", (0, None, 4), set(), 0),
        ("delegate", "lead", (4, 30, 2), set(), 30),
        ("pair", "lead", (4, 30, 2), {"build"}, 1),
        ("pipeline", "script", (4, 30, 2), {*SCRIPT, "interactive"}, 5),
        ("orchestrate", "lead", (8, 30, 2), set(), 30),
        ("goal", "script", (3, None, 4), SCRIPT, 31),
        ("race", "script", (3, 30, 2), RACE, 4),
        ("auto", "auto", (None, None, 4), set(), None),
    ],
)
def test_limits_and_needs(id, flow, limits, needed, most, registry, checks):
    path = dict(registry.mode_files)[f"mode-{id}"]
    diagram = diagram_from(jsonc.parse(path.read_text(), path), str(path), checks)
    assert (diagram.flow, diagram.plain) == (flow, id == "model")
    assert tuple(vars(diagram.limits).values()) == limits
    assert needs(diagram, checks) == needed
    assert most_agents(diagram, checks) == most


@pytest.mark.parametrize("objective", ["make it pass", "", "  "])
async def test_slash_goal(objective, registry, tmp_path):
    sent, said = [], []
    command = load(registry.commands(Project(tmp_path, tmp_path))["goal"].target)()
    await command.run(SimpleNamespace(arguments=objective, send=sent.append, say=said.append))
    if objective.strip():
        assert (sent, said) == ([{"type": "prompt", "text": objective, "mode": "goal"}], [])
    else:
        assert not sent
        assert "/goal <objective>" in said[0]
