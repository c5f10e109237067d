"""A script for several agents at once, and custom modes to run it in."""

import json
import re
from collections import defaultdict

import pytest

from oceancode.paths import project_data_dir
from oceancode.testing import call

BUILT_IN = {
    "helper": "Return evidence, not conclusions",
    "builder": "You carry out change specs",
    "spec": "Write the spec for this task",
    "build": "Build the spec that the user approved",
    "review": "Review the work against the approved spec",
    "worker": "Reach the goal in full",
    "sceptic": "Decide whether the goal",
    "attempt": "You have a copy of the project to yourself",
    "judge": "Rank the attempts by their diffs",
}


class Cast:
    """A part for each agent: a list of replies, one reply for every request, or a function.

    An agent is known by its built-in prompt, or by `[[name]]` in its own; any other is the lead.
    """

    def __init__(self, **parts):
        self.parts = {k: iter(v) if isinstance(v, list) else v for k, v in parts.items()}
        self.seen = defaultdict(list)

    def __call__(self, seen):
        own = re.search(r"^\[\[(\w+)\]\]", seen.system, re.M)
        known = (name for name, words in BUILT_IN.items() if words in seen.system)
        name = own[1] if own else next(known, "lead")
        self.seen[name].append(seen)
        part = self.parts[name]
        if hasattr(part, "__next__"):
            part = next(part, None)
        return part(seen) if callable(part) else part

    @staticmethod
    def verdict(*gaps, **more):
        return call("verdict", passed=not gaps, gaps=list(gaps), **more)

    @staticmethod
    def writes(path, content, then="Done.", *, reads=False):
        """Writes once for each task. `path` and `content` may be functions of the request."""

        def part(seen):
            if seen.messages[-1].results:
                return then
            name, text = (each(seen) if callable(each) else each for each in (path, content))
            return [*[call("read", path=name)] * reads, call("write", path=name, content=text)]

        return part

    @staticmethod
    def copy_of(seen):
        """The number of the copy that it works in."""
        return int(re.findall(r"/(\d+)-[0-9a-f]{6}/tree/", seen.system)[-1])


@pytest.fixture
def cast():
    return Cast


@pytest.fixture
def custom(project):
    """Saves a script as the mode `mine`. Each agent is given by its keys."""

    def save(steps, limits=None, **agents):
        named = {name: {"prompt": f"[[{name}]]", **keys} for name, keys in agents.items()}
        data = {"flow": "script", "agents": named, "steps": steps, "limits": limits or {}}
        project.write(".oceancode/modes/mine.jsonc", json.dumps(data))
        return "mine"

    return save


@pytest.fixture
def copies(project):
    """The folders of the fan-outs that have copies on disk."""
    return lambda: list(project_data_dir(project.root).glob("copies/*/"))


@pytest.fixture
def fingerprint(project):
    """Every byte of the working tree and of `.git`."""

    def take(under=""):
        files = (each for each in (project.root / under).rglob("*") if each.is_file())
        return {str(each.relative_to(project.root)): each.read_bytes() for each in files}

    return take
