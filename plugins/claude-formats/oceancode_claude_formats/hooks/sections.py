"""Takes the `hooks` and `env` of one file, as far as they are trusted."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path

from oceancode import Project, SetupFile, veiled
from oceancode_claude_formats.hooks.claims import claim_of, with_scripts
from oceancode_claude_formats.hooks.handlers import Command, Handler, Section
from oceancode_claude_formats.hooks.parsing import Parser
from oceancode_claude_formats.hooks.scripts import MISSING
from oceancode_claude_formats.hooks.switch import Switch
from oceancode_claude_formats.hooks.variables import variables_in, with_its_old_value
from oceancode_claude_formats.places import SettingsFile
from oceancode_claude_formats.wording import few_warnings


class SectionReader:
    def __init__(self, project: Project, file: SettingsFile, *, needs_trust: bool) -> None:
        self.handlers: list[Handler] = []
        self._project, self._file, self._needs_trust = project, file, needs_trust
        self._variables: dict[str, str] = {}
        self._claims: list[tuple[str, str]] = []
        self._warnings: list[str] = []
        self._passed_over: list[str] = []

    def take_hooks(self, section: object, switch: Switch) -> None:
        if not section:
            return
        if switch.is_off(for_the_users=self._file.is_users):
            self._passed_over.append("hooks, because of disableAllHooks")
            return
        parser = Parser(self._project, self._file)
        for parsed, written in parser.handlers(section):
            pins = self._needs_trust or self._may_be_a_strangers(parsed)
            handler = with_scripts(parsed, self._project, pins=pins)
            is_admitted = self._admits(f"hooks.{handler.event.name}", claim_of(parsed, written))
            # A guard whose script has changed stays in place, so that its calls must ask.
            scripts = {name: self._trusted_pin(name, pin) for name, pin in handler.scripts.items()}
            if is_admitted:
                self.handlers.append(replace(handler, scripts=scripts))
        self._warnings += parser.warnings

    def take_variables(self, section: object) -> None:
        found = variables_in(section)
        self._warnings += found.warnings
        self._passed_over += found.theirs
        for name, value in found.wanted.items():
            if self._admits(f"env.{name}", veiled(name, value)):
                self._variables[name] = with_its_old_value(name, value)

    def outcome(self) -> SetupFile:
        counts = Counter(each.event.name for each in self.handlers if each.action)
        taken = [f"{n} {event} hook{'s' * (n > 1)}" for event, n in counts.items()]
        taken += [f"env.{name}" for name in self._variables]
        warnings, more = few_warnings(self._warnings)
        return SetupFile(
            self._file.path,
            taken,
            self._claims,
            warnings,
            [*self._passed_over, *more],
            content=Section(self.handlers) if self.handlers else None,
            variables=self._variables,
        )

    def _admits(self, name: str, content: str) -> bool:
        return not self._needs_trust or self._is_trusted(name, content)

    def _trusted_pin(self, script: str, pin: str) -> str:
        is_fine = pin in ("", MISSING) or self._is_trusted(f"the script {script}", pin)
        return pin if is_fine else "not trusted"

    def _may_be_a_strangers(self, handler: Handler) -> bool:
        """The user's hook runs in every project, where `./check` or `json.py` may be anyone's.

        They vouch for a script by naming this very project.
        """
        root, action = self._project.root, handler.action
        if not (self._file.is_users and isinstance(action, Command)):
            return False
        words = " ".join((action.line, *(action.args or ())))
        return not (f"{root}/" in words or Path.home().resolve().is_relative_to(root))

    def _is_trusted(self, name: str, content: str) -> bool:
        self._claims.append((name, content))
        return self._project.trusts(self._file.path, name, content)
