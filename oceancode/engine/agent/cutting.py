"""Moves an agent's tideline. The engine, not the summary, carries what must not be forgotten."""

from __future__ import annotations

from collections.abc import Sequence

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
from oceancode.session import tideline
from oceancode.session.session import Session
from oceancode.session.tideline import BYTES_PER_TOKEN, Entry
from oceancode.text import clip

# These are shares of the room for history.
_WORDS_SHARE = 0.2
_FACTS_SHARE = 0.12
_SUMMARY_SHARE = 0.1
_TRANSCRIPT_SHARE = 0.75
_SUMMARY_TOKENS = 4000
_NOT_SUMMARISED = "[Later steps were cut without a summary.]"


class Cutter:
    def __init__(self, session: Session, exchange: Exchange, jobs: Jobs) -> None:
        self._session, self._exchange, self._jobs = session, exchange, jobs

    async def cut(self, turn: Turn, *, summarise: bool) -> None:
        cut, dropped = self._plan(turn, everything=False)
        if summarise and dropped:
            room, earlier = _room(turn), turn.context.cut["summary"] if turn.context.cut else ""
            if written := await self._summary(turn, earlier, dropped, room):
                cut["summary"] = clip(written.strip(), int(room * _SUMMARY_SHARE))
                cut["carried"] = self._carried(turn, cut["keep_from"], room)
        self._session.record(cut)

    def planned(self, turn: Turn, *, everything: bool = False) -> Cut:
        """Return a cut with no summary, without making it. It may drop `everything` that it can."""
        return self._plan(turn, everything=everything)[0]

    def _plan(self, turn: Turn, *, everything: bool) -> tuple[Cut, list[Entry]]:
        log, context = self._session.log, turn.context
        room = turn.room if everything else _room(turn)
        entries = [Entry(event, context.parts(event)) for event in log.read(turn.state.entries)]
        summary = context.cut["summary"] if context.cut else ""
        fold_before = keep_from = log.end
        if not everything:
            first = entries[0].event["at"] if entries else 0
            standing = len(summary) + len(self._carried(turn, first, room))
            fold_before, keep_from = tideline.choose_offsets(entries, room, standing, log.end)
        if dropped := [entry for entry in entries if entry.event["at"] < keep_from]:
            summary = f"{summary.removesuffix(_NOT_SUMMARISED).strip()}\n{_NOT_SUMMARISED}"
        cut: Cut = {
            "type": "cut",
            "agent": turn.agent.id,
            "fold_before": fold_before,
            "keep_from": keep_from,
            "summary": clip(summary.strip(), int(room * _SUMMARY_SHARE)),
            "carried": self._carried(turn, keep_from, room),
        }
        return cut, dropped

    def _carried(self, turn: Turn, keep_from: int, room: float) -> str:
        """Put together what the engine itself carries over the tideline."""
        state, agent = self._session.state, turn.agent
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
            self._own_words(turn, keep_from, int(room * _WORDS_SHARE)),
            plan.listing(state, share) if state.plan and agent.parent is None else "",
            *(f"{title}: {clip(text, share // 3)}" for title, text in facts.items() if text),
        ]
        return "\n\n".join(filter(None, sections))

    def _own_words(self, turn: Turn, keep_from: int, budget: int) -> str:
        """Quote the first message, and then the newest others for as long as there is room."""
        offsets = [at for at in turn.state.words if at < keep_from]
        kept: dict[int, str] = {}
        for at in [*offsets[:1], *reversed(offsets[1:])]:
            if budget <= 0:
                break
            for event in self._session.log.messages([at]):
                limit = budget if len(kept) == len(offsets) - 1 else max(200, budget * 2 // 3)
                kept[at] = clip(event["text"], limit)
                budget -= len(kept[at]) + 20
        quotes = [f"<said>\n{kept[at]}\n</said>" for at in sorted(kept)]
        if len(kept) < len(offsets):
            quotes.insert(1, f"[{len(offsets) - len(kept)} messages left out]")
        who = "the user" if turn.agent.parent is None else "the agent that started you"
        return "\n".join([f"What {who} said, which still holds:", *quotes]) if quotes else ""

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


def _room(turn: Turn) -> float:
    return min(turn.room, turn.context.size)
