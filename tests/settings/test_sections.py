"""A plugin's section has defaults, and the cache of validated settings follows the code."""

import os
import sys

import pytest

from oceancode import jsonc, load_project

PLUGIN = """
from dataclasses import dataclass

@dataclass
class Diving:
    depth: int = 10

@dataclass
class Boat:
    name: str

@hookimpl
def oceancode_settings():
    kinds = {"diving": Diving, "boat": Boat, "crew": list[str], "lost": "nowhere:Section"}
    return [SettingsSpec(key, kind) for key, kind in kinds.items()]

@hookimpl
def oceancode_tools(project):
    return [ToolSpec(f"dive_{project.sections['diving'].depth}", dict)]
"""


@pytest.mark.parametrize(
    ("settings", "tool"), [({}, "dive_10"), ({"diving": {"depth": 3}}, "dive_3")]
)
async def test_a_plugin_reads_its_section_whether_or_not_it_is_set(
    project, install, settings, tool
):
    install(PLUGIN)
    project.configure(**settings)
    run = await project.run("go", ["ok"])
    assert run.result["warnings"] == []
    assert tool in run.requests[0].tools


def test_reading_the_defaults_does_not_make_a_section_set(project, install):
    install(PLUGIN)
    sections = load_project(project.root).sections
    assert (sections["diving"].depth, sections["crew"], sections["mcp"]) == (10, [], {})
    assert (sections.get("diving"), "diving" in sections) == (None, False)
    assert (sections != load_project(project.root).sections) is False
    project.configure(diving={"depth": 3})
    assert sections != load_project(project.root).sections


def test_a_section_without_defaults_is_a_key_error(project, install):
    install(PLUGIN)
    sections = load_project(project.root).sections
    with pytest.raises(KeyError, match=r"no defaults: boat\.name"):
        sections["boat"]
    with pytest.raises(KeyError):
        sections["unheard-of"]


def test_known_defaults_need_no_pydantic(project, install, monkeypatch):
    install(PLUGIN)
    load_project(project.root).sections["diving"]
    monkeypatch.setitem(sys.modules, "pydantic", None)
    assert load_project(project.root).sections["diving"].depth == 10


def test_loading_the_project_can_report_what_waits_for_trust(project):
    project.write("oceancode.json", '{"permissions": {"bash": "allow"}}')
    load_project(project.root, (warnings := []).append)
    assert ["until you run `oceancode trust`" in each for each in warnings] == [True]


def test_the_cache_follows_a_files_content_and_not_its_date(project):
    file = project.write("module.py", "one")
    os.utime(file, (1, 1))
    assert jsonc.remembered([file], lambda: "first") == "first"
    os.utime(file, (2, 2))
    assert jsonc.remembered([file], lambda: "again") == "first"
    file.write_text("two")
    os.utime(file, (2, 2))
    assert jsonc.remembered([file], lambda: "second") == "second"
