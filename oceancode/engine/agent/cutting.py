"""Moves an agent's tideline. The engine, not the summary, carries what must not be forgotten."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.exchange import Exchange
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services import plan
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.ledger import PromptSize
from oceancode.engine.services.profiles import prompt_text
from oceancode.model.info import nearest_effort
from oceancode.model.messages import Message, Text, ToolCall, ToolResult
from oceancode.model.provider import ProviderError, Request
from oceancode.protocol.events import Cut
from oceancode.protocol.live import Event
from oceancode.session import tideline
from oceancode.session.session import Session
from oceancode.session.tideline import BYTES_PER_TOKEN, Entry
from oceancode.text import clip

# These are shares of the room for history.
_KEPT_SHARE = 0.3
_NEWEST_AND_KEPT_SHARE = 0.6
_FACTS_SHARE = 0.12
_SUMMARY_SHARE = 0.1
_TRANSCRIPT_SHARE = 0.75
_SUMMARY_TOKENS = 4000
_NOT_SUMMARISED = "[Later steps were cut without a summary.]"

_Aim = Literal["due", "asked for", "shorter", "everything"]
"""Why a cut is made. The last two are tries after a refusal that has no clear cause."""


class Cutter:
    def __init__(self, session: Session, exchange: Exchange, jobs: Jobs) -> None:
        self._session, self._exchange, self._jobs = session, exchange, jobs
        session.listeners.append(self._warn_of_losses)

    async def cut(self, turn: Turn) -> None:
        cut, dropped, room = self._plan(turn, "due" if turn.needs_cut else "asked for")
        if dropped:
            earlier = turn.context.cut["summary"] if turn.context.cut else ""
            if written := await self._summary(turn, earlier, dropped, room):
                cut["summary"] = clip(written.strip(), int(room * _SUMMARY_SHARE))
        self._session.record(cut)

    def planned(self, turn: Turn, aim: _Aim) -> Cut:
        """Return a cut with no summary, without making it."""
        return self._plan(turn, aim)[0]

    def _plan(self, turn: Turn, aim: _Aim) -> tuple[Cut, list[Entry], float]:
        """Return a cut, the entries that it drops, and the room that it is made for."""
        from oceancode.engine.agent.quoting import Quoter  # Most runs never need this.

        log, context = self._session.log, turn.context
        most = context.size if aim == "shorter" else math.inf
        quoter = Quoter(self._session, turn, most, keeps_long_words=aim == "due")
        room = min(quoter.room, math.inf if aim == "everything" else context.size)
        entries = [quoter.entry(event) for event in log.read(turn.state.entries)]
        summary = context.cut["summary"] if context.cut else ""
        facts = self._facts(turn.agent, room)
        if aim == "everything":
            line, keep_from, kept = log.end, log.end, quoter.kept(log.end, 0)
        else:
            folded = context.cut["fold_before"] if context.cut else 0
            unfolded = [each for each in entries if each.event["at"] >= folded]
            line, newest = tideline.fold_line(unfolded, room, log.end)
            left = quoter.room * _NEWEST_AND_KEPT_SHARE - newest
            kept = quoter.kept(line, min(quoter.room * _KEPT_SHARE, left))
            quoted = {each["at"] for each in kept.quotes}
            older = [e for e in entries if e.event["at"] < line and e.event["at"] not in quoted]
            first = entries[0].event["at"] if entries else line
            others = newest + quoter.words(first).size + len(summary) + len(facts)
            is_enough = tideline.folding_is_enough(older, others, room - kept.size)
            keep_from = first if is_enough else line
        if dropped := [entry for entry in entries if entry.event["at"] < keep_from]:
            summary = f"{summary.removesuffix(_NOT_SUMMARISED).strip()}\n{_NOT_SUMMARISED}"
        words = quoter.words(keep_from)
        cut: Cut = {
            "type": "cut",
            "agent": turn.agent.id,
            "fold_before": line,
            "keep_from": keep_from,
            "summary": clip(summary.strip(), int(room * _SUMMARY_SHARE)),
            "carried": "\n\n".join(filter(None, [words.note, kept.note, facts])),
            "quotes": [*words.quotes, *kept.quotes],
            "warnings": list(quoter.warnings),
        }
        return cut, dropped, room

    def _warn_of_losses(self, event: Event) -> None:
        """A cut that is only tried out loses nothing, so its warnings wait until it is stored."""
        if event["type"] == "cut":
            for warning in event.get("warnings", ()):
                self._session.warn(warning)

    def _facts(self, agent: Agent, room: float) -> str:
        """Put together the facts that the engine itself carries over the tideline."""
        state = self._session.state
        children = (each for each in state.agents.values() if each.parent == agent.id)
        work = [f'{job.kind} {job.id} "{job.title}"' for job in self._jobs.live(agent.id)]
        work += [f"agent {each.id}, {each.label}" for each in children if each.state == "running"]
        facts = {
            "Files changed": ", ".join(state.totals.files),
            "Still running": "; ".join(work),
        }
        if check := state.last_check:
            outcome = "passed" if check["passed"] else "failed"
            facts["Last check"] = "\n".join([f"{check['name']} {outcome}", *check["gaps"]])
        share = int(room * _FACTS_SHARE)
        sections = [
            plan.listing(state, agent.id, share) if state.rows_of(agent.id) else "",
            *(f"{title}: {clip(text, share // 3)}" for title, text in facts.items() if text),
        ]
        return "\n\n".join(filter(None, sections))

    async def _summary(
        self, turn: Turn, earlier: str, dropped: Sequence[Entry], room: float
    ) -> str:
        """Have the model summarise the dropped entries. Return nothing if it cannot."""
        model = turn.model
        lines = [earlier and f"[summary of what came before]\n{earlier}"]
        for part in (part for entry in dropped for part in entry.parts):
            if isinstance(part, ToolCall):
                lines.append(f"[{part.name}] {clip(part.arguments, 1000)}")
            elif isinstance(part, Text | ToolResult):
                lines.append(clip(part.text, 2000))
        transcript = clip("\n".join(lines), int(room * _TRANSCRIPT_SHARE))
        limit = max(256, int(room * _SUMMARY_SHARE / BYTES_PER_TOKEN))
        request = Request(
            model.id,
            model.info,
            model.endpoint,
            prompt_text("summary"),
            [Message("user", (Text(f"<record>\n{transcript}\n</record>"),))],
            max_output=min(model.info.max_output, _SUMMARY_TOKENS, limit),
            effort=nearest_effort(model.info, "none") if model.info.efforts else None,
        )
        size = len(request.system) + tideline.size(request.messages[0].parts)
        tokens = PromptSize(int(size / BYTES_PER_TOKEN), size)
        try:
            answer = await self._exchange.send_aside(
                turn.agent, model, request, tokens, "summaries"
            )
        except ProviderError as error:
            self._session.warn(f"history was cut without a summary: {error}")
            return ""
        return answer.text
