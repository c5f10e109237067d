"""The parts of the engine, put together around one session. The work is done in the parts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.run.recovery import QUIT, recover
from oceancode.engine.run.run import Runs
from oceancode.engine.run.tree import Tree
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.engine.services.ledger import Ledger
from oceancode.engine.services.policy import Director, Profile
from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.slots import Slots, Writers
from oceancode.engine.services.system_prompt import SystemPrompts
from oceancode.engine.services.toolbox import Toolbox
from oceancode.engine.status import status
from oceancode.errors import Stop
from oceancode.host.watchers import Watchers
from oceancode.model.catalog import Catalog, Model
from oceancode.plugin.registry import Registry
from oceancode.protocol.events import ImageData, MailSent, Sender
from oceancode.protocol.live import Event
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import Settings
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.workspace.local.snapshots import Snapshots

_CHANGES_STATUS = {"chosen", "run_started", "routed", "response", "result", "cut"}


class Engine:
    def __init__(
        self,
        session: Session,
        project: Project,
        registry: Registry,
        director: Callable[[Engine], Director],
        clock: Clock,
        key_variables: Collection[str],
        *,
        interactive: bool,
        assume_yes: bool,
    ) -> None:
        self.session, self.state, self.clock = session, session.state, clock
        self.project, self.registry = project, registry
        self.interactive, self.assume_yes = interactive, assume_yes
        self.closing = False
        self.home = Place(project.root, project.cwd)
        self.output_dir = session.folder / "output"
        self.copy_snapshots: dict[Path, Snapshots] = {}
        """Those of each live copy, by its root, kept here by whoever made the copy."""

        self.models = Catalog(registry.providers, project, session.secrets)
        self.choices = Choices(self)
        self.ledger = Ledger(session, project)
        self.warmth = KeepWarm(self)
        for_plugins = SessionContext(session, project, key_variables, interactive)
        self.toolbox = Toolbox(registry, for_plugins)
        self.processes = Processes(key_variables, self.output_dir, session.secrets)
        self.gate = Gate(self)
        self.asks = Cards(session)
        self.dock = Dock(session, clock)
        self.slots = Slots(self.dock)
        self.writers = Writers(self.dock)
        self.jobs = Jobs(self)
        self.tree = Tree(self)
        self.lead = Agent(self, "lead", Profile("lead"), {}, self.home)
        self.runs = Runs(self)
        self.director = director(self)
        self._watchers = Watchers(registry.watchers(project).values(), for_plugins)

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @cached_property
    def system_prompts(self) -> SystemPrompts:
        return SystemPrompts(self.project)

    @cached_property
    def _own_snapshots(self) -> Snapshots:
        from oceancode.workspace.local.snapshots import (
            Snapshots,  # not needed for the first request
        )

        return Snapshots(self.project.root)

    def mend(self) -> bool:
        """Close what a kill left open, before anyone listens. True if there is lost work."""
        return recover(self)

    def open(self) -> None:
        self.session.listeners += [self._follow, self.dock.follow, self._watchers.follow]
        for mail in self.state.queued.values():
            self.dock.follow(mail)

    async def settings_changed(self, *, sections_changed: bool) -> None:
        self.gate.reload()
        self.models.forget()
        vars(self).pop("system_prompts", None)
        if sections_changed:
            self._watchers.replace(self.registry.watchers(self.project).values())
            self.toolbox.outdated = True
            if not self.runs.running:
                await self.toolbox.close()
        self.announce_status()

    async def close(self) -> None:
        """Quit. Jobs and sub-agents stay open in the log, for the next opening to report."""
        self.closing = True
        self.runs.stop(Stop("interrupted", QUIT))
        await self.runs.ended()
        await self.jobs.close()
        for part in (self.warmth, self.processes, self.toolbox, self.models, self._watchers):
            await part.close()

    def snapshots(self, place: Place) -> Snapshots:
        return self.copy_snapshots.get(place.root, self._own_snapshots)

    async def learn_prices(self) -> None:
        """Under a money cap. Some prices are known only once the model's provider is asked."""
        if self.settings.bounds.max_cost is None:
            return
        roles = (role.model for role in self.settings.roles.values())
        for name in filter(None, (self.choices.model, *roles)):
            with suppress(Stop):  # `require_model` says what is amiss, if the run needs this one
                if self.models.info(name).price is None:
                    await self.ready_model(name)

    def require_model(self, name: str) -> None:
        """Refuse, before any money is spent, a model that cannot be reached or capped."""
        with self.choices.naming_the_setting(name):
            self.models.endpoint(name)
        self.ledger.require_price(name, self.models.info(name).price)

    async def ready_model(self, name: str) -> Model:
        def progress(label: str, done: int, total: int) -> None:
            self.session.emit({"type": "progress", "label": label, "done": done, "total": total})

        return await self.models.ready(name, progress)

    def post(
        self,
        agent: str,
        sender: Sender,
        text: str,
        images: Sequence[ImageData] = (),
        *,
        quiet: bool = False,
        mode: str | None = None,
    ) -> str:
        mail_id = self.session.next_id("q", "queued")
        mail: MailSent = {
            "type": "queued",
            "id": mail_id,
            "agent": agent,
            "sender": sender,
            "text": text,
        }
        if images:
            mail["images"] = list(images)
        if quiet:
            mail["quiet"] = True
        if mode:
            mail["mode"] = mode
        self.session.record(mail)
        if not quiet:
            self.runs.start_next()
        return mail_id

    def announce_status(self) -> None:
        self.session.emit(status(self))

    def _follow(self, event: Event) -> None:
        if "at" not in event:
            return
        if agent := self.tree.find(str(event.get("agent"))):
            agent.requester.follow(event)  # type: ignore[arg-type]
        if event["type"] == "chosen":
            self.warmth.forget()
        if event["type"] in _CHANGES_STATUS or event.get("source") == "keep-warm":
            self.announce_status()
