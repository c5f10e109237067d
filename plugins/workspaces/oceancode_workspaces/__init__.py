"""Workspaces over SSH and in containers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode import SettingsSpec, WorkspaceSpec, hookimpl

if TYPE_CHECKING:
    from oceancode import Project

OCEANCODE_API = 2


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("workspaces", f"{__name__}.settings:Workspaces")]


@hookimpl
def oceancode_workspaces(project: Project) -> list[WorkspaceSpec]:
    names = project.sections.get("workspaces", {})
    return [WorkspaceSpec(name, f"{__name__}.commands:command_for") for name in names]
