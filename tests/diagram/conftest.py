"""What the diagram tests share: stand-in checks, and a strategy that makes diagram files."""

import pytest
from hypothesis import strategies as st

from oceancode import CheckSpec

AGENTS = ["ann", "bo", "cy", "di"]


def _options(*required, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


@pytest.fixture(scope="session")
def checks():
    """The facts of the built-in checks, with nothing to run."""
    specs = [
        CheckSpec(
            "tests",
            "unused",
            needs=["test_command"],
            decided_by="command",
            options=_options(command="string", optional="boolean", audit_tests="boolean"),
        ),
        CheckSpec(
            "judge",
            "unused",
            decided_by="models",
            options=_options("agent", agent="string", rank="boolean"),
        ),
        CheckSpec(
            "sceptics",
            "unused",
            decided_by="models",
            options=_options(
                "agent", agent="string", count="integer", quorum="integer", audit_tests="boolean"
            ),
            agents_started=lambda options: options.get("count", 3),
        ),
        CheckSpec("review", "unused", decided_by="models", options=_options(agent="string")),
        CheckSpec("approval", "unused", ["interactive"], decided_by="user", options=_options()),
        CheckSpec(
            "pick",
            "unused",
            needs=["interactive"],
            decided_by="user",
            selects_branch=True,
            options=_options(),
        ),
    ]
    return {spec.id: spec for spec in specs}


@pytest.fixture(scope="session")
def diagram_data():
    """`diagram_data(...)` is a strategy for a file's data; draw from it with `st.data()`.

    All that it makes is well formed, and some of it breaks a rule, so let `diagram_from` sift it.
    """
    return _diagrams


def _sometimes(odds):
    return st.sampled_from([False] * (odds - 1) + [True])


@st.composite
def _diagrams(draw, *, flows=("script",), names=None, models=(), depth=3, ask_user=True):
    cast = draw(st.lists(st.sampled_from(AGENTS) if names is None else names, **_some(4)))
    agents = {name: draw(_agents(cast, models)) for name in cast}
    steps = draw(_Steps(cast, models, ask_user).lane(depth))
    flow = draw(st.sampled_from(flows))
    if flow == "lead":
        agents["lead"] = {**draw(_agents(cast, models)), "role": "lead", "asks": cast}
        steps = steps if draw(st.booleans()) else []
    limits = {"at_once": draw(st.integers(3, 5))} if draw(st.booleans()) else {}
    return {"flow": flow, "limits": limits, "agents": agents, "steps": steps}


def _some(most):
    return {"min_size": 1, "max_size": most, "unique": True}


@st.composite
def _agents(draw, cast, models):
    agent = {"write": draw(_sometimes(3)), "resume": draw(_sometimes(8))}
    if draw(_sometimes(5)):
        agent["asks"] = draw(st.lists(st.sampled_from(cast), **_some(2)) | st.just("*"))
    if models and draw(st.booleans()):
        agent |= {"model": draw(st.sampled_from(models)), "effort": "high"}
    return agent


class _Steps:
    def __init__(self, cast, models, ask_user):
        self._agent = st.sampled_from(cast)
        self._models = st.lists(st.sampled_from(models), max_size=2) if models else st.just([])
        self._ask_user = ask_user
        self._check = st.one_of(
            st.just({"check": "tests", "command": "true"}),
            st.just({"check": "tests", "command": "false"}),
            _step(check=st.just("judge"), agent=self._agent),
            _step(check=st.just("sceptics"), agent=self._agent, count=st.integers(1, 3)),
            *([st.just({"check": "approval"})] if ask_user else []),
        )

    def lane(self, depth):
        kinds = [_step(run=self._agent)] * 2 + [self._check]
        if depth:
            inner = self.lane(depth - 1)
            copy = st.booleans()
            kinds += [
                _step(times=st.integers(2, 3), steps=inner, copy=copy, models=self._models),
                _step(branches=st.lists(inner, min_size=1, max_size=3), copy=copy),
                _step(
                    loop=inner,
                    until=st.lists(self._check, min_size=1, max_size=2),
                    max=st.integers(1, 3),
                    on_limit=st.sampled_from(["stop", "continue"]),
                    pause_on_repeat=_sometimes(4),
                ),
            ]
        steps = st.lists(st.one_of(kinds), min_size=1, max_size=3)
        return st.builds(_with_picks, steps, st.booleans()) if self._ask_user else steps


def _step(**keys):
    return st.fixed_dictionaries(keys)


def _with_picks(steps, pick):
    picked = ([step, {"check": "pick"}] if pick and step.get("copy") else [step] for step in steps)
    return [step for group in picked for step in group]
