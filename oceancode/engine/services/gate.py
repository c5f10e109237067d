"""Judges each read, write and command by the user's rules, and asks the user where they say so."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, cast

from oceancode.engine.services import consent_options
from oceancode.engine.services.cards import Asker, Cards
from oceancode.engine.services.command_access import CommandAccess
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.rules import Rules
from oceancode.errors import ToolError
from oceancode.protocol.cards import Answer, CardFormat
from oceancode.protocol.events import LEAD, Card, Consent
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.text import headline
from oceancode.workspace.backend import Backend
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.support import support_at

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action, Permissions, Verdict

_VERBS = {"read": "read", "edit": "change", "bash": "run", "fetch": "fetch", "mcp": "call"}
_NO_SANDBOX = "no sandbox works here, so read-only agents may run only commands known to read"


Approver = Callable[["Verdict"], Awaitable[bool]]
"""Says whether a hook spares the user a card. It may also refuse, by raising `ToolError`."""


class NotPermitted(ToolError):
    """A rule, a hook or the user said no."""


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


@record
class Question:
    """The words of a permission card."""

    title: str
    body: str = ""
    format: CardFormat = "text"
    once: str = "once"
    """How far the narrowest yes reaches. If this is empty, there is no such answer."""
    scope: str = ""
    """What the wider answers cover, if their patterns do not say it well."""
    midway: bool = False
    """A command that is already running asks."""


class Gate:
    def __init__(
        self,
        session: Session,
        cards: Cards,
        rules: Rules,
        commands: CommandAccess,
        *,
        assume_yes: bool,
    ) -> None:
        self.rules, self.commands = rules, commands
        self.assume_yes, self.interactive = assume_yes, cards.interactive
        self.one_card = asyncio.Lock()
        """Hold this to ask, and judge again first: an earlier answer may cover the action too."""
        self.offered_registries = False
        self._session, self._cards = session, cards
        cards.late_listeners.append(self._keep_late_answer)

    def judge(self, action: Action, subject: str, place: Place) -> Verdict:
        return self.rules.permissions.judge(action, subject, place)

    def judge_for(
        self, actor: Actor, action: Action, subject: str, permissions: Permissions | None = None
    ) -> Verdict:
        """Judge as `judge` does, but know that a fetch from a command's own server is no risk."""
        verdict = (permissions or self.rules.permissions).judge(
            action, subject, actor.backend.place
        )
        if action == "fetch" and verdict.level == "ask" and not verdict.insists:
            from oceancode.workspace.permissions.address_rules import local_port

            port = local_port(subject)
            if port and self.commands.wanted and actor.backend.serves(port):
                return replace(verdict, level="allow")
        return verdict

    def needs_consent(self, command: str, place: Place) -> bool:
        usual = self.judge("bash", command, place)
        if usual.level != "ask" or self.assume_yes:
            return False
        return not self.commands.runs_in_the_sandbox(command, place, usual)

    def must_only_read(self, actor: Actor, command: str) -> bool:
        """Whether a command must run read-only. With no sandbox, one that may write is refused."""
        refusal, place = actor.write_refusal(), actor.backend.place
        if refusal and support_at(place).mechanism == "rules":
            self._session.warn(_NO_SANDBOX)
            if not self.judge("bash", command, place).reads_only:
                raise ToolError(f"Refused: {refusal}, and {_NO_SANDBOX}.")
        return bool(refusal)

    def warn(self, text: str) -> None:
        self._session.warn(text)

    async def permit_for_the_run(self, actor: Actor, command: str) -> None:
        """Ask now about a command that runs when the user may be away. A no raises `ToolError`."""
        if self.interactive and self.needs_consent(command, actor.backend.place):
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
        *,
        leaving: bool = False,
        approver: Approver | None = None,
    ) -> Verdict:
        """Raise `ToolError` unless the rules or the user allow this action.

        `leaving` means that a command wants to leave the sandbox, for the reason in `detail`.
        """

        def judged() -> Verdict:
            verdict = self.judge_for(actor, action, subject)
            return _outside(verdict, subject) if leaving else verdict

        if (verdict := judged()).level == "deny":
            raise self.refuse(action, subject, f"Permission denied: {verdict.reason}.")
        asked_ahead = action == "bash" and subject in actor.run.allowed_commands
        if verdict.level == "allow" or self.assume_yes or asked_ahead:
            return verdict
        if approver and await approver(verdict):
            return verdict
        with self._cards.holding_up(actor, call):
            async with self.one_card:
                if judged().level != "allow":
                    question = replace(self._question(actor, action, subject, detail), once=once)
                    if verdict.insists:  # With rules in several files, the cause is easy to miss.
                        question.title += f" ({headline(verdict.reason, 200)})"
                    await self.ask(actor, action, subject, verdict, question, call)
        return verdict

    async def ask(
        self,
        actor: Actor,
        action: Action,
        subject: str,
        verdict: Verdict,
        question: Question,
        call: str | None,
    ) -> None:
        """Show a card, and keep what it allows. A no, or nobody there, raises `ToolError`."""
        if not self.interactive:
            self._session.warn(
                f"needed permission to {_VERBS[action]} `{headline(subject, 200)}`; "
                f"pass --yes, or allow it under permissions.{action}"
            )
            words = f"This needs permission ({verdict.reason}), and nobody is here to ask. "
            raise self.refuse(
                action, subject, f"{words}None of it was done.{self._instead(action)}"
            )
        named = replace(verdict, patterns=(question.scope,)) if question.scope else verdict
        options = consent_options.options(question.once, named)[0 if question.once else 1 :]
        consent: Consent = {"action": action, "subject": subject, "patterns": [*verdict.patterns]}
        answer = await self._cards.ask(
            "permission",
            actor,
            question.title,
            options,
            identity=question.scope or [action, subject, question.body, actor.backend.place.cwd],
            call=call,
            # A check has nothing else to go on with, and nor has a tool that the user called.
            parks=bool(call or question.midway) and not isinstance(actor, EngineActor),
            consent={**consent, "midway": True} if question.midway else consent,
            body=question.body,
            format=question.format,
        )
        kind = "reject" if answer["choice"] is None else options[answer["choice"]]["kind"]
        if kind == "reject":
            raise self.refuse(action, subject, f"The user said no. {answer['text']}".strip())
        if kind != "allow_once":
            self.rules.grant(action, verdict.patterns, for_good=kind == "allow_always")

    async def confirm(
        self,
        actor: Actor,
        tool: str,
        subject: str,
        reason: str,
        question: Question,
        call: str | None,
    ) -> None:
        """Ask about one whole call, as a hook wants. A no, or nobody there, raises `ToolError`."""
        if self.assume_yes:
            return
        if not self.interactive:
            self.warn(f"needed permission to call {tool} `{subject}`, since a hook asks")
            words = f"This needs permission ({reason}), and nobody is here to ask."
            raise self.refuse(tool, subject, words)
        with self._cards.holding_up(actor, call):
            answer = await self._cards.ask(
                "permission",
                actor,
                question.title,
                consent_options.YES_OR_NO,
                identity=[tool, question.body, actor.backend.place.cwd],
                call=call,
                parks=bool(call),
                consent={"action": tool, "subject": subject, "patterns": []},
                body=question.body,
                format=question.format,
            )
        if answer["choice"] != 0:
            raise self.refuse(tool, subject, f"The user said no. {answer['text']}".strip())

    def refuse(self, action: str, subject: str, words: str) -> ToolError:
        """List an action in the run's result as refused, and return the error for the model."""
        self._session.refuse(action, subject)
        return NotPermitted(words)

    def _keep_late_answer(self, card: Card, answer: Answer) -> None:
        """A wide yes holds from now on, whether or not the agent makes that call again."""
        if not (consent := card.get("consent")):
            return
        kind = "reject" if answer["choice"] is None else card["options"][answer["choice"]]["kind"]
        if kind == "reject":
            self._session.refuse(consent["action"], consent["subject"])
        # A pattern in which a secret was hidden would match other things than the user saw.
        elif kind != "allow_once" and "key_hidden" not in card:
            action = cast("Action", consent["action"])
            self.rules.grant(action, consent["patterns"], for_good=kind == "allow_always")

    def _question(self, actor: Actor, action: Action, subject: str, detail: str) -> Question:
        if action != "bash":
            title = f"Allow {actor.label} to {_VERBS[action]} {subject}?"
            return Question(title, detail, "diff" if action == "edit" else "text")
        where = " outside the sandbox" if self.commands.shown()[0] == "sandbox" else ""
        reason = f" Its reason: {headline(' '.join(detail.split()), 300)}" if detail else ""
        return Question(f"Allow {actor.label} to run a command{where}?{reason}", subject, "command")

    def _instead(self, action: Action) -> str:
        """Tell the model what needs no permission, so that it does not find out by trying."""
        allowed = ", ".join(f"`{each}`" for each in self.rules.permissions.allowed(action))
        if action == "bash":
            in_sandbox = self.commands.shown()[0] == "sandbox"
            free = "other commands, in the sandbox" if in_sandbox else "commands that only read"
            allowed = ", ".join(filter(None, [free, allowed]))
        return allowed and f" Allowed: {headline(allowed, 500)}."


def _outside(verdict: Verdict, command: str) -> Verdict:
    """To leave the sandbox takes a rule or a yes, even for a command that only reads."""
    import glob

    if verdict.level == "deny" or verdict.by_rule or verdict.by_other:
        return verdict
    patterns = verdict.patterns or (glob.escape(command.strip(" \t\n")),)
    return replace(verdict, level="ask", reason="it would leave the sandbox", patterns=patterns)
