"""Judges each read, write and command by the user's rules, and asks the user where they say so."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from oceancode import jsonc
from oceancode.engine.services.cards import Asker, Cards
from oceancode.engine.services.control import RunControl
from oceancode.errors import ToolError
from oceancode.paths import replace_file
from oceancode.protocol.cards import CardFormat, Option
from oceancode.protocol.events import LEAD
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import headline
from oceancode.workspace.backend import Backend
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox import sandbox_level

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action, Permissions, Verdict

    Consent = tuple[Action, Sequence[str]]

_VERBS = {"read": "read", "edit": "change", "bash": "run", "fetch": "fetch", "mcp": "call"}
_FORMATS: dict[str, CardFormat] = {"bash": "command", "edit": "diff"}
_NO_SANDBOX = "no sandbox works here, so read-only agents may run only commands known to read"


class Actor(Asker, Protocol):
    """Whoever wants to act: an agent, or an `EngineActor`."""

    @property
    def backend(self) -> Backend: ...
    @property
    def run(self) -> RunControl: ...

    def write_refusal(self) -> str | None:
        """Say why this actor may not write just now, if it may not."""


@record
class EngineActor:
    """The engine itself, as it runs a check, the tests or a set-up at the top of a working tree."""

    label: str
    backend: Backend
    run: RunControl
    id: str = LEAD

    def __post_init__(self) -> None:
        self.backend = self.backend.at_root()

    def write_refusal(self) -> str | None:
        return None if self.run.may_write else "only the build agent may write"


class Gate:
    def __init__(
        self, session: Session, project: Project, cards: Cards, output: Path, *, assume_yes: bool
    ) -> None:
        """`output` is the folder of saved command output, which every agent may read."""
        self.assume_yes = assume_yes
        self._session, self._project, self._cards, self._output = session, project, cards, output
        self._always_file = project.data_dir / "allowed.json"
        self._granted: list[Consent] = []
        self._one_card = asyncio.Lock()
        self._loaded: Permissions | None = None

    @property
    def permissions(self) -> Permissions:
        """The rules, with all that the user has allowed for this session or for good."""
        self._loaded = self._loaded or self.permissions_with([])
        return self._loaded

    def reload(self) -> None:
        self._loaded = None

    def permissions_with(self, consents: Sequence[Consent]) -> Permissions:
        # This is slow to import, and the first request does not need it.
        from oceancode.workspace.permissions import Permissions

        permissions = Permissions(self._project.settings.permissions, [self._output])
        for action, patterns in (*self._always().items(), *self._granted, *consents):
            permissions.grant(action, patterns)
        return permissions

    def judge(self, action: Action, subject: str, place: Place) -> Verdict:
        return self.permissions.judge(action, subject, place)

    def must_only_read(self, actor: Actor, command: str) -> bool:
        """Whether a command must run read-only. With no sandbox, one that may write is refused."""
        if (refusal := actor.write_refusal()) and sandbox_level() == "rules":
            self._session.warn(_NO_SANDBOX)
            if not self.judge("bash", command, actor.backend.place).reads_only:
                raise ToolError(f"Refused: {refusal}, and {_NO_SANDBOX}.")
        return bool(refusal)

    async def permit_for_the_run(self, actor: Actor, command: str) -> None:
        """Ask now about a command that runs when the user may be away. A no raises `ToolError`."""
        if self._cards.interactive and self._level(actor, "bash", command) == "ask":
            await self.consent(actor, "bash", command, once="for this run")
            actor.run.allowed_commands.add(command)

    async def consent(
        self,
        actor: Actor,
        action: Action,
        subject: str,
        detail: str = "",
        call: str | None = None,
        once: str = "once",
    ) -> Verdict:
        """Raise `ToolError` unless the rules or the user allow this action."""
        verdict = self.judge(action, subject, actor.backend.place)
        if verdict.level == "deny":
            raise ToolError(f"Permission denied: {verdict.reason}.")
        asked_ahead = action == "bash" and subject in actor.run.allowed_commands
        if verdict.level == "allow" or self.assume_yes or asked_ahead:
            return verdict
        if not self._cards.interactive:
            self._session.warn(
                f"needed permission to {_VERBS[action]} `{headline(subject, 200)}`; "
                f"pass --yes, or allow it under permissions.{action}"
            )
            raise ToolError(
                f"This needs permission ({verdict.reason}), and nobody is here to ask. "
                f"None of it was done.{self._allowed_instead(action)}"
            )
        async with self._one_card:  # The answer to an earlier card may cover this action too.
            if self._level(actor, action, subject) == "allow":
                return verdict
            options = _options(once, verdict)
            what = "a command" if action == "bash" else subject
            answer = await self._cards.ask(
                "permission",
                actor,
                f"Allow {actor.label} to {_VERBS[action]} {what}?",
                options,
                call=call,
                body=subject if action == "bash" else detail,
                format=_FORMATS.get(action, "text"),
            )
            kind = "reject" if answer["choice"] is None else options[answer["choice"]]["kind"]
            if kind == "reject":
                raise ToolError(f"The user said no. {answer['text']}".strip())
            if kind != "allow_once":
                self._grant(action, verdict.patterns, for_good=kind == "allow_always")
        return verdict

    def _allowed_instead(self, action: Action) -> str:
        """Tell the model what needs no permission, so that it does not find out by trying."""
        allowed = ", ".join(f"`{each}`" for each in self.permissions.allowed(action))
        if action == "bash":
            allowed = ", ".join(filter(None, ["commands that only read", allowed]))
        return allowed and f" Allowed: {headline(allowed, 500)}."

    def _level(self, actor: Actor, action: Action, subject: str) -> str:
        return self.judge(action, subject, actor.backend.place).level

    def _grant(self, action: Action, patterns: Sequence[str], *, for_good: bool) -> None:
        self._granted.append((action, patterns))
        self.permissions.grant(action, patterns)
        if for_good:
            always = self._always()
            always[action] = [*always.get(action, ()), *patterns]
            try:
                replace_file(self._always_file, json.dumps(always, indent=2).encode())
            except OSError as error:
                self._session.warn(f"{self._always_file}: not saved: {error.strerror}")

    def _always(self) -> dict[Action, list[str]]:
        from oceancode.workspace.permissions import Action

        path, kind = self._always_file, dict[Action, list[str]]
        if not path.exists():
            return {}
        text = jsonc.read_text(path)
        return jsonc.remembered(
            [kind, text], lambda: jsonc.validate(kind, jsonc.parse(text, path), path)
        )


def _options(once: str, verdict: Verdict) -> list[Option]:
    scope = headline(", ".join(verdict.patterns), 60)
    return [
        {"label": f"Yes, {once}", "kind": "allow_once"},
        {"label": f"Yes, for this session: {scope}", "kind": "allow_session"},
        {"label": f"Yes, always in this project: {scope}", "kind": "allow_always"},
        {"label": "No", "kind": "reject", "takes_text": True},
    ]
