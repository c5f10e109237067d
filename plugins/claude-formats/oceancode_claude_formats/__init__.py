"""Shell hooks, permission rules and sub-agent files, in Claude Code's formats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode import (
    AgentTypeSpec,
    RunHookSpec,
    SettingsSpec,
    SetupReaderSpec,
    ToolHookSpec,
    WatcherSpec,
    hookimpl,
)
from oceancode_claude_formats.places import (
    AGENTS,
    HOOKS,
    RULES,
    agent_folders,
    contents,
    handlers,
    own_settings,
)

if TYPE_CHECKING:
    from oceancode import Project

OCEANCODE_API = 2


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("hooks", f"{__name__}.hooks.settings:HookSettings", adds_up=True)]


@hookimpl
def oceancode_setup_readers(project: Project) -> list[SetupReaderSpec]:
    files = project.claude_settings_files
    own = [each.path for each in own_settings(project) if "hooks" in project.sections]
    folders = [each.path for each in agent_folders(project)]
    return [
        SetupReaderSpec(RULES, f"{__name__}.rules.reading:read", files),
        SetupReaderSpec(HOOKS, f"{__name__}.hooks.reading:read", [*files, *own]),
        SetupReaderSpec(AGENTS, f"{__name__}.agents.reading:read", folders),
    ]


@hookimpl
def oceancode_agent_types(project: Project) -> list[AgentTypeSpec]:
    return [agent.spec for agent in contents(project, AGENTS)]


@hookimpl
def oceancode_tool_hooks(project: Project) -> list[ToolHookSpec]:
    has_limits = any(agent.limits for agent in contents(project, AGENTS))
    wanted = (
        (RULES, "rules.enforcing:CallRules", any(contents(project, RULES))),
        (AGENTS, "agents.enforcing:AgentLimits", has_limits),
        (HOOKS, "hooks.of_tools:ToolEvents", any(h.event.of_tools for h in handlers(project))),
    )
    return [ToolHookSpec(id, f"{__name__}.{target}") for id, target, is_used in wanted if is_used]


@hookimpl
def oceancode_run_hooks(project: Project) -> list[RunHookSpec]:
    spec = RunHookSpec(HOOKS, f"{__name__}.hooks.of_runs:RunEvents")
    return [spec] if handlers(project) else []


@hookimpl
def oceancode_watchers(project: Project) -> list[WatcherSpec]:
    is_used = any(each.event.name == "Notification" for each in handlers(project))
    target = f"{__name__}.hooks.notifications:Notifications"
    return [WatcherSpec(HOOKS, target, ["ask", "run_started", "result"])] if is_used else []
