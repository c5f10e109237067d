"""Finds the mistakes in a plugin's module and in its specs, and describes them for its author."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import get_args

from oceancode.errors import nearest, unknown
from oceancode.plugin import specs
from oceancode.plugin.hooks import API_VERSION, HOOK_NAMES
from oceancode.version import __version__

CORE_SUBCOMMANDS = {
    "modes": ("list", "show", "check", "schema"),
    "sessions": ("list", "show", "delete", "rename", "prune", "answer", "send", "stop", "wait"),
    "worktrees": ("list", "merge", "drop"),
    "plugins": ("list",),
    "config": ("schema",),
    **dict.fromkeys(("models", "doctor", "trust", "undo", "redo", "diff", "completion"), ()),
    **dict.fromkeys(("ps", "attach"), ()),
}
"""The commands that no plugin may take, each with those inside it. A test keeps this complete."""

_CHECK_NEEDS = ("interactive", "git", "test_command")
_ABILITIES = ("lead", "agents", "workflows", "jobs", "plan", "todo", "original", "search", "user")
_ROW_KINDS = ("agent", "workflow", "queued", "command", "monitor", "loop", "schedule")


def module_fault(module: object) -> str | None:
    """Returns the reason why an imported plugin cannot be used, or None if it can."""
    if (needed := getattr(module, "OCEANCODE_API", 1)) not in range(1, API_VERSION + 1):
        return f"made for plugin API {needed!r}, but Ocean Code {__version__} has {API_VERSION}"
    for name in dir(module):
        if not (name.startswith("oceancode_") and inspect.isroutine(hook := getattr(module, name))):
            continue
        marks = getattr(hook, "oceancode_impl", None)
        if marks is None:
            if name in HOOK_NAMES:
                return f"{name} is not marked @hookimpl"
        elif (marks["specname"] or name) not in HOOK_NAMES and not marks["optionalhook"]:
            guess = nearest(name, HOOK_NAMES, cutoff=0.9)
            hint = f" (did you mean {guess}?)" if guess else ""
            return f"{name} is not a hook in this version of Ocean Code{hint}"
        elif inspect.iscoroutinefunction(hook) or inspect.isasyncgenfunction(hook):
            return f"{name} is `async def`, but hooks only describe and must be plain"
    return None


def item_fault(item: object, expected: tuple[type, ...]) -> str | None:
    """Returns the reason why an item that a hook returned cannot be used, or None if it can."""
    kind = type(item).__name__
    if not isinstance(item, expected):
        return f"a {kind}, not a {expected[-1].__name__}"
    for each in fields(item) if is_dataclass(item) else ():
        value, declared = getattr(item, each.name), str(each.type)
        if not _has_type(value, declared):
            return f"a {kind} whose {each.name} is {value!r:.60}, not a {declared}"
    if isinstance(item, specs.SubcommandSpec) and (fault := _subcommand_name_fault(item.name)):
        return f"a {kind} named {item.name!r:.60}, but {fault}"
    return None


def unknown_words(spec: object, plugin_hooks: Collection[str]) -> Iterator[str]:
    """Describes each word in a spec that Ocean Code does not know, and so would ignore.

    `plugin_hooks` names the hooks that the spec's plugin has. A plugin with checks may grant
    abilities of its own, and one with tools may start jobs of its own kinds.
    """
    match spec:
        case specs.WatcherSpec():
            yield from _not_among("event type", spec.types, _event_types())
        case specs.CheckSpec():
            yield from _not_among("need", spec.needs, _CHECK_NEEDS)
            yield from _not_among("decided_by", [str(spec.decided_by)], get_args(specs.Decider))
        case specs.ToolSpec(needs=str(ability)) if "oceancode_checks" not in plugin_hooks:
            yield from _misspelt("ability", ability, _ABILITIES)
        case specs.DockRendererSpec() if "oceancode_tools" not in plugin_hooks:
            yield from _misspelt("kind of row", spec.kind, _ROW_KINDS)


def _not_among(what: str, words: Iterable[str], known: Collection[str]) -> Iterator[str]:
    return (unknown(what, word, known) for word in words if word not in known)


def _misspelt(what: str, word: str, known: Collection[str]) -> Iterator[str]:
    """Reports only a near miss, since another plugin may define further words of this kind."""
    if word not in known and _resembles_any(word, known):
        yield unknown(what, word, known)


def _resembles_any(word: str, known: Collection[str]) -> bool:
    # The first test spares the bundled plugins' words, `verdict` and `*`, an import of difflib.
    alike = [each for each in known if each[0] == word[:1].lower()]
    return bool(alike and nearest(word, alike, cutoff=0.8))


def _event_types() -> list[str]:
    from oceancode.protocol.live import Event

    return [name for event in get_args(Event) for name in get_args(event.__annotations__["type"])]


def _subcommand_name_fault(name: str) -> str | None:
    group, _, word = name.rpartition(" ")
    if not re.fullmatch(r"([a-z]+ )?[a-z][a-z0-9-]*", name):
        return "a name is one or two words of lower-case letters, digits and hyphens"
    if word in (CORE_SUBCOMMANDS.get(group, ()) if group else CORE_SUBCOMMANDS):
        return "that is a command of Ocean Code itself"
    if group and not CORE_SUBCOMMANDS.get(group):
        groups = ", ".join(each for each, inner in CORE_SUBCOMMANDS.items() if inner)
        return f"the built-in groups are {groups}; for one of your own, name a click.Group"
    return None


def _has_type(value: object, declared: str) -> bool:
    """Checks only the plain types, where a mistake is likely and would crash the core later."""
    if value is None:
        return declared.endswith("None")
    if declared == "Sequence[str]":  # A lone string would pass for a list of letters.
        return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    plain = {"str": str, "int": int, "Mapping": Mapping}
    return isinstance(value, plain.get(declared.partition("[")[0], object))
