"""The hooks, which describe things and do no work.

A hook is a plain function marked `@hookimpl` that returns a list. It is called when its kind of
thing is first needed, perhaps more than once, and may leave out `project`. A hook that raises, or
returns something other than a list of its specs, is reported in a warning, and the other plugins go
on. When two things have the same id, the first is kept. Hooks marked `tryfirst` come first, then
the bundled plugins, then the others by name, and last the hooks marked `trylast`.

Give a spec's optional fields by keyword. The async methods of its class run on the engine's event
loop, so give slow or blocking work to `asyncio.to_thread`.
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
"""The version of the plugin API, which rises when the API gains something. A plugin states the
lowest that it needs as `OCEANCODE_API` in its module; the default is 1. An older Ocean Code leaves
the plugin out, with a warning."""

hookspec = pluggy.HookspecMarker("oceancode")
hookimpl = pluggy.HookimplMarker("oceancode")
"""Marks a hook, as in pluggy. With `tryfirst=True`, its specs replace others of the same id with no
warning. With `wrapper=True` it is a generator: `yield` gives a list with each plugin's list, and it
returns a list of lists. If a wrapper fails, the lists are used as they were. `trylast` and
`hookwrapper` work too."""


class Hooks(Protocol):
    @hookspec
    def oceancode_settings(self) -> list[specs.SettingsSpec]:
        """Returns sections of `oceancode.json`. It is called before the settings are read.

        A bad value stops the start, naming file and key. A type that fails to import is a warning.
        """

    @hookspec
    def oceancode_setup_readers(self, project: Project) -> list[specs.SetupReaderSpec]:
        """Returns readers of other files. It is called each time the settings have been read.

        If a reader raises, that is a warning, and what it had read counts.
        """

    @hookspec
    def oceancode_providers(self) -> list[ProviderSpec]:
        """Returns sources of models. It is called at start.

        If a provider raises anything but `ProviderError`, the request fails, after a few tries if
        the error looks like a malformed answer.
        """

    @hookspec
    def oceancode_pickers(self) -> list[specs.PickerSpec]:
        """Returns pickers for Auto, which asks those in `auto.pickers`. It is called at start.

        If a picker raises, that is a warning, and the next one is asked.
        """

    @hookspec
    def oceancode_modes(self) -> list[Path]:
        """Returns diagram files. It is called when a mode is first looked up.

        A broken file is listed with its cause, and cannot be run.
        """

    @hookspec
    def oceancode_checks(self) -> list[specs.CheckSpec]:
        """Returns checks for diagrams. It is called when a diagram is first loaded.

        If a check raises, its workflow or branch stops as `check-failed`, even in a loop, and a
        resume runs the check again. `CannotRun` ends the run as `cannot-run`.
        """

    @hookspec
    def oceancode_tools(self, project: Project) -> list[specs.ToolSpec]:
        """Returns tools for models. It is called before the first request.

        If a tool raises, it is that call's error, and the turn goes on.
        """

    @hookspec
    def oceancode_tool_sources(self, project: Project) -> list[specs.ToolSourceSpec]:
        """Returns sources of tools that are looked up. It is called before the first request.

        If a source raises, that is a warning, and its tools are left out.
        """

    @hookspec
    def oceancode_instructions(self, project: Project) -> list[specs.InstructionsSpec]:
        """Returns sources of instructions. It is called before the first request.

        If a source raises, that is a warning, and its instructions are left out.
        """

    @hookspec
    def oceancode_agent_types(self, project: Project) -> list[specs.AgentTypeSpec]:
        """Returns types of sub-agent. It is called when a run is routed."""

    @hookspec
    def oceancode_tool_hooks(self, project: Project) -> list[specs.ToolHookSpec]:
        """Returns hooks around tool calls. It is called before the first request.

        If one raises, that is a warning. If `before_call` does, the call is refused.
        """

    @hookspec
    def oceancode_run_hooks(self, project: Project) -> list[specs.RunHookSpec]:
        """Returns hooks around prompts, agents and cuts. It is called before the first run.

        If one raises, that is a warning. If `before_prompt` does, the prompt is dropped.
        """

    @hookspec
    def oceancode_workspaces(self, project: Project) -> list[specs.WorkspaceSpec]:
        """Returns the places that `copies.on` can name. It is called before a copy is made.

        If one raises, that attempt fails, with the cause.
        """

    @hookspec
    def oceancode_commands(self, project: Project) -> list[specs.CommandSpec]:
        """Returns slash commands. It is called when they are first needed.

        If a command raises, the user is shown the error.
        """

    @hookspec
    def oceancode_subcommands(self) -> list[specs.SubcommandSpec]:
        """Returns commands for the command line.

        It is called for help, for completion, and for a word that names no core command. The exit
        code is 2 if a command cannot be loaded, and 1 if it raises.
        """

    @hookspec
    def oceancode_watchers(self, project: Project) -> list[specs.WatcherSpec]:
        """Returns listeners for events. It is called when a session opens.

        If a watcher raises, that is a warning, and the run is not affected.
        """

    @hookspec
    def oceancode_dock_renderers(self) -> list[specs.DockRendererSpec]:
        """Returns renderers of dock rows. It is called when a front end first draws its dock.

        If one raises, that is a warning, and the built-in renderer takes over.
        """

    @hookspec
    def oceancode_front_ends(self) -> list[specs.FrontEndSpec]:
        """Returns interactive interfaces. It is called for plain `oceancode`.

        The setting `front_end` chooses one. If that raises, the error is printed, with exit code 1.
        """


HOOK_NAMES = [name for name in vars(Hooks) if name.startswith("oceancode_")]
