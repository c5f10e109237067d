"""The rules that a well-formed diagram must obey: one writer per copy, and a limit on everything.

These rules refuse a diagram before any money is spent. The engine enforces them again at run time.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from oceancode.diagram.facts import (
    Checks,
    agent_of,
    agents_in,
    agents_started,
    most_runs,
    ranks,
    reach,
)
from oceancode.diagram.tree import (
    MAX_STEPS_RUN,
    MAX_WIDTH,
    CheckStep,
    Diagram,
    DiagramAgent,
    FanOut,
    Placed,
    Times,
    lanes,
    placed,
    walk,
    written_lanes,
)
from oceancode.errors import PLUGIN_FAULTS, describe, unknown
from oceancode.schemas import fit_to_schema
from oceancode.settings.schema import OTHER_FAMILY

_Path = Sequence[str | int]
_ONE_WRITER = "two writers in one copy"


class Fault(Exception):
    def __init__(self, path: _Path, cause: str) -> None:
        super().__init__(cause)
        self.path = path


def enforce(diagram: Diagram, checks: Checks) -> None:
    """Raise the first `Fault`. The order matters: later rules rely on the names being known."""
    top = placed(diagram.steps)
    _flow(diagram)
    for name, agent in diagram.agents.items():
        _agent(diagram, name, agent)
    for each in walk(top):
        _step(diagram, each, checks)
    _ids(top)
    _hand_offs(top, set(), [each.step.id for each in walk(top) if each.step.id is not None])
    _selections(top, checks)
    _size(diagram, checks)
    _writers_who_ask(diagram)
    for each in walk(top):
        _side_by_side(diagram, each, checks)


def _flow(diagram: Diagram) -> None:
    if diagram.flow == "auto":
        for key in ("agents", "steps"):
            if getattr(diagram, key):
                raise Fault([key], "an auto flow only picks another mode, so it has none")
    elif diagram.flow == "script":
        if not diagram.steps:
            raise Fault(["steps"], 'a script needs at least one step, such as [{"run": "…"}]')
        for key in ("at_once", "depth"):
            if getattr(diagram.limits, key) == 0:
                raise Fault(["limits", key], "a script's agents are sub-agents; make it 1 or more")
    else:
        leads = [name for name, agent in diagram.agents.items() if agent.role == "lead"]
        if len(leads) > 1:
            raise Fault(["agents", leads[1], "role"], f'there is one lead, and it is "{leads[0]}"')
        if diagram.agents and not leads:
            raise Fault(["agents"], 'a lead flow needs an agent with "role": "lead"')


def _agent(diagram: Diagram, name: str, agent: DiagramAgent) -> None:
    if not 0 < len(name) <= 64 or not name.isprintable():
        raise Fault(["agents"], f"{name[:70]!r} is no name; use 1 to 64 printable characters")
    _model(agent.model, ["agents", name, "model"])
    for n, asked in enumerate([] if agent.asks == "*" else agent.asks):
        path = ("agents", name, "asks", n)
        if asked == "*":
            raise Fault(path, 'for any sub-agent type write "asks": "*", with no list')
        _known_agent(diagram, asked, path)
        if diagram.flow == "lead" and diagram.agents[asked].role == "lead":
            raise Fault(path, "the lead talks to the user and cannot be asked")


def _step(diagram: Diagram, each: Placed, checks: Checks) -> None:
    step, _, path = each
    if isinstance(step, CheckStep):
        _check(step, path, checks)
    if (name := agent_of(step)) is not None:
        _known_agent(diagram, name, (*path, "agent" if isinstance(step, CheckStep) else "run"))
    if isinstance(step, Times):
        if len(step.models) > step.times:
            cause = f'{len(step.models)} models for ×{step.times}; raise "times" or drop some'
            raise Fault((*path, "models"), cause)
        for n, model in enumerate(step.models):
            _model(model, (*path, "models", n))
    width = len(step.branches) if isinstance(step, FanOut) else agents_started(step, checks)
    limit = diagram.limits.at_once
    if width > MAX_WIDTH:
        raise Fault(path, f"×{width} is more than the {MAX_WIDTH} that a fan-out may have")
    if limit is not None and width > max(limit, 1):
        cause = f"×{width} exceeds the at-once limit of {limit}; lower it or raise limits.at_once"
        raise Fault(path, cause)


def _check(step: CheckStep, path: _Path, checks: Checks) -> None:
    if step.check not in checks:
        remedy = "For any other, install or enable the plugin that provides it"
        raise Fault((*path, "check"), f"{unknown('check', step.check, checks)}. {remedy}")
    spec = checks[step.check]
    schema = spec.options
    if schema is not None:
        closed = not schema.get("properties") and not schema.get("additionalProperties")
        if closed and step.options:
            raise Fault((*path, next(iter(step.options))[:60]), f'"{spec.id}" takes no options')
        if fault := fit_to_schema(schema, step.options):
            raise Fault(path, f'check "{spec.id}": {fault}')
    for key in ("agent", "command"):  # The core itself reads these two options.
        if not isinstance(step.options.get(key, ""), str):
            raise Fault((*path, key), "should be a string")
    try:
        started = agents_started(step, checks)
        ranks(step, checks)
    except PLUGIN_FAULTS as error:  # This ran a plugin's code on whatever the file holds.
        raise Fault(path, f'check "{spec.id}" cannot use its options ({describe(error)})') from None
    if not isinstance(started, int) or started < 0:
        raise Fault(path, f'check "{spec.id}" cannot use its options: they count no agents')


def _known_agent(diagram: Diagram, name: str, path: _Path) -> None:
    if name not in diagram.agents:
        raise Fault(path, unknown("agent", name, diagram.agents))


def _model(model: str | None, path: _Path) -> None:
    if model not in (None, OTHER_FAMILY) and not all(str(model).partition("/")):
        raise Fault(path, f'write it as PROVIDER/ID or "{OTHER_FAMILY}", not "{str(model)[:60]}"')


def _ids(top: Sequence[Placed]) -> None:
    seen = set()
    for step, _, path in walk(top):
        if step.id is not None and step.id in seen:
            raise Fault((*path, "id"), f'an earlier step has the id "{step.id[:60]}"')
        seen.add(step.id)


def _hand_offs(lane: Sequence[Placed], earlier: set[str], every: Collection[str]) -> set[str]:
    """Check each `from`, and return the ids that have one result once the lane has run."""
    finished = set(earlier)
    for each in lane:
        for n, wanted in enumerate(each.step.from_):
            if wanted not in every:
                raise Fault((*each.path, "from", n), unknown("step id", wanted, every))
            if wanted not in finished:
                cause = (
                    f'"{wanted[:60]}" has no result here; name a step that finishes earlier, '
                    'or for one inside a "times", that fan-out'
                )
                raise Fault((*each.path, "from", n), cause)
        inside = [_hand_offs(inner, finished, every) for inner in written_lanes(each)]
        if not isinstance(each.step, Times):
            finished.update(*inside)
        if each.step.id is not None:
            finished.add(each.step.id)
    return finished


def _selections(lane: Sequence[Placed], checks: Checks) -> None:
    copies = False
    for each in lane:
        step = each.step
        if isinstance(step, CheckStep) and checks[step.check].selects_branch:
            if not copies:
                cause = f'"{step.check}" chooses among copies; put a fan-out with "copy": true'
                raise Fault(each.path, f"{cause} before it, in the same list of steps")
            copies = False
        copies = copies or (isinstance(step, FanOut) and step.copy)
        for inner in written_lanes(each):
            _selections(inner, checks)


def _size(diagram: Diagram, checks: Checks) -> None:
    runs = most_runs(diagram.steps)
    total = sum(times * max(agents_started(step, checks), 1) for step, times in runs)
    if total > MAX_STEPS_RUN:
        cause = f"could run {total:,} agents and checks, and the limit is {MAX_STEPS_RUN:,}"
        raise Fault(["steps"], f'{cause}; lower a "max" or a "times"')


def _writer_among(diagram: Diagram, names: Iterable[str]) -> str | None:
    """Describe how one of these agents can write, or return None if none can."""
    for name, chain in reach(diagram, names).items():
        agent, who = diagram.agents[name], " asks ".join(f'"{link}"' for link in chain)
        if agent.write:
            return f"{who}, which writes" if chain[1:] else f"{who} writes"
        if way := _indirect_write(agent):
            return f"{who}, which {way}" if chain[1:] else f"{who} {way}"
    return None


def _indirect_write(agent: DiagramAgent) -> str | None:
    if agent.asks == "*":
        return 'can start a writer through "asks": "*"'
    return 'can start a writer through "workflows"' if agent.workflows else None


def _writers_who_ask(diagram: Diagram) -> None:
    for name, agent in diagram.agents.items():
        if not agent.write or (diagram.flow == "lead" and agent.role == "lead"):
            continue  # The engine refuses a lead's writes while another agent holds its copy.
        if way := _indirect_write(agent):
            raise Fault(["agents", name], f"{_ONE_WRITER}: it writes and {way}; drop one of them")
        if writer := _writer_among(diagram, diagram.asked_by(agent)):
            cause = f'{_ONE_WRITER}: "{name}" writes, and of those that it asks {writer}'
            raise Fault(["agents", name, "asks"], f"{cause}; make that a later step, or read-only")


def _side_by_side(diagram: Diagram, each: Placed, checks: Checks) -> None:
    """Check that the agents of a fan-out, or of a check that starts several, can work at once."""
    step, _, path = each
    if isinstance(step, FanOut):
        teams, copy = [agents_in(lane) for lane in lanes(each)], step.copy
        remedy = 'add "copy": true, or let only one branch write'
    elif isinstance(step, CheckStep) and step.agent is not None:
        teams, copy = [[step.agent]] * agents_started(step, checks), False
        remedy = "make it read-only"
    else:
        return
    writers = [writer for team in teams if (writer := _writer_among(diagram, team))]
    if len(writers) > 1 and not copy:
        who = " and ".join(dict.fromkeys(writers[:2]))
        raise Fault(path, f"{_ONE_WRITER}: {who}, {len(writers)} at once; {remedy}")
    resumed = [n for team in teams for n in reach(diagram, team) if diagram.agents[n].resume]
    for name in resumed:
        if copy or resumed.count(name) > 1:
            where = "move into a copy" if copy else f"work {resumed.count(name)} times at once"
            raise Fault(path, f'"{name}" has "resume", so it is one instance and cannot {where}')
