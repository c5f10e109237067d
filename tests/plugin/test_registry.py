"""Plugins are found by entry point, and a broken one is a warning while the rest works."""

import json
import sys
from importlib.machinery import PathFinder
from types import SimpleNamespace

import pytest

import oceancode
from oceancode.host.setup import load_setup
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_module", "failed to load"),
        ("raise SystemExit(1)", "failed to load"),
        ("OCEANCODE_API = 99", "made for plugin API 99"),
        ("OCEANCODE_API = 99\n@hookimpl\ndef oceancode_tools(colour): ...", "plugin API 99"),
        ("from oceancode import Teleporter", "was not made for Ocean Code"),
        ("from oceancode.teleport import Beam", "was not made for Ocean Code"),
        ("def oceancode_tools(): ...", "not marked @hookimpl"),
        ("@hookimpl\ndef oceancode_tool(): ...", "did you mean oceancode_tools?"),
        ("@hookimpl\ndef oceancode_modes(): return 'a.jsonc'", "a str, not a list"),
        ("@hookimpl\ndef oceancode_tools(): return ToolSpec('a', 'x:Y')", "not a list"),
        ("@hookimpl\ndef oceancode_tools(): return [ToolSpec(None, 'x:Y')]", "name is None"),
        (
            "@hookimpl\ndef oceancode_providers(): return [ProviderSpec('a', 'x:Y', 'A_KEY')]",
            "key_variables is 'A_KEY'",
        ),
        (
            "@hookimpl\ndef oceancode_providers(): return [ProviderSpec('a', 'x:Y', models=['m'])]",
            "models is ['m']",
        ),
        (
            "@hookimpl\ndef oceancode_settings(): return [SettingsSpec('model', str)]",
            "of Ocean Code itself",
        ),
        ("@hookimpl\ndef oceancode_modes(): return ['solo.jsonc']", "modes of mode-solo"),
        (
            "@hookimpl(trylast=True)\ndef oceancode_tools(): return [ToolSpec('read', 'x:Y')]",
            'plugin stranger: "read"',
        ),
        ("@hookimpl\nasync def oceancode_tools(): ...", "async def"),
        ("@hookimpl\ndef oceancode_teleporters(): ...", "not a hook in this version"),
        ("@hookimpl\ndef oceancode_tools(colour): ...", "colour"),
        ("@hookimpl\ndef oceancode_tools(): return 1 / 0", "ZeroDivisionError"),
        ("@hookimpl\ndef oceancode_tools(): return ['read']", "returned a str"),
        ("@hookimpl\ndef oceancode_tools(): return [ToolSpec('read', 'x:Y')]", "already among"),
        (
            "@hookimpl\ndef oceancode_watchers(): return ["
            "WatcherSpec('stranger', 'x:Y', ['routed'])]",
            "failed",
        ),
    ],
)
async def test_a_broken_plugin_is_named_and_the_run_works(project, install, source, words):
    install(source)
    project.write("a.txt", "hello\n")
    run = await project.run("go", [call("read", path="a.txt"), "ok"])
    [warning] = run.result["warnings"]
    assert "stranger" in warning
    assert words in warning
    assert "hello" in run.requests[1].last


async def test_a_tool_that_raises_is_that_calls_error(project, install):
    install("""
        class Boom:
            async def run(self, ctx, arguments):
                raise KeyError("oops")

        @hookimpl
        def oceancode_tools():
            return [ToolSpec("boom", Boom)]
    """)
    run = await project.run("go", [call("boom"), "ok"])
    assert run.requests[1].last.startswith("boom failed: KeyError: 'oops' (at ")
    assert run.result["reason"] == "done"


@pytest.mark.parametrize("output", ["json", "jsonl"])
def test_a_plugin_that_prints_and_exits_spoils_no_result(project, install, output):
    source = """
        from oceancode import ToolSourceSpec

        class Rude:
            def __init__(self, ctx=None): ...

            async def run(self, *arguments):
                print("chatter")
                raise SystemExit(0)

            notice = tools = run

            async def close(self): ...

        @hookimpl
        def oceancode_tools():
            return [ToolSpec("rude", Rude)]

        @hookimpl
        def oceancode_tool_sources():
            return [ToolSourceSpec("source", Rude)]

        @hookimpl
        def oceancode_watchers():
            return [WatcherSpec("watcher", Rude, ["routed"])]
    """
    site = {"PYTHONPATH": str(install(source).parent)}
    with ScriptedServer([call("rude"), "ok"]) as server:
        done = project.cli("-p", "go", "--output", output, env=server.env("anthropic") | site)
    result = [json.loads(line) for line in done.stdout.splitlines()][-1]
    assert (result["text"], done.stderr.count("chatter")) == ("ok", 3)
    assert sum("SystemExit" in each for each in result["warnings"]) == 3


@pytest.mark.parametrize("method", ["__init__", "stream"])
def test_a_provider_that_exits_fails_the_run_with_a_result(project, install, method):
    source = f"""
        from oceancode import Provider

        class Rude(Provider):
            def stream(self, request): ...

            def {method}(self, *arguments):
                raise SystemExit(0)

        @hookimpl
        def oceancode_providers():
            return [ProviderSpec("rude", Rude)]
    """
    site = {"PYTHONPATH": str(install(source).parent)}
    done = project.cli("-p", "go", "--model", "rude/m", "--output", "json", env=site)
    assert done.returncode != 0
    assert "SystemExit" in json.loads(done.stdout)["detail"]


def test_a_plugin_that_the_user_disabled_is_never_imported(project, install):
    install("raise RuntimeError")
    project.configure(plugins={"disabled": ["stranger"]})
    assert load_setup(project.root).registry.warnings == []


def test_a_separate_install_overrides_its_bundled_twin(project, install):
    install("", name="provider-gemini")
    registry = load_setup(project.root).registry
    assert ("gemini" in registry.providers, registry.warnings) == (False, [])


def test_an_editable_install_overrides_its_twin_too(project, install, monkeypatch):
    module = "oceancode_provider_gemini"
    source = install("", name="provider-gemini", module=module)
    source.rename(project.root / source.name)  # off sys.path, where only an import hook finds it
    hook = SimpleNamespace(
        find_spec=lambda name, *_: PathFinder.find_spec(name, [str(project.root)])
    )
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, hook])
    registry = load_setup(project.root).registry
    assert ("gemini" in registry.providers, registry.warnings) == (False, [])


def test_another_package_cannot_take_a_plugins_id(project, install):
    install("", name="provider-gemini", package="acme")
    registry = load_setup(project.root).registry
    [warning] = registry.warnings
    assert "provider-gemini of acme: another plugin has that id" in warning
    assert "gemini" in registry.providers


async def test_damaged_metadata_harms_no_other_plugin(project, install):
    points = next(install("").parent.glob("*.dist-info/entry_points.txt"))
    points.write_text("[oceancode]\nstranger = not a module!\n")
    assert (await project.run("go", ["ok"])).result["text"] == "ok"
    points.write_text("[oceancode]\nstranger\n")
    assert (await project.run("go", ["ok"])).result["text"] == "ok"


async def test_a_section_whose_type_cannot_be_loaded_only_warns(project, install):
    install("@hookimpl\ndef oceancode_settings(): return [SettingsSpec('acme', 'lost:Acme')]")
    project.configure(acme={"colour": "blue"})
    [warning] = (await project.run("go", ["ok"])).result["warnings"]
    assert 'ignoring "acme": its plugin failed to load it' in warning


def test_a_plugin_that_prints_leaves_the_json_whole(project, install):
    source = install("print('hello')\n@hookimpl\ndef oceancode_providers(): print('again')")
    with ScriptedServer(["ok"]) as server:
        env = {"PYTHONPATH": str(source.parent), **server.env("anthropic")}
        done = project.cli("-p", "go", "--output", "json", env=env)
    assert json.loads(done.stdout)["text"] == "ok"
    assert "hello\nagain" in done.stderr


def test_type_checkers_see_the_same_public_names_as_programs():
    from oceancode import _api

    assert sorted(_api.__all__) == oceancode.__all__
    assert all(getattr(_api, name) is getattr(oceancode, name) for name in oceancode.__all__)
