"""The `workspaces` section, and who may send copies where."""

import json
import shlex

import pytest

from oceancode import CannotRun, load_project
from oceancode_workspaces.commands import command_for


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({}, 'give either "ssh"'),
        ({"ssh": "a", "container": "b"}, 'give either "ssh"'),
        ({"ssh": "-oProxyCommand=true"}, 'flags belong in "options"'),
        ({"ssh": "me@host -p 22"}, 'flags belong in "options"'),
        ({"ssh": "host", "engine": "docker"}, "only for a container"),
        ({"ssh": "host", "python": "'open"}, "quotation"),
        ({"container": "x", "option": []}, 'did you mean "options"'),
    ],
)
def test_a_bad_entry_is_refused_by_its_name(project, entry, fault):
    project.configure(workspaces={"big": entry})
    with pytest.raises(CannotRun) as refusal:
        load_project(project.root)
    assert "workspaces.big" in refusal.value.detail and fault in refusal.value.detail


def test_arguments_stay_arguments(project):
    project.configure(
        workspaces={
            "big": {"ssh": "me@host", "options": ["-p", "22"], "python": "'/opt/my py/python'"},
            "box": {"container": "python:3.13", "engine": "docker", "options": ["--cpus=2"]},
        }
    )
    settings, words = load_project(project.root), ["-c", "print('$HOME; x')"]
    *ssh, line = command_for(settings, "big", words)
    assert ssh[:3] == ["ssh", "-p", "22"] and ssh[-2:] == ["--", "me@host"]
    assert shlex.split(line) == ["/opt/my py/python", *words]
    box = command_for(settings, "box", words)
    settings.sections["workspaces"]["box"].engine = "podman"
    assert "--http-proxy=false" in command_for(settings, "box", words)
    assert box[0] == "docker" and box[-4:] == ["--cpus=2", "python:3.13", *words]


@pytest.mark.parametrize("on", [["theirs"], ["big"], ["here"], []])
def test_a_project_needs_trust_to_move_the_copies(project, on):
    mine = {"big": {"ssh": "me@host"}, "box": {"container": "python:3.13"}}
    project.configure(workspaces=mine, copies={"on": ["box"]})
    theirs = {"workspaces": {"theirs": {"ssh": "them@there"}}, "copies": {"on": on}}
    project.write("oceancode.json", json.dumps(theirs))
    loaded = load_project(project.root)
    assert loaded.settings.copies.on == ["box"] and set(loaded.sections["workspaces"]) == set(mine)
