"""Takes one tool call through the plugins' hooks, before it is made and after."""

from __future__ import annotations

import json
from copy import deepcopy
from dataclasses import replace
from functools import partial

from oceancode.engine.agent.agent import ToolUse
from oceancode.engine.agent.hooked import hooked
from oceancode.engine.agent.offering import Offering
from oceancode.engine.services.gate import Gate, Question
from oceancode.engine.services.hook_types import HookedCall, Ruling
from oceancode.engine.services.hooks import Hooks
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.toolbox import ToolOutput
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Json
from oceancode.session.session import Session
from oceancode.text import clip, headline
from oceancode.workspace.permissions import Verdict

_LONGEST_NOTE = 12_000


class CallHooks:
    def __init__(
        self,
        session: Session,
        gate: Gate,
        mail: Mail,
        hooks: Hooks,
        offering: Offering,
        use: ToolUse,
    ) -> None:
        self._session, self._gate, self._mail, self._hooks = session, gate, mail, hooks
        self._offering, self._use = offering, use
        self._notes: list[str] = []
        self._stop = ""
        self._needs_no_card = False

    async def before(self, arguments: Json) -> Json:
        """Return the arguments to use, or raise `ToolError`."""
        self._use = replace(self._use, arguments=arguments)
        rulings: dict[str, Ruling] = {}
        outdated: list[str] = []
        for id in self._hooks.of_tools:
            rulings[id] = await self._ask_before(id)
            if (amended := rulings[id].arguments) not in (None, self._use.arguments):
                self._amend(id, amended)
                outdated = list(rulings)[:-1]
        for id in outdated:  # No hook may be got round by one that comes after it.
            rulings[id] = await self._ask_before(id)
        self._notes += filter(None, (ruling.context for ruling in rulings.values()))
        self._needs_no_card = any(ruling.allow for ruling in rulings.values())
        if reasons := "; ".join(filter(None, (ruling.ask for ruling in rulings.values()))):
            await self._ask_the_user(reasons)
        return self._use.arguments

    async def approves(self, verdict: Verdict) -> bool:
        """Whether the call goes without the card that the rules want. A veto raises `ToolError`."""
        if self._needs_no_card and not (verdict.insists or verdict.guarded):
            return True
        is_allowed = False
        for id, hook in self._hooks.of_tools.items():
            ruling = await self._hooks.ruling(id, partial(hook.before_card, self._call()))
            self._refuse_if_vetoed(ruling)
            is_allowed |= ruling.allow
        return is_allowed and not verdict.guarded

    async def after(self, output: ToolOutput, seconds: float, *, was_made: bool) -> ToolOutput:
        for id, hook in self._hooks.of_tools.items() if was_made else ():
            asking = partial(hook.after_call, self._call(), replace(output), seconds)
            ruling = await self._hooks.ruling(id, asking)
            if ruling.text is not None:
                output = replace(output, text=ruling.text, images=())
            self._notes += filter(None, [ruling.context or ruling.veto])
            self._stop = self._stop or ruling.stop
        if self._stop:  # This takes effect at the next wait, by when the result is in the log.
            self._use.agent.run.stop(Stop("paused", f"a hook stopped the run: {self._stop}"))
        notes = "".join(f"\n[From a hook] {clip(note, _LONGEST_NOTE)}" for note in self._notes)
        return replace(output, text=output.text + notes)

    async def later(self, text: str, is_error: bool) -> str:
        """Take a job's output through the hooks, since one of them may be there to mask it."""
        parts = self._session, self._gate, self._mail, self._hooks, self._offering, self._use
        output = ToolOutput(text, is_error=is_error)
        return (await CallHooks(*parts).after(output, 0, was_made=True)).text

    async def _ask_before(self, id: str) -> Ruling:
        asking = partial(self._hooks.of_tools[id].before_call, self._call())
        self._refuse_if_vetoed(ruling := await self._hooks.ruling(id, asking, guards=True))
        return ruling

    def _refuse_if_vetoed(self, ruling: Ruling) -> None:
        self._stop = self._stop or ruling.stop
        if reason := ruling.veto or ruling.stop:
            words = f"Refused by a hook: {clip(reason, _LONGEST_NOTE)}"
            raise self._gate.refuse(self._use.tool, self._title, words)

    def _amend(self, hook: str, amended: object) -> None:
        use = self._use
        try:
            if not isinstance(amended, dict):
                raise TypeError("The arguments are not an object.")
            arguments = self._offering.fitting(use.tool, json.loads(json.dumps(amended)))
        except (ToolError, TypeError, ValueError) as error:
            self._session.warn(fault := f"the hook {hook} made a call of {use.tool} invalid")
            raise self._gate.refuse(use.tool, self._title, f"Not run: {fault}. {error}") from None
        self._session.record(
            {
                "type": "amended",
                "agent": use.agent.id,
                "id": use.call,
                "hook": hook,
                "arguments": arguments,
            }
        )
        changed = {key: each for key, each in arguments.items() if use.arguments.get(key) != each}
        changed |= dict.fromkeys(use.arguments.keys() - arguments.keys())
        self._notes.append(f"The call was changed: {clip(json.dumps(changed), 2000)}")
        self._use = replace(use, arguments=arguments)

    async def _ask_the_user(self, reasons: str) -> None:
        use = self._use
        title = f"Allow {use.agent.label} to call {use.tool}? {headline(reasons, 300)}"
        question = Question(title, json.dumps(use.arguments, ensure_ascii=False, indent=2))
        if use.arguments.keys() == {"command"}:
            question.body, question.format = str(use.arguments["command"]), "command"
        await self._gate.confirm(use.agent, use.tool, self._title, reasons, question, use.call)
        self._needs_no_card = True

    @property
    def _title(self) -> str:
        return self._offering.title(self._use.tool, self._use.arguments)

    def _call(self) -> HookedCall:
        use, agent = self._use, hooked(self._use.agent, self._session.state, self._mail)
        tool = self._offering.plain_name(use.tool)
        return HookedCall(agent, use.call or "", tool, deepcopy(use.arguments))
