"""Tries a model with one tool call, in a real session that has nothing of the user's work in it."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import field, replace
from pathlib import Path
from types import SimpleNamespace

from oceancode.clock import Clock
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop
from oceancode.host.host import Host
from oceancode.host.launch import Launch
from oceancode.host.setup import Setup
from oceancode.host.wiring import wire_host
from oceancode.model.messages import Json
from oceancode.paths import temporary_folder
from oceancode.plugin.hooks import hookimpl
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import ToolSpec
from oceancode.protocol.events import Result
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import Bounds, CacheSettings, RetrySettings, Settings
from oceancode.settings.trust import Withheld

SECONDS = 30
_RETRY_SECONDS = 2
_MOST_STEPS = 4
_MODE = Path(__file__).with_suffix(".jsonc")
_PARAMETERS = {"type": "object", "properties": {"word": {"type": "string"}}}


@record
class Trial:
    """What came of trying one model."""

    model: str
    """Its name, which is the server's own once it has answered."""
    result: Result | None = None
    """How the run ended, or None if it could not begin."""
    fault: str = ""
    """Why the run failed, or else the last error that was tried again."""
    answered: bool = False
    called: bool = False
    accepted: bool = False
    """Whether the model answered a request that held the tool's result."""
    warnings: list[str] = field(default_factory=list)


class _Ping:
    async def run(self, _ctx: object, _arguments: Json) -> str:
        return "pong"


class _ScratchProject(Project):
    @property
    def config_dir(self) -> Path:
        """The user's own instructions and modes are no part of a trial."""
        return self.root


async def try_models(setup: Setup, names: Sequence[str]) -> AsyncGenerator[Trial]:
    """Try all the models at once, and yield the outcomes in order."""

    async def try_one(name: str) -> Trial:
        async with AsyncExitStack() as stack:
            return await _try(setup, name, stack)

    tasks = [asyncio.create_task(try_one(name)) for name in names]
    try:
        for task in tasks:
            yield await task
    finally:
        await cancel(tasks)


async def _try(setup: Setup, name: str, stack: AsyncExitStack) -> Trial:
    trial = Trial(name)
    try:
        host = _open(setup, name, stack.enter_context(ExitStack()))
        stack.push_async_callback(host.close)
        events = host.subscribe(since=host.opened_at)
        host.send({"type": "prompt", "text": "Call ping with the word hello."})
    except (Stop, OSError) as error:
        return replace(trial, fault=str(error))
    async for event in events:
        if event["type"] == "response":
            trial.model, trial.answered, trial.accepted = event["model"], True, trial.called
        elif event["type"] == "tool_result":
            trial.called |= not event["is_error"]
        elif event["type"] == "retrying":
            trial.fault = event["line"].removesuffix(" — retrying")
        elif event["type"] == "result":
            fault = trial.fault if event["reason"] == "time-exceeded" else event["detail"]
            return replace(trial, result=event, fault=fault, warnings=event["warnings"])
    return trial


def _open(setup: Setup, name: str, clean_up: ExitStack) -> Host:
    """Open a session in an empty folder, with the user's providers and no other plugin."""
    scratch = clean_up.enter_context(temporary_folder())
    (root := scratch / "empty").mkdir()
    project = _ScratchProject(root, root, _settings(setup.project.settings, name))
    clean_up.callback(shutil.rmtree, project.data_dir, ignore_errors=True)
    plugin = SimpleNamespace(
        oceancode_providers=hookimpl(lambda: list(setup.registry.providers.values())),
        oceancode_tools=hookimpl(lambda: [ToolSpec("ping", _Ping, "Answers.", _PARAMETERS)]),
        oceancode_modes=hookimpl(lambda: [_MODE]),
    )
    registry, clock = Registry(), Clock()
    registry.add("doctor", plugin)
    session = Session(scratch / "session", root, clock, setup.key_values())
    try:
        bare = Setup(registry, project, Withheld(), setup.key_variables)
        return wire_host(Launch(interactive=False), bare, session, clock)
    except BaseException:
        session.close()
        raise


def _settings(own: Settings, name: str) -> Settings:
    """Keep what says how a model is reached and paid for, and give up soon."""
    return Settings(
        model=name,
        mode=_MODE.stem,
        # A level is sent if a run would send one, but thinking hard would only cost money.
        effort=own.effort if own.effort in (None, "none", "minimal") else "low",
        models=own.models,
        providers=own.providers,
        bounds=Bounds(own.bounds.max_cost, f"{SECONDS}s", _MOST_STEPS),
        retry=RetrySettings(_RETRY_SECONDS, own.retry.stall_seconds),
        cache=CacheSettings(keep_warm=False),
    )
