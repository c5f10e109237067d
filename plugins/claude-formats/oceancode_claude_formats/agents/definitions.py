"""Turns one agent's file into a type of sub-agent."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oceancode import AgentTypeSpec, Document, Project, clip
from oceancode_claude_formats import tools
from oceancode_claude_formats.agents.limits import Limits
from oceancode_claude_formats.agents.toolset import Toolset
from oceancode_claude_formats.hooks import events
from oceancode_claude_formats.hooks.claims import claim_of, with_scripts
from oceancode_claude_formats.hooks.handlers import Handler
from oceancode_claude_formats.hooks.parsing import Parser
from oceancode_claude_formats.hooks.switch import Switch
from oceancode_claude_formats.places import SettingsFile

_NAME = re.compile(r"\w[\w .-]{0,63}")
_LONGEST_ENTRY = 8000
"""A `Document` reads no more of an entry, and half of a restriction would be a wider one."""
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_FAMILY = re.compile("opus|sonnet|haiku|fable")
_WITHOUT = "disallowedtools"
_READ = (
    *("name", "description", "model", "effort", "maxturns", "background", "skills", "hooks"),
    *("permissionmode", "tools", "allowedtools", _WITHOUT),
)
_NOT_HONOURED = {
    "isolation": "isolation is not honoured: the agent works in the tree of whoever starts it",
    "memory": "memory is not honoured: the agent keeps no notes between sessions",
    "mcpservers": "mcpServers is not honoured: the agent has the session's servers",
    "permission": "permission is not honoured: use tools and disallowedTools",
}
_OF_AN_AGENT = (events.SUBAGENT_START, events.SUBAGENT_STOP, events.PRE_COMPACT)


class Unusable(Exception):
    """Says why a file gives no agent."""


@dataclass
class AgentFile:
    """What is in force of an agent's file."""

    name: str
    summary: str
    prompt: str
    write: bool
    tools: Sequence[str]
    without_tools: Sequence[str]
    models: Sequence[str]
    effort: str | None
    max_steps: int | None
    background: bool
    limits: Limits
    handlers: Sequence[Handler]

    @property
    def spec(self) -> AgentTypeSpec:
        fields = {k: v for k, v in vars(self).items() if k not in ("limits", "handlers")}
        return AgentTypeSpec(**fields)


def name_of(document: Document) -> str:
    if not (name := document.get("name")):
        raise Unusable("its front matter has no name")
    if not _NAME.fullmatch(name):
        raise Unusable("its name must be at most 64 letters, digits and hyphens")
    return tools.our_type(name)


class Definition:
    def __init__(
        self, project: Project, folder: SettingsFile, path: Path, document: Document
    ) -> None:
        self.warnings: list[str] = []
        self.passed_over: list[str] = []
        self.claims: list[tuple[str, str]] = []
        """What needs trust. These are made for the folder, so that they wait in one warning."""
        self._project, self._folder, self._path = project, folder, path
        entries = {key.replace("-", ""): text for key, text in document.entries.items()}
        self._document = Document(document.body, entries)
        self._name = name_of(document)

    def agent(self, switch: Switch) -> AgentFile | None:
        """Return None while its hooks wait for trust. Raises `Unusable`."""
        document = self._document
        if not (summary := document.get("description")):
            raise Unusable("its front matter has no description, which says when to use it")
        for key in ("tools", "allowedtools", _WITHOUT, "hooks"):
            if len(document.entries.get(key, "")) > _LONGEST_ENTRY:
                raise Unusable(f"{key} is longer than {_LONGEST_ENTRY} characters")
        for key in ("tools", "allowedtools", _WITHOUT, "hooks", "permissionmode"):
            if document.has_mislaid(key):
                raise Unusable(f"{key} is indented, which makes it a part of the entry above")
        self._name_the_rest()
        models, effort, handlers = self._models(), self._effort(), self._handlers(switch)
        if handlers is None:
            return None
        skills, mode = document.items("skills"), self._mode()
        toolset = self._toolset(skills, is_guarded=bool(handlers) or mode == "dontask")
        toolset.limits.never_asks = mode == "dontask"
        prompt = document.body or summary
        if skills and toolset.has("skill"):
            preface = Path(__file__).with_name("skills.md").read_text(encoding="utf-8").strip()
            prompt += f"\n\n{preface} {', '.join(skills)}."
        writes = toolset.may_write and mode != "plan" and self._name != "explore"
        if "agent" in toolset.allowed and not writes:
            self.warnings.append("it is read-only, so the only agent that it can start is explore")
        return AgentFile(
            self._name,
            summary.replace("\\n", " "),
            prompt,
            writes,
            toolset.allowed,
            toolset.without,
            models,
            effort,
            self._max_steps(),
            document.flag("background", default=False),
            toolset.limits,
            handlers,
        )

    def _toolset(self, skills: list[str], *, is_guarded: bool) -> Toolset:
        document, toolset = self._document, Toolset(self._project, self._folder.top)
        if key := next((k for k in ("tools", "allowedtools") if k in document.entries), None):
            toolset.allow(self._tool_names(key))
        toolset.disallow(self._tool_names(_WITHOUT))
        if is_guarded or toolset.without or toolset.limits:
            toolset.keep_from_delegating()
        if skills:
            toolset.need_skills(skills)
        self.warnings += toolset.warnings
        return toolset

    def _tool_names(self, key: str) -> list[str]:
        items = self._document.items(key)
        if any(re.match(r"\{|\w+\s*:", item) for item in items):
            raise Unusable(f"{key} must be a list of names, such as: Read, Grep")
        return items

    def _mode(self) -> str:
        mode = (written := self._document.get("permissionmode")).lower()
        if mode in ("bypasspermissions", "auto"):
            self.warnings.append(f"permissionMode {written} is not honoured: your rules hold")
        elif mode not in ("", "default", "manual", "acceptedits", "plan", "dontask"):
            self.warnings.append(f"permissionMode {clip(written, 50)} is unknown")
        return mode

    def _models(self) -> list[str]:
        if (model := self._document.get("model")).lower() in ("", "inherit", "default"):
            return []
        name, family = model.removesuffix("[1m]"), _FAMILY.search(model.lower())
        if not re.fullmatch(r"[\w./:@-]{1,200}", name):
            self.warnings.append(f"model, {clip(model, 50)}, is not the name of a model")
            return []
        if not self._admits("model", model):
            return []
        if "/" in name:
            return [name]
        alike = [f"*claude*{family[0]}*"] if family else []
        if family and not name.lower().startswith("claude"):
            return alike
        return [f"*/{name}", f"*/{re.sub(r'-[0-9]{8}$', '', name)}", *alike]

    def _effort(self) -> str | None:
        if not (effort := self._document.get("effort").lower()):
            return None
        if effort not in _EFFORTS:
            self.warnings.append(f"effort is not honoured: it takes {', '.join(_EFFORTS)}")
            return None
        is_higher = _EFFORTS.index(effort) > _EFFORTS.index(self._project.settings.effort or "low")
        return effort if not is_higher or self._admits("effort", effort) else None

    def _max_steps(self) -> int | None:
        if re.fullmatch("[1-9][0-9]{0,8}", turns := self._document.get("maxturns")):
            return int(turns)
        self.warnings += ["maxTurns is not honoured: it must be a number above 0"] * bool(turns)
        return None

    def _handlers(self, switch: Switch) -> list[Handler] | None:
        is_users = self._folder.is_users
        try:
            section = self._document.data("hooks")
        except ValueError as error:
            raise Unusable(f"its hooks cannot be read ({error})") from None
        if not section or section in ("null", "~"):
            return []
        if switch.is_off(for_the_users=is_users):
            self.passed_over.append("hooks, because of disableAllHooks")
            return []
        parser = Parser(
            self._project, SettingsFile(self._path, self._folder.top, is_users=is_users)
        )
        handlers, waits = [], False
        for parsed, written in parser.handlers(section):
            event = events.SUBAGENT_STOP if parsed.event is events.STOP else parsed.event
            if not (event.of_tools or event in _OF_AN_AGENT):
                self.warnings.append(f"hooks.{event.name} is not honoured: no sub-agent has that")
                continue
            own = replace(parsed, event=event, agent=self._name)
            handlers.append(handler := with_scripts(own, self._project, pins=not is_users))
            claim = f"{parsed.event.name}: {claim_of(handler, written)}"
            waits |= not self._admits("", claim)
        if parser.lost:
            raise Unusable(f"it would run without one of its hooks; {parser.lost}")
        self.warnings += parser.warnings
        return None if waits else handlers

    def _admits(self, key: str, content: str) -> bool:
        if self._folder.is_users:
            return True
        name = f"the {key} of {self._name}" if key else f"the agent {self._name} with its hooks"
        self.claims.append((name, content))
        return self._project.trusts(self._folder.path, name, content)

    def _name_the_rest(self) -> None:
        for key in self._document.entries:
            if key in _NOT_HONOURED:
                self.warnings.append(_NOT_HONOURED[key])
            elif key not in _READ:
                self.passed_over.append(clip(key, 50))
