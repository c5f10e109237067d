"""Hooks keep pluggy's meaning of order and wrappers, and a spec's unknown words are reported."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from oceancode import (
    CheckSpec,
    DockRendererSpec,
    ToolSpec,
    WatcherSpec,
    hookimpl,
    list_plugins,
)
from oceancode.diagram.catalog import ModeCatalog
from oceancode.host.setup import load_setup
from oceancode.plugin.registry import Registry


def plugin(function, hook="tools", **marks):
    return SimpleNamespace(**{f"oceancode_{hook}": hookimpl(**marks)(function)})


def tools(*names, **marks):
    return plugin(lambda: [ToolSpec(name, dict) for name in names], **marks)


def collect(**plugins):
    """Returns the plugin that provides each tool, in the tools' order, and the warnings."""
    registry = Registry()
    for name, each in plugins.items():
        registry.add(name, each)
    names = list(registry.tools(None))
    owners = {name: each.id for each in registry.plugins.values() for _, name in each.provides}
    return [f"{owners[name]}:{name}" for name in names], registry.warnings


def test_tryfirst_and_trylast_set_the_order():
    found = collect(a=tools("x", trylast=True), b=tools("y"), c=tools("z", tryfirst=True))
    assert found == (["c:z", "b:y", "a:x"], [])


def test_tryfirst_replaces_a_spec_and_nobody_is_blamed():
    assert collect(a=tools("x"), b=tools("x", tryfirst=True)) == (["b:x"], [])


@pytest.mark.parametrize(
    ("first", "second", "winner", "loser"),
    [({"trylast": True}, {}, "b", "a"), ({"tryfirst": True}, {"tryfirst": True}, "a", "b")],
)
def test_any_other_clash_is_blamed_on_the_later_hook(first, second, winner, loser):
    warning = f'plugin {loser}: "x" is already among the tools of {winner}'
    assert collect(a=tools("x", **first), b=tools("x", **second)) == ([f"{winner}:x"], [warning])


def test_tryfirst_replaces_a_mode_too(project):
    path = project.write("mine.jsonc", '{"id": "solo", "flow": "lead"}')
    setup = load_setup(project.root, {"mine": plugin(lambda: [path], "modes", tryfirst=True)})
    entries = ModeCatalog(setup.registry, setup.project).entries()
    assert [(e.source, e.error) for e in entries if e.id == "solo"] == [("mine", None)]
    assert setup.registry.warnings == []


def edited(lists):
    kept = [[spec for spec in specs if spec.name != "x"] for specs in lists]
    return [*kept, [replace(lists[0][0], name="new")]]


def new_style(project):
    return edited((yield))


def old_style():
    outcome = yield
    outcome.force_result(edited(outcome.get_result()))


@pytest.mark.parametrize(
    "wrapper", [plugin(new_style, wrapper=True), plugin(old_style, hookwrapper=True)]
)
def test_a_wrapper_edits_the_other_plugins_lists(wrapper):
    found, [warning] = collect(a=tools("x", "y"), w=wrapper, z=plugin(lambda: 1 / 0))
    assert found == ["a:y", "w:new"]
    assert warning.startswith("plugin z: oceancode_tools raised ZeroDivisionError")


def test_wrappers_nest_around_the_plain_hooks():
    calls = []

    def noting(name, **marks):
        def wrapper():
            calls.append(name)
            yield
            calls.append(name)

        return plugin(wrapper, hookwrapper=True, **marks)

    plain = plugin(lambda: calls.append("plain"), tryfirst=True)
    assert collect(a=plain, b=noting("inner"), c=noting("outer", tryfirst=True)) == ([], [])
    assert calls == ["outer", "inner", "plain", "inner", "outer"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0; yield", "raised ZeroDivisionError"),
        ("(yield).clear(); raise SystemExit", "raised SystemExit"),
        ("return; yield", "did not yield"),
        ("yield; yield", "only once"),
        ("yield", "a list of the plugins' lists"),
        ("return (yield)[0]", "a list of the plugins' lists"),
        ("return [*(yield), ['y']]", "returned a str"),
        ("return [*(yield), [ToolSpec('x', dict)]]", "already among the tools of a"),
    ],
)
def test_a_broken_wrapper_costs_only_a_warning(body, words):
    exec(f"def wrapper(): {body}", scope := {"ToolSpec": ToolSpec})
    found, [warning] = collect(a=tools("x"), w=plugin(scope["wrapper"], wrapper=True))
    assert found == ["a:x"]
    assert warning.startswith("plugin w: ")
    assert words in warning


@pytest.mark.parametrize(
    ("hook", "spec", "guess"),
    [
        ("watchers", WatcherSpec("a", dict, ["result", "tool_call"]), "tool_result"),
        ("checks", CheckSpec("a", dict, needs=["tests_command"]), "test_command"),
        ("checks", CheckSpec("a", dict, decided_by="model"), "models"),
        ("tools", ToolSpec("a", dict, needs="job"), "jobs"),
        ("dock_renderers", DockRendererSpec("agents", dict), "agent"),
        ("watchers", WatcherSpec("a", dict, ["tool_started", "ask", "spend"]), None),
        ("tools", ToolSpec("a", dict, needs="verdict"), None),
        ("dock_renderers", DockRendererSpec("download", dict), None),
    ],
)
def test_an_unknown_word_is_reported_with_the_nearest(hook, spec, guess):
    registry = Registry()
    registry.add("mine", plugin(lambda: [spec], hook))
    registry.find_faults(None)
    assert [f'did you mean "{guess}"?' in each for each in registry.warnings] == [True] * bool(
        guess
    )
    assert len(registry.plugins["mine"].provides) == 1


async def test_a_watcher_of_no_event_is_reported_by_the_run_and_the_list(project, install):
    install("@hookimpl\ndef oceancode_watchers(): return [WatcherSpec('a', dict, ['tool_call'])]")
    [warning] = (await project.run("go", ["ok"])).result["warnings"]
    assert warning.startswith('plugin stranger: "a" has an unknown event type "tool_call"; did')
    assert "did you mean" in json.dumps(list_plugins(project.root))


@pytest.mark.parametrize("version", [1, 2])
def test_a_plugin_for_this_or_an_earlier_api_loads(version):
    made = tools("x")
    made.OCEANCODE_API = version
    assert collect(a=made) == (["a:x"], [])
