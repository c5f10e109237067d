"""Turns a `hooks` section into handlers. A bad entry is named, and spares the others."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from oceancode import Json, Project, clip
from oceancode_claude_formats import tools
from oceancode_claude_formats.hooks import events
from oceancode_claude_formats.hooks.events import EVENTS, Event
from oceancode_claude_formats.hooks.fields import field_of
from oceancode_claude_formats.hooks.handlers import Command, Condition, Handler, Post
from oceancode_claude_formats.hooks.matchers import Matcher
from oceancode_claude_formats.places import SettingsFile
from oceancode_claude_formats.rules.meaning import CallRule, meaning

MOST_HANDLERS = 200
_LONGEST_COMMAND = 100_000
_SHELLS = {"": "", "sh": "sh", "bash": "bash", "powershell": "pwsh"}
_OTHER_TYPES = ("prompt", "agent", "mcp_tool")
_COMMON_KEYS = ("type", "timeout", "if", "statusMessage", "async", "asyncRewake")
_KEYS = {
    "command": ("command", "args", "shell", "sandbox"),
    "http": ("url", "headers", "allowedEnvVars"),
}
_REMARKS = ("description", "name", "id", "comment", "_comment", "$comment", "//")
_GUARDS = (events.PRE_TOOL_USE, events.PERMISSION_REQUEST)


class Parser:
    def __init__(self, project: Project, file: SettingsFile) -> None:
        self.warnings: list[str] = []
        self.lost = ""
        """The place and the fault of the first entry that was malformed, if any was."""
        self._project, self._file = project, file
        inside = file.path.is_relative_to(project.root)
        self._name = file.path.relative_to(project.root) if inside else file.path
        self._count = 0

    def handlers(self, section: object) -> Iterator[tuple[Handler, Json]]:
        """Yield each handler, with all that was written for it."""
        if not isinstance(section, dict):
            self._lose("hooks", "it must be an object that maps events to lists")
            return
        for name, groups in section.items():
            place = f"hooks.{clip(name, 100)}"
            if name not in EVENTS:
                self._other_event(place, name, groups)
            elif not isinstance(groups, list):
                self._lose(place, 'it must be a list of groups, as in [{"hooks": […]}]')
            else:
                for index, group in enumerate(groups):
                    yield from self._group(EVENTS[name], f"{place}[{index}]", group)

    def _other_event(self, place: str, name: str, groups: object) -> None:
        spellings = {each.lower(): each for each in EVENTS}
        near = difflib.get_close_matches(name.lower()[:100], spellings, 1, 0.88)
        if near and groups:
            self._lose(place, f"there is no such event; did you mean {spellings[near[0]]}?")
        elif groups and name not in _REMARKS:
            self.warnings.append(f"{place} is not honoured: Ocean Code has no such event")

    def _group(self, event: Event, place: str, group: object) -> Iterator[tuple[Handler, Json]]:
        try:
            if not (isinstance(group, dict) and isinstance(group.get("hooks"), list)):
                raise ValueError('a group needs a list of handlers: {"hooks": [{"type": …}]}')
            written = field_of(group, "matcher", str, "") if event.has_matcher else ""
        except ValueError as error:
            self._lose(place, error)
            return
        try:
            matcher = Matcher.of(written)
        except ValueError as error:
            self._lose(f"{place}.matcher", error)
            return
        if doubt := _never_matches(event, matcher):
            self.warnings.append(f"{place}.matcher, {clip(written, 100)}, {doubt}")
        self._name_others(place, group, ("matcher", "hooks"))
        for index, entry in enumerate(group["hooks"]):
            own_place = f"{place}.hooks[{index}]"
            self._count += 1
            if self._count > MOST_HANDLERS:
                if self._count == MOST_HANDLERS + 1:
                    self._lose(f"{own_place}, like all after it,", f"the limit is {MOST_HANDLERS}")
                return
            try:
                if handler := self._handler(event, matcher, own_place, entry):
                    yield handler, {"matcher": written} | entry if written else entry
            except ValueError as error:
                self._lose(own_place, error)

    def _handler(self, event: Event, matcher: Matcher, place: str, entry: object) -> Handler | None:
        if not isinstance(entry, dict):
            raise ValueError('a handler is an object: {"type": "command", "command": "…"}')
        kind = field_of(entry, "type", str, "command" if "command" in entry else "").strip().lower()
        action: Command | Post | None = None
        if kind in _KEYS:
            action = _command(entry) if kind == "command" else _post(entry)
            self._name_others(place, entry, (*_COMMON_KEYS, *_KEYS[kind]))
        elif kind in _OTHER_TYPES:
            instead = ", so you are asked about the calls that it would judge" * (event in _GUARDS)
            self.warnings.append(f"{place} is not honoured: {kind} hooks do not run here{instead}")
            if not instead:
                return None
        else:
            raise ValueError('"type" must be "command" or "http"')
        handler = Handler(
            event,
            matcher,
            action,
            f"the {event.name} hook {_title(action, kind)} ({self._name}, {place})",
            self._project.root if self._file.is_users else self._file.top,
            _timeout(entry, event),
            status=field_of(entry, "statusMessage", str, ""),
        )
        if action and (_flag(entry, "asyncRewake") or _flag(entry, "async")):
            handler = replace(handler, timing="rewake" if _flag(entry, "asyncRewake") else "async")
        condition = field_of(entry, "if", str, "").strip()
        return self._with_condition(handler, f"{place}.if", condition) if condition else handler

    def _with_condition(self, handler: Handler, place: str, written: str) -> Handler | None:
        name, bracket, rest = written.partition("(")
        ours = tools.our_tools(name := name.strip())
        if not handler.event.of_tools or (not ours and name.isalnum()):
            cause = "it names no tool here" if handler.event.of_tools else "this event has no tool"
            self.warnings.append(f"{place} never holds, since {cause}; the hook does not run")
            return None
        named = [*ours, "write"] if name == "Edit" else ours or ["*"]
        handler = replace(
            handler, condition=Condition(whole := CallRule("ask", "", named), [whole])
        )
        try:
            rule = f"Edit({rest}" if bracket and ours[:1] in (["write"], ["edit"]) else written
            found = meaning(rule, "deny", place, self._project, self._file.top)
        except ValueError as error:
            self.warnings.append(
                f"{place} is not honoured: {error}; the hook runs without it, and can allow nothing"
            )
            return replace(handler, may_allow=False)
        return replace(handler, condition=Condition(whole, found))

    def _name_others(self, place: str, entry: Json, known: tuple[str, ...]) -> None:
        if others := [clip(key, 50) for key in entry if key not in (*known, *_REMARKS)]:
            self.warnings.append(f"{place}: not honoured: {', '.join(others[:10])}")

    def _lose(self, place: str, cause: object) -> None:
        self.warnings.append(f"{place} is left out: {cause}")
        self.lost = self.lost or f"{place}: {cause}"


def _never_matches(event: Event, matcher: Matcher) -> str:
    if event.values:
        with suppress(TimeoutError):
            if not matcher.matches(event.values):
                return f"never matches: here the event comes only as {', '.join(event.values)}"
    if not event.of_tools:
        return ""
    if re.fullmatch(r"[A-Z]\w+\(.*[ *].*\)", matcher.pattern) and "|" not in matcher.pattern:
        return 'is taken as a regular expression; give a rule as the handler\'s "if"'
    spellings = {tools.their_names(tool)[0].lower(): tool for tool in tools.known()}
    for name in matcher.names:
        if (tool := spellings.get(name.lower())) and name not in (tool, *tools.their_names(tool)):
            return f"has {name}, which matches no tool; write {tools.their_names(tool)[0]}"
    servers = (name for name in matcher.names if name.startswith("mcp__") and "__" not in name[5:])
    return next((f"matches no tool of that server; write {name}__.*" for name in servers), "")


def _command(entry: Json) -> Command:
    line, args = field_of(entry, "command", str, ""), _strings(entry, "args")
    if not line.strip():
        raise ValueError('"command" is missing or empty')
    whole = " ".join([line, *args])
    if len(whole) > _LONGEST_COMMAND or re.search("[\0\ud800-\udfff]", whole):
        raise ValueError('"command" is too long, or is not text; put it in a script')
    if (shell := field_of(entry, "shell", str, "").lower()) not in _SHELLS:
        raise ValueError('"shell" must be "bash", "sh" or "powershell"')
    sandbox = None if entry.get("sandbox") is None else _flag(entry, "sandbox")
    return Command(line, None if entry.get("args") is None else args, _SHELLS[shell], sandbox)


def _post(entry: Json) -> Post:
    url, headers = field_of(entry, "url", str, "").strip(), field_of(entry, "headers", dict, {})
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise ValueError('"url" must start with http:// or https://')
    if not all(isinstance(value, str) for value in headers.values()):
        raise ValueError('each of "headers" must be a string')
    return Post(url, tuple(headers.items()), _strings(entry, "allowedEnvVars"))


def _title(action: Command | Post | None, kind: str) -> str:
    if isinstance(action, Post):  # The rest of an address is often its secret.
        return f"at {urlsplit(action.url).hostname}"
    if action is None:
        return f"of type {kind}"
    line = " ".join(" ".join([action.line, *(action.args or ())]).split())
    # A word is never cut, since half of a secret would not be known as one.
    return f"`{line}`" if len(line) <= 80 else f"`{line[:80].rpartition(' ')[0]} …`"


def _timeout(entry: Json, event: Event) -> float:
    if (given := entry.get("timeout")) is None:
        return event.timeout
    with suppress(ValueError, TypeError, OverflowError):  # Front matter has only strings.
        if not isinstance(given, bool) and 0 < float(given) < math.inf:
            return min(float(given), 60 if event is events.SESSION_END else 10**9)
    raise ValueError('"timeout" must be a number of seconds above 0')


def _flag(entry: Json, key: str) -> bool:
    if (word := str(entry.get(key) or False).lower()) not in ("true", "false"):
        raise ValueError(f'"{key}" must be true or false')
    return word == "true"


def _strings(entry: Json, key: str) -> tuple[str, ...]:
    items: list[Any] = field_of(entry, key, list, [])
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f'"{key}" must be a list of strings')
    return tuple(items)
