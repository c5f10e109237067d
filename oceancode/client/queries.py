"""What a front end can look up, or have done outside a run. Every answer is plain data."""

from __future__ import annotations

import asyncio
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oceancode.diagram.catalog import Entry
from oceancode.errors import CannotRun, unknown
from oceancode.host import prompts
from oceancode.model.messages import Json
from oceancode.paths import SETTINGS_FILE
from oceancode.protocol.events import LEAD
from oceancode.session.store import Store, Summary
from oceancode.settings import trust
from oceancode.settings.load import user_settings_path
from oceancode.text import count
from oceancode.workflow.director import ModeDirector

if TYPE_CHECKING:
    from oceancode.client.client import Client
    from oceancode.workspace.local.undo.actions import Outcome, Undo

_FILES_NAMED = 20
_SHORTEST_KEY = 8


async def answer(client: Client, name: str, arguments: dict[str, Any]) -> Any:
    names = [each for each in vars(Queries) if not each.startswith("_")]
    if name not in names:
        raise CannotRun(unknown("query", name, names))
    return await getattr(Queries(client), name)(**arguments)


class Queries:
    """Each method is a query of that name."""

    def __init__(self, client: Client) -> None:
        self._client, self._project = client, client.project
        self._engine, self._state = client._engine, client._engine.state
        assert isinstance(self._engine.director, ModeDirector)
        self._director = self._engine.director

    # This session

    async def overview(self) -> Json:
        """What an earlier opening left, and events will therefore not tell."""
        state = self._state
        return {
            "choices": dict(state.choices),
            "bounds": dict(state.bounds),
            "plan": list(state.plan.values()),
            "proposed_plan": state.proposed_plan,
            "queued": {q["id"]: q["text"] for q in state.queued.values() if q["sender"] == "user"},
        }

    async def agents(self) -> list[Json]:
        """Every sub-agent, oldest first. `start` is where its part of the history begins."""
        keys = ("id", "parent", "name", "title", "state", "tools", "tokens", "cost")
        return [
            {key: getattr(each, key) for key in keys} | {"start": next(iter(each.words), 0)}
            for each in self._state.agents.values()
            if each.id != LEAD
        ]

    async def spend(self) -> Json:
        """For the last `run` and the whole `session`: steps, tokens, and cost by source."""
        return {
            name: {
                "steps": totals.steps,
                "cost": totals.cost,
                "tokens": {kind: totals.tokens[kind] for kind in ("input", "cached", "output")},
                "sources": dict(totals.spend),
            }
            for name, totals in (("run", self._state.run.totals), ("session", self._state.totals))
        }

    async def job_output(self, id: str) -> str:
        for job in self._engine.jobs.visible_to(self._engine.lead):
            if job.id == id:
                return self._engine.session.secrets.redact(job.output())
        raise CannotRun(f"the output of {id} is no longer kept")

    # What can be chosen

    async def modes(self, width: int = 80) -> list[Json]:
        """All of them, reread, each with a `picture` of that width and its `unmet` needs."""
        return [self._mode(entry, width) for entry in self._director.catalog.entries()]

    async def copy_mode(self, id: str) -> str:
        """Make an editable copy in the project, and give its path."""
        return self._short(self._director.catalog.editable_copy(id))

    async def models(self) -> list[Json]:
        """Those that are set up, and those that the settings name."""
        catalog, settings = self._engine.models, self._project.settings
        found = []
        for name in dict.fromkeys([*catalog.usable(), settings.model, *settings.models]):
            try:
                info = catalog.info(name or "")
            except CannotRun:
                continue
            price = info.price and {"input": info.price.input, "output": info.price.output}
            facts = {"context": info.context, "efforts": list(info.efforts), "note": info.note}
            found.append({"id": name, "price": price, **facts})
        return found

    async def providers(self) -> list[Json]:
        """Each way to get a model, and what it `needs`: a `key`, an `address` or nothing."""
        catalog = self._engine.models
        return [
            {
                "id": spec.prefix,
                "hint": spec.setup_hint,
                "set_up": catalog.is_set_up(spec),
                "default_model": spec.default_model,
                "key_variable": next(iter(spec.key_variables), None),
                "installed": spec.last_resort() if spec.last_resort else True,
                "needs": ("address" if spec.url_variable and not spec.base_url else None)
                or ("key" if spec.key_variables and spec.key_required else None),
            }
            for spec in catalog.specs.values()
        ]

    async def sessions(self) -> list[Summary]:
        """This project's, newest first."""
        return await asyncio.to_thread(lambda: list(Store(self._project.root).summaries()))

    # Settings and trust

    async def settings(self) -> Json:
        """Those in force, shaped as in a settings file."""
        return asdict(self._project.settings)

    async def save_setting(self, key: str, value: object, *, in_project: bool = False) -> str:
        """Change one dotted key in the user's file or the project's, and give that file's path."""
        from oceancode.settings.edit import save_setting

        path = self._project.root / SETTINGS_FILE if in_project else user_settings_path()
        save_setting(path, key.split("."), value)
        await self._client._reload_settings(saved=key)
        return str(path)

    async def use_key(self, variable: str, key: str) -> None:
        """Set a provider's key until this process ends. It is hidden like any other."""
        if variable not in self._client._setup.key_variables:
            raise CannotRun(f"{variable} is not the variable of any provider's key")
        if len(key) < _SHORTEST_KEY:
            raise CannotRun("that is too short to be a key")
        self._engine.session.secrets.add(key)
        os.environ[variable] = key
        await self._client._reload_settings()

    async def withheld(self) -> list[str]:
        """What trusting the project would accept. Empty unless something is being ignored."""
        withheld = self._client._setup.withheld
        if self._project.trusted:
            return []
        ignores = withheld.settings or (withheld.mode_files and self._director.catalog.withholds())
        return withheld.lines() if ignores else []

    async def trust(self) -> None:
        """Trust what `withheld` showed. If the files have changed since, they are not trusted."""
        try:
            trust.trust(self._project.root, self._client._setup.withheld)
        except OSError as error:
            raise CannotRun(f"the trust cannot be saved: {error.strerror}") from None
        await self._client._reload_settings()

    # The project

    async def files(self) -> list[str]:
        """Paths from the working folder, without ignored ones."""
        return await prompts.project_files(self._project.root, self._project.cwd)

    async def diff(self) -> str:
        """What this session's last run changed, or has changed so far."""
        await self._engine.runs.catch_up()
        patch = await self._undo(while_running=True).diff() or b""
        return self._engine.session.secrets.redact(patch.decode(errors="replace"))

    async def preview_undo(self, *, force: bool = False) -> Outcome:
        """What `undo` would do."""
        return await self._undo().undo(force=force, dry_run=True)

    async def undo(self, *, force: bool = False, shown: Outcome | None = None) -> list[str]:
        """Take back this session's last run, and give the files. The lead is told."""
        return self._tell_of("undid", await self._undo().undo(force=force, shown=shown))

    async def skip_run(self) -> None:
        """Leave the last run's changes, so that `undo` reaches the run before it."""
        await self._undo().skip()

    async def preview_redo(self, *, force: bool = False) -> Outcome:
        """What `redo` would do."""
        return await self._undo().redo(force=force, dry_run=True)

    async def redo(self, *, force: bool = False, shown: Outcome | None = None) -> list[str]:
        """Take back this session's last undo, and give the files. The lead is told."""
        return self._tell_of(
            "brought back the undone", await self._undo().redo(force=force, shown=shown)
        )

    async def prompts(self) -> list[str]:
        """What the user has typed in this project, oldest first."""
        return prompts.recall(self._project.data_dir)

    async def keep_prompt(self, text: str) -> None:
        prompts.keep(self._project.data_dir, self._engine.session.secrets.redact(text))

    def _undo(self, *, while_running: bool = False) -> Undo:
        from oceancode.host.undoing import session_undo

        if self._client.running and not while_running:
            raise CannotRun("a run is under way; wait for it or interrupt it first")
        return session_undo(self._project.root, self._client.session_id, self._state)

    def _tell_of(self, verb: str, outcome: Outcome) -> list[str]:
        for note in outcome["notes"]:
            self._engine.session.notify(note)
        if files := list(outcome["files"]):
            named = f"{count(len(files), 'file')}: {json.dumps(files[:_FILES_NAMED])}"
            self._engine.post(LEAD, "engine", f"The user {verb} changes to {named}", quiet=True)
        return files

    def _short(self, path: Path) -> str:
        root = self._project.root
        return str(path.relative_to(root) if path.is_relative_to(root) else path)

    def _mode(self, entry: Entry, width: int) -> Json:
        from oceancode.diagram.picture import draw

        diagram, checks = entry.diagram, self._engine.registry.checks
        words = ("name", "summary", "description", "pick_for", "cost")
        return {
            "id": entry.id,
            "custom": entry.custom,
            "path": self._short(entry.path),
            "error": entry.error,
            **{key: getattr(diagram, key, "") for key in words},
            "unmet": self._director.unmet_needs(diagram) if diagram else [],
            "picture": draw(diagram, checks, width=width) if diagram else [],
        }
