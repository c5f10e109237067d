"""Answers the queries about what the user can choose: modes, models and providers."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Literal

from oceancode.diagram.catalog import ModeCatalog, ModeEntry
from oceancode.diagram.tree import Diagram
from oceancode.engine.services.models import Models
from oceancode.errors import CannotRun
from oceancode.model.catalog import ModelCatalog
from oceancode.model.spec import ProviderSpec
from oceancode.plugin.registry import Registry
from oceancode.protocol.queries import (
    ModelSummary,
    ModeSummary,
    ProviderSummary,
)
from oceancode.settings.project import Project
from oceancode.workflow.needs import Needs


class ChoiceQueries:
    def __init__(
        self,
        project: Project,
        registry: Registry,
        catalog: ModelCatalog,
        models: Models,
        modes: ModeCatalog,
        needs: Needs,
    ) -> None:
        self._project, self._registry, self._catalog = project, registry, catalog
        self._models, self._modes, self._needs = models, modes, needs

    async def modes(self, *, width: int = 80) -> list[ModeSummary]:
        return [self._mode(entry, width) for entry in self._modes.entries()]

    async def copy_mode(self, *, id: str) -> str:
        return self._short(self._modes.editable_copy(id))

    async def models(self) -> list[ModelSummary]:
        settings = self._project.settings
        found: list[ModelSummary] = []
        names = dict.fromkeys([*self._catalog.usable(), settings.model, *settings.models])
        for name in filter(None, names):
            try:
                info = self._catalog.info(name)
            except CannotRun:
                continue
            price = info.price
            found.append(
                {
                    "id": name,
                    "price": {"input": price.input, "output": price.output} if price else None,
                    "context": info.context,
                    "efforts": list(info.efforts),
                    "note": info.note,
                }
            )
        return found

    async def providers(self) -> list[ProviderSummary]:
        return [
            {
                "id": spec.prefix,
                "hint": spec.setup_hint,
                "set_up": self._catalog.is_set_up(spec),
                "default_model": spec.default_model,
                "key_variable": next(iter(spec.key_variables), None),
                "installed": spec.last_resort() if spec.last_resort else True,
                "needs": _user_must_supply(spec),
            }
            for spec in self._catalog.specs.values()
        ]

    def _short(self, path: Path) -> str:
        root = self._project.root
        return str(path.relative_to(root) if path.is_relative_to(root) else path)

    def _mode(self, entry: ModeEntry, width: int) -> ModeSummary:
        diagram = entry.diagram
        return {
            "id": entry.id,
            "custom": entry.custom,
            "path": self._short(entry.path),
            "error": entry.error,
            "name": diagram.name if diagram else "",
            "summary": diagram.summary if diagram else "",
            "description": diagram.description if diagram else "",
            "pick_for": diagram.pick_for if diagram else "",
            "cost": diagram.cost if diagram else "",
            "unmet": self._needs.unmet(diagram, may_ask=True) if diagram else [],
            "picture": self._picture(diagram, width) if diagram else [],
        }

    def _picture(self, diagram: Diagram, width: int) -> list[list[tuple[str, str]]]:
        from oceancode.diagram.picture import draw
        from oceancode.workflow.in_force import as_it_would_run, runs_on

        diagram = as_it_would_run(diagram, self._project)
        in_force = partial(runs_on, self._models, diagram)
        return draw(diagram, self._registry.checks, width=width, runs_on=in_force)


def _user_must_supply(spec: ProviderSpec) -> Literal["key", "address"] | None:
    if spec.url_variable and not spec.base_url:
        return "address"
    return "key" if spec.key_variables and spec.key_required else None
