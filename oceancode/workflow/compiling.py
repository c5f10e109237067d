"""Compiles a diagram's agents and limits into the policy that the engine enforces."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from oceancode.diagram.facts import agents_in, reach
from oceancode.diagram.tree import Diagram, DiagramAgent, placed
from oceancode.engine.run.limits import Limits
from oceancode.engine.run.policy import Policy
from oceancode.engine.run.tree import Lineup
from oceancode.engine.services.profiles import Profile, sub_agent_types
from oceancode.settings.schema import OTHER_FAMILY


def badge(diagram: Diagram) -> str | None:
    return None if diagram.plain else diagram.id


def team(diagram: Diagram) -> dict[str, Profile]:
    """Return the agents that can be started. Those in a lead's suggested shape cannot."""
    leads = [diagram.lead[1]] if diagram.flow == "lead" else []
    first = diagram.asked_by(leads[0]) if leads else agents_in(placed(diagram.steps))
    members = {name: diagram.agents[name] for name in reach(diagram, first)}
    open_ended = any(agent.asks == "*" for agent in (*leads, *members.values()))
    anyone = sub_agent_types() if open_ended else {}
    return anyone | {name: profile(diagram, name, agent) for name, agent in members.items()}


def profile(diagram: Diagram, name: str, agent: DiagramAgent) -> Profile:
    asks = [*(sub_agent_types() if agent.asks == "*" else ()), *diagram.asked_by(agent)]
    return Profile(
        name,
        agent.role,
        agent.prompt,
        agent.description,
        agent.write,
        agent.model,
        agent.effort,
        tuple(dict.fromkeys(asks)),
        agent.resume,
        tuple(agent.attach),
        frozenset({"workflows"} if agent.workflows else ()),
        group=f"mode {diagram.id}",
        unlike=_sole_writer(diagram) if agent.model == OTHER_FAMILY and not agent.write else None,
        asks_anyone=agent.asks == "*",
    )


def _sole_writer(diagram: Diagram) -> Profile | None:
    writers = [(name, agent) for name, agent in diagram.agents.items() if agent.write]
    return profile(diagram, *writers[0]) if len(writers) == 1 else None


def compile_policy(diagram: Diagram, main: Profile) -> Policy:
    """A lead flow changes only the lead's tools, helpers, limits and guidance."""
    if diagram.flow == "lead":
        own = profile(diagram, *diagram.lead)
        guidance = [] if diagram.plain else [own.prompt, _shape(diagram)]
        lead = replace(
            own,
            name=main.name,
            prompt="\n\n".join(filter(None, [main.prompt, *guidance])),
            write=main.write and own.write,
            abilities=main.abilities | own.abilities,
            reminder=main.reminder,
        )
    else:
        lead = Profile(main.name, prompt=_prompt("beside_a_script"))
    limits = Limits(diagram.limits.at_once, diagram.limits.per_turn, diagram.limits.depth)
    return Policy(
        diagram.id, badge(diagram), Lineup(lead, team(diagram), limits, not diagram.plain)
    )


def talk_policy(mode: str, main: Profile) -> Policy:
    """Let a read-only lead answer the user, and start no script."""
    lead = Profile(main.name, prompt=_prompt("after_a_script"))
    return Policy(mode, None, Lineup(lead, {}, Limits(0, None, 0), True))


def _shape(diagram: Diagram) -> str:
    """Describe a lead flow's steps, in the form that the `workflow` tool takes."""
    if not diagram.steps:
        return ""
    data = diagram.to_data()
    cast = {name: data["agents"][name] for name in reach(diagram, agents_in(placed(diagram.steps)))}
    shape = json.dumps({"agents": cast, "steps": data["steps"]}, ensure_ascii=False)
    return f"The suggested shape of the work: {shape}"


def _prompt(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()
