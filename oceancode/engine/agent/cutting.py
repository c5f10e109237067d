"""Moves an agent's tideline. The engine, not the summary, carries what must not be forgotten."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oceancode.engine.agent.exchange import exchange
from oceancode.engine.services import plan
from oceancode.engine.services.ledger import PromptSize
from oceancode.engine.services.policy import prompt_text
from oceancode.model.info import nearest_effort
from oceancode.model.messages import Message, Text, ToolCall, ToolResult
from oceancode.model.provider import ProviderError, Request
from oceancode.session import tideline
from oceancode.session.tideline import BYTES_PER_TOKEN, Entry
from oceancode.text import clip

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent

# Shares of the room for history.
_WORDS_SHARE = 0.2
_FACTS_SHARE = 0.12
_SUMMARY_SHARE = 0.1
_TRANSCRIPT_SHARE = 0.75
_SUMMARY_TOKENS = 4000
_NOT_SUMMARISED = "[Later steps were cut without a summary.]"


async def cut(agent: Agent, room: float, *, summarise: bool) -> None:
    session, context = agent.engine.session, agent.requester.context
    entries = [
        Entry(event, context.parts(event)) for event in session.log.read(agent.record.entries)
    ]
    summary = context.cut["summary"] if context.cut else ""
    standing = len(summary) + len(_carried(agent, entries[0].event["at"] if entries else 0, room))
    fold_before, keep_from = tideline.place_line(entries, room, standing, session.log.end)
    if dropped := [entry for entry in entries if entry.event["at"] < keep_from]:
        written = await _summary(agent, summary, dropped, room) if summarise else ""
        summary = written or f"{summary.removesuffix(_NOT_SUMMARISED).strip()}\n{_NOT_SUMMARISED}"
    session.record(
        {
            "type": "cut",
            "agent": agent.id,
            "fold_before": fold_before,
            "keep_from": keep_from,
            "summary": clip(summary.strip(), int(room * _SUMMARY_SHARE)),
            "carried": _carried(agent, keep_from, room),
        }
    )


def _carried(agent: Agent, keep_from: int, room: float) -> str:
    state = agent.engine.state
    work = [f'{job.kind} {job.id} "{job.title}"' for job in agent.engine.jobs.live(agent)]
    work += [f"agent {child.id}, {child.label}" for child in agent.engine.tree.children(agent)]
    facts = {
        "Files changed": ", ".join(state.totals.files),
        "Still running": "; ".join(work),
    }
    if check := state.last_check:
        outcome = "passed" if check["passed"] else "failed"
        facts["Last check"] = "\n".join([f"{check['name']} {outcome}", *check["gaps"]])
    share = int(room * _FACTS_SHARE)
    sections = [
        _own_words(agent, keep_from, int(room * _WORDS_SHARE)),
        plan.listing(state, share) if state.plan and agent.parent is None else "",
        *(f"{title}: {clip(text, share // 3)}" for title, text in facts.items() if text),
    ]
    return "\n\n".join(filter(None, sections))


def _own_words(agent: Agent, keep_from: int, budget: int) -> str:
    """Word for word: the first message, then the newest others for as long as there is room."""
    places = [at for at in agent.record.words if at < keep_from]
    kept: dict[int, str] = {}
    for at in [*places[:1], *reversed(places[1:])]:
        if budget <= 0:
            break
        for event in agent.engine.session.log.messages([at]):
            limit = budget if len(kept) == len(places) - 1 else max(200, budget * 2 // 3)
            kept[at] = clip(event["text"], limit)
            budget -= len(kept[at]) + 20
    quotes = [f"<said>\n{kept[at]}\n</said>" for at in sorted(kept)]
    if len(kept) < len(places):
        quotes.insert(1, f"[{len(places) - len(kept)} messages left out]")
    who = "the user" if agent.parent is None else "the agent that started you"
    return "\n".join([f"What {who} said, which still holds:", *quotes]) if quotes else ""


async def _summary(agent: Agent, earlier: str, dropped: Sequence[Entry], room: float) -> str:
    """Empty if the model could not write one."""
    model = agent.requester.model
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
        effort=nearest_effort(model.info, "none"),
    )
    size = len(request.system) + tideline.size(request.messages[0].parts)
    try:
        answer = await exchange(
            agent, model, request, PromptSize(int(size / BYTES_PER_TOKEN), size), "summaries"
        )
    except ProviderError as error:
        agent.engine.session.warn(f"history was cut without a summary: {error}")
        return ""
    return answer.text
