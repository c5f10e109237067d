"""Runs `copies.setup` in a new worktree, under the rules and the sandbox that a session has."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlsplit

from oceancode.clock import Clock
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.command_access import CommandAccess
from oceancode.engine.services.rules import Rules
from oceancode.errors import CannotRun, ToolError
from oceancode.excerpts import excerpt
from oceancode.host.launch import Launch
from oceancode.host.setup import load_setup
from oceancode.session.session import Session
from oceancode.session.state import State
from oceancode.session.store import SessionStore
from oceancode.text import headline
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.secret_files import SecretFinder
from oceancode.workspace.local.worktrees.placing import in_worktree
from oceancode.workspace.place import Place

Confirm = Callable[[str], Awaitable[bool]]
"""This puts a question to the user. With nobody there, the answer is no."""


async def run_setup(
    root: Path, launch: Launch, say: Callable[[str], None], confirm: Confirm
) -> None:
    setup = load_setup(root)
    project, place = setup.project, in_worktree(Place(root, root))
    if not (command := project.settings.copies.setup):
        return
    async with AsyncExitStack() as parts:
        # Nothing is said in this session, so it is deleted as it closes.
        session = Session(SessionStore(root).new(), root, Clock(), setup.key_values())
        parts.callback(session.close)
        parts.push_async_callback((finder := SecretFinder(session.secrets, root, root)).close)
        processes = Processes(project, setup.key_variables, session.output_folder, session.secrets)
        parts.push_async_callback(processes.close)
        await finder.prepare(command)
        shown = session.secrets.redact(command)

        rules = Rules(session, project, processes, launch.allow)
        chosen = State(choices={key: value for key, value in launch.choices.items() if value})
        access = CommandAccess(project, Choices(chosen, project), rules, launch.assume_yes)
        usual = rules.permissions.judge("bash", command, place)
        if usual.level == "deny":
            raise CannotRun(f"copies.setup was not run: {usual.reason}")
        sandboxed = access.runs_in_the_sandbox(command, place, usual)
        is_allowed = sandboxed or usual.level == "allow" or launch.assume_yes
        if not (is_allowed or await confirm(f"{shown}\nAllow copies.setup to run that?")):
            raise CannotRun(
                f"copies.setup needs permission to run `{headline(shown, 200)}`; "
                "pass --yes, or allow it under permissions.bash"
            )

        say(f"Running copies.setup: {headline(shown)}")
        rights = access.rights(place, sandboxed=sandboxed, read_only=False)
        network = _Network(rules, confirm)
        try:
            process = await processes.spawn_with(command, place, rights, network)
        except ToolError as error:
            raise CannotRun(f"copies.setup was not run: {error}") from None
        if code := await process.wait():
            output = session.secrets.redact(process.output().strip())
            raise CannotRun(f"copies.setup exited {code}:\n{excerpt(output, 2000)}")


class _Network:
    def __init__(self, rules: Rules, confirm: Confirm) -> None:
        self._rules, self._confirm = rules, confirm
        self._answers: dict[str, bool] = {}
        self._one_question = asyncio.Lock()

    def allows(self, url: str) -> bool:
        return self._rules.permissions.judge_connection(url, tunnel=True).level == "allow"

    def for_daemons(self) -> _Network:
        return self

    async def permit(self, url: str, *, tunnel: bool) -> None:
        site = urlsplit(url).netloc
        verdict = self._rules.permissions.judge_connection(url, tunnel=tunnel)
        if verdict.level == "deny":
            raise ToolError(f"{site} is {verdict.reason}.")
        if verdict.level == "ask":
            async with self._one_question:
                if site not in self._answers:
                    self._answers[site] = await self._confirm(
                        f"Allow copies.setup to reach {site}?"
                    )
            if not self._answers[site]:
                raise ToolError(f"{site} needs permission; allow it under permissions.fetch.")
