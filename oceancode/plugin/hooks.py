"""The hooks. Each is a plain function that describes things and does no work.

A hook is called when its kind of thing is first needed, and may leave out `project`. A hook that
raises, or returns something other than a list of its specs, is reported in a warning, and the other
plugins go on. When two things have the same id, the first is kept. Hooks marked `tryfirst` come
first, then the bundled plugins, then the others by name, and last the hooks marked `trylast`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    from oceancode.model.spec import ProviderSpec
    from oceancode.plugin import specs
    from oceancode.settings.project import Project

API_VERSION = 2
"""The version of the plugin API. A plugin states the lowest that it needs as `OCEANCODE_API`."""

hookspec = pluggy.HookspecMarker("oceancode")
hookimpl = pluggy.HookimplMarker("oceancode")


class Hooks(Protocol):
    @hookspec
    def oceancode_settings(self) -> list[specs.SettingsSpec]:
        """Returns sections of `oceancode.json`. It is called before the settings are read."""

    @hookspec
    def oceancode_setup_readers(self, project: Project) -> list[specs.SetupReaderSpec]:
        """Returns readers of other files. It is called each time the settings have been read."""

    @hookspec
    def oceancode_providers(self) -> list[ProviderSpec]:
        """Returns sources of models. It is called at start."""

    @hookspec
    def oceancode_pickers(self) -> list[specs.PickerSpec]:
        """Returns pickers for Auto, which asks those in `auto.pickers`. It is called at start."""

    @hookspec
    def oceancode_modes(self) -> list[Path]:
        """Returns diagram files. It is called when a mode is first looked up."""

    @hookspec
    def oceancode_checks(self) -> list[specs.CheckSpec]:
        """Returns checks for diagrams. It is called when a diagram is first loaded."""

    @hookspec
    def oceancode_tools(self, project: Project) -> list[specs.ToolSpec]:
        """Returns tools for models. It is called before the first request."""

    @hookspec
    def oceancode_tool_sources(self, project: Project) -> list[specs.ToolSourceSpec]:
        """Returns sources of tools that are looked up. It is called before the first request."""

    @hookspec
    def oceancode_instructions(self, project: Project) -> list[specs.InstructionsSpec]:
        """Returns sources of instructions. It is called before the first request."""

    @hookspec
    def oceancode_agent_types(self, project: Project) -> list[specs.AgentTypeSpec]:
        """Returns types of sub-agent. It is called when a run is routed."""

    @hookspec
    def oceancode_tool_hooks(self, project: Project) -> list[specs.ToolHookSpec]:
        """Returns hooks around tool calls. It is called before the first request."""

    @hookspec
    def oceancode_run_hooks(self, project: Project) -> list[specs.RunHookSpec]:
        """Returns hooks around prompts, agents and cuts. It is called before the first run."""

    @hookspec
    def oceancode_workspaces(self, project: Project) -> list[specs.WorkspaceSpec]:
        """Returns the places that `copies.on` can name. It is called before a copy is made."""

    @hookspec
    def oceancode_commands(self, project: Project) -> list[specs.CommandSpec]:
        """Returns slash commands. It is called when the user first types one."""

    @hookspec
    def oceancode_subcommands(self) -> list[specs.SubcommandSpec]:
        """Returns commands for the command line.

        It is called for help, for completion, and for a word that names no core command.
        """

    @hookspec
    def oceancode_watchers(self, project: Project) -> list[specs.WatcherSpec]:
        """Returns listeners for events. It is called when a session opens."""

    @hookspec
    def oceancode_dock_renderers(self) -> list[specs.DockRendererSpec]:
        """Returns renderers of dock rows. It is called when a front end first draws its dock."""

    @hookspec
    def oceancode_front_ends(self) -> list[specs.FrontEndSpec]:
        """Returns interactive interfaces. Plain `oceancode` opens the one named by `front_end`."""


HOOK_NAMES = [name for name in vars(Hooks) if name.startswith("oceancode_")]
