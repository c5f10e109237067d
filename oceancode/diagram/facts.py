"""What follows from a diagram's content: whom it starts, what it needs and what it runs.

Of a check, only the facts on its spec are used; none is known by name.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple

from oceancode.diagram.tree import (
    CheckStep,
    Diagram,
    DiagramLimits,
    FanOut,
    Loop,
    Placed,
    RunStep,
    Step,
    Times,
    placed,
    walk,
)
from oceancode.plugin.specs import CheckSpec

Checks = Mapping[str, CheckSpec]


def agent_of(step: Step) -> str | None:
    """Name the agent that this step itself starts, if it starts one."""
    if isinstance(step, RunStep):
        return step.run
    return step.agent if isinstance(step, CheckStep) else None


def agents_started(step: Step, checks: Checks) -> int:
    """Count the agents that this step itself starts, all at once."""
    spec = checks.get(step.check) if isinstance(step, CheckStep) else None
    if isinstance(step, CheckStep) and spec and spec.agents_started:
        return spec.agents_started(step.options)
    return int(agent_of(step) is not None)


def agents_in(lane: Sequence[Placed]) -> list[str]:
    """Name the agents that the steps start themselves, at any depth of the tree."""
    return [name for each in walk(lane) if (name := agent_of(each.step)) is not None]


def reach(diagram: Diagram, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Map these agents, and all that they may start, to the chain that leads to each."""
    chains: dict[str, tuple[str, ...]] = {name: (name,) for name in names}
    queue = list(chains)
    for name in queue:
        for asked in diagram.asked_by(diagram.agents[name]):
            if asked not in chains:
                chains[asked] = (*chains[name], asked)
                queue.append(asked)
    return chains


def widest(steps: Sequence[Step], checks: Checks) -> int:
    """Count the most agents that the steps have working at one time."""

    def width(step: Step) -> int:
        if isinstance(step, Times):
            return step.times * widest(step.steps, checks)
        if isinstance(step, FanOut):
            return sum(widest(branch, checks) for branch in step.branches)
        if isinstance(step, Loop):
            return widest(step.one_pass, checks)
        return agents_started(step, checks)

    return max(map(width, steps), default=0)


def most_runs(steps: Sequence[Step], times: int = 1) -> list[tuple[RunStep | CheckStep, int]]:
    """List each agent step and check, with how often it runs if every loop goes to its limit."""
    found: list[tuple[RunStep | CheckStep, int]] = []
    for step in steps:
        if isinstance(step, Times):
            found += most_runs(step.steps, times * step.times)
        elif isinstance(step, FanOut):
            found += [each for branch in step.branches for each in most_runs(branch, times)]
        elif isinstance(step, Loop):
            found += most_runs(step.one_pass, times * step.max)
        else:
            found.append((step, times))
    return found


def most_agents(diagram: Diagram, checks: Checks) -> int | None:
    """Count the most sub-agents that one turn can start, or return None if nothing bounds that.

    Where agents decide for themselves whom to start, the bound is the `per_turn` limit.
    """
    limits = diagram.limits
    if diagram.flow == "auto":
        return None
    if 0 in (limits.at_once, limits.depth):
        return 0
    runs = most_runs(diagram.steps) if diagram.flow == "script" else []
    first = [name for step, _ in runs if (name := agent_of(step)) is not None]
    askers = [diagram.lead[1]] if diagram.flow == "lead" else [diagram.agents[n] for n in first]
    asked = reach(diagram, (name for agent in askers for name in diagram.asked_by(agent)))
    resumed = {name for name in (*first, *asked) if diagram.agents[name].resume}
    planned = len(resumed) + sum(
        times * agents_started(step, checks)
        for step, times in runs
        if agent_of(step) not in resumed
    )
    everyone = [*askers, *(diagram.agents[name] for name in asked)]
    if asked.keys() <= resumed and not any(a.asks == "*" or a.workflows for a in everyone):
        return planned
    return None if limits.per_turn is None else max(planned, limits.per_turn)


def has_writer(diagram: Diagram) -> bool:
    """Whether a script's steps can start an agent that writes."""
    names = reach(diagram, agents_in(placed(diagram.steps)))
    return any(diagram.agents[name].write for name in names)


def makes_copies(diagram: Diagram) -> bool:
    return any(isinstance(step, FanOut) and step.copy for step in _every_step(diagram))


def race_in(diagram: Diagram) -> Times | None:
    """Find the first step that does the same work several times over, in a copy each."""
    steps = _every_step(diagram)
    return next((step for step in steps if isinstance(step, Times) and step.copy), None)


def branch_models(diagram: Diagram) -> list[str]:
    """List the models that the fan-outs name for their branches."""
    steps = _every_step(diagram)
    return [model for step in steps if isinstance(step, Times) for model in step.models]


def checks_in(diagram: Diagram) -> list[CheckStep]:
    """List the checks that are run. Those of a lead flow are only shown."""
    steps = _every_step(diagram) if diagram.flow == "script" else []
    return [step for step in steps if isinstance(step, CheckStep)]


def users_of_test_command(diagram: Diagram, checks: Checks) -> list[CheckStep]:
    return [
        step
        for step in checks_in(diagram)
        if "test_command" in checks[step.check].needs and not step.options.get("command")
    ]


def needs(diagram: Diagram, checks: Checks) -> set[str]:
    """Tell which of `workflows`, `build`, `git`, `interactive` and `test_command` a mode needs."""
    if diagram.flow == "auto":
        return set()
    if diagram.flow == "lead":
        # A lead that may write can as well just read. One that has others write for it cannot.
        lead = diagram.lead[1]
        named = reach(diagram, [] if lead.write or lead.asks == "*" else lead.asks)
        return {"build"} if any(diagram.agents[name].write for name in named) else set()
    found = {"workflows"}
    if has_writer(diagram):
        found.add("build")
    if makes_copies(diagram):
        found.add("git")
    for step in checks_in(diagram):
        waived = step.options.get("command") or step.options.get("optional")
        found |= set(checks[step.check].needs) - ({"test_command"} if waived else set())
    return found


def commands(diagram: Diagram, checks: Checks, test_command: str | None) -> list[str]:
    """List the command lines that a diagram's checks would run, each once."""
    found = []
    for step in checks_in(diagram):
        default = test_command if "test_command" in checks[step.check].needs else None
        found.append(step.options.get("command") or default)
    return list(dict.fromkeys(filter(None, found)))


def shown_only_warning(diagram: Diagram) -> str | None:
    """Warn of the checks among a lead flow's steps, which their author may expect to be run."""
    steps = _every_step(diagram) if diagram.flow == "lead" else []
    if not (names := dict.fromkeys(step.check for step in steps if isinstance(step, CheckStep))):
        return None
    return (
        f'the mode "{diagram.id}" is a lead flow, so its steps are only shown to the lead, and '
        f'nothing runs its checks ({", ".join(names)}); set "flow": "script" to have them run'
    )


def ranks(step: Step, checks: Checks) -> bool:
    """Whether a step is a check that ranks copies."""
    if not isinstance(step, CheckStep) or not (tell := checks[step.check].ranks):
        return False
    return bool(tell(step.options))


def selector(lane: Sequence[Placed], index: int, checks: Checks) -> Placed | None:
    """Find the check that picks among the copies of `lane[index]`, or else the last to rank them.

    With neither, they are merged.
    """
    ranker = None
    for later in lane[index + 1 :]:
        if isinstance(later.step, FanOut) and later.step.copy:
            break
        if isinstance(later.step, CheckStep) and checks[later.step.check].selects_branch:
            return later
        ranker = later if ranks(later.step, checks) else ranker
    return ranker


def is_no_dearer(diagram: Diagram | None, limits: DiagramLimits) -> bool:
    """Whether a mode is only a lead on the user's own models, within these limits."""
    if diagram is None or diagram.flow != "lead":
        return False
    pairs = zip(astuple(diagram.limits), astuple(limits), strict=True)
    within = all(most is None or (own is not None and own <= most) for own, most in pairs)
    return within and not any(agent.model or agent.effort for agent in diagram.agents.values())


def _every_step(diagram: Diagram) -> list[Step]:
    return [each.step for each in walk(placed(diagram.steps))]
