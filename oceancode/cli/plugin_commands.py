"""Finds the commands that plugins add to the command line.

Finding them loads the settings and the plugins. It is therefore done only for help, for completion,
and for a word that names no core command.
"""

from __future__ import annotations

import os
import sys
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

import click

from oceancode import jsonc
from oceancode.cli.shared import warn
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe
from oceancode.plugin.specs import SubcommandSpec, load_command
from oceancode.text import printable

if TYPE_CHECKING:
    from oceancode.plugin.registry import Plugin, Registry

RUNNING_COMMAND = "oceancode.plugin_command"
"""The key in `Context.meta` that holds the `PluginCommand` that is being run, if there is one."""
_FOUND = "oceancode.plugin_commands"


class PluginCommand(click.Command):
    """Stands for a plugin's command in help and completion, and imports it only when it is used."""

    def __init__(self, spec: SubcommandSpec, plugin: str) -> None:
        super().__init__(spec.name.rpartition(" ")[2], short_help=printable(spec.summary))
        self._target = spec.target
        self.description = f"`oceancode {spec.name}` of the plugin {plugin}"
        self.is_a_run = False
        """It takes the run flags and `--output`, so it owes a result even if it cannot start."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        try:
            with redirect_stdout(sys.stderr):
                command = load_command(self._target)
        except PLUGIN_FAULTS as error:
            if extra.get("resilient_parsing"):  # Completion offers nothing rather than complain.
                return super().make_context(info_name, args, parent, **extra)
            if os.environ.get("OCEANCODE_DEBUG"):
                raise
            raise CannotRun(
                f"{self.description} failed to load ({describe(error)}). Update or uninstall it"
            ) from None
        self.is_a_run = {"max_cost", "output"} <= {each.name for each in command.params}
        context = command.make_context(info_name, args, parent, **extra)
        context.meta[RUNNING_COMMAND] = self
        return context


class PluginCommands:
    """The commands that plugins add to one built-in group or, with no group, to the top level."""

    def __init__(self, group: str = "") -> None:
        self._group = group
        self._registry = _load_registry()
        loading_warnings = len(self._registry.warnings)
        specs = self._registry.subcommands
        self._hook_warnings = self._registry.warnings[loading_warnings:]
        self.by_word: dict[str, click.Command] = {
            name.rpartition(" ")[2]: PluginCommand(specs[name], plugin.id)
            for plugin in self._registry.plugins.values()
            for kind, name in plugin.provides
            if kind == "subcommands" and name.rpartition(" ")[0] == group
        }

    def show_warnings(self) -> None:
        """Prints the faults of the plugins' hooks, which may explain why a command is missing."""
        for warning in self._hook_warnings:
            warn(warning)

    def explain_missing(self, word: str) -> None:
        """Raises `CannotRun` if `word` seems to be a command of a disabled or broken plugin."""
        name = f"{self._group} {word}".strip()
        for plugin in self._registry.plugins.values():
            if plugin.disabled:
                problem = "is disabled; take it out of plugins.disabled in the settings"
            elif plugin.error and (not plugin.hooks or "oceancode_subcommands" in plugin.error):
                problem = f"is broken: {plugin.error}"
            else:
                continue
            known = _known_commands(plugin)
            if (word == plugin.id) if known is None else (name in known):
                verb = "may belong" if known is None else "belongs"
                as_prompt = "" if self._group else f". For a prompt, write `oceancode -- {word} …`"
                raise CannotRun(
                    f"`oceancode {name}` {verb} to the plugin {plugin.id}, which {problem}"
                    + as_prompt
                )
        self.show_warnings()


class ExtensibleGroup(click.Group):
    """A built-in group to which plugins can add commands. Its own commands load no plugin."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        added = self._added(ctx)
        if not ctx.resilient_parsing:
            added.show_warnings()
        return sorted([*self.commands, *added.by_word])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or self._added(ctx).by_word.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if self.get_command(ctx, args[0]) or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        added = self._added(ctx)
        added.explain_missing(args[0])
        # click suggests only the commands that a group holds, so a full group raises the error.
        return click.Group(self.name, {**self.commands, **added.by_word}).resolve_command(ctx, args)

    def _added(self, ctx: click.Context) -> PluginCommands:
        if _FOUND not in ctx.meta:
            ctx.meta[_FOUND] = PluginCommands(self.name or "")
        found: PluginCommands = ctx.meta[_FOUND]
        return found


def _load_registry() -> Registry:
    """Loads the plugins even if the settings are broken, since a command may need none."""
    from oceancode.host.setup import load_setup
    from oceancode.plugin.registry import Registry

    with suppress(*PLUGIN_FAULTS):
        return load_setup().registry
    registry = Registry()
    registry.load_installed(_disabled_by_user())
    return registry


def _disabled_by_user() -> list[str]:
    """Reads `plugins.disabled` from the user's file, whatever else is wrong in that file."""
    from oceancode.settings.load import user_settings_path

    path = user_settings_path()
    with suppress(CannotRun, LookupError, TypeError):
        return list(jsonc.parse(jsonc.read_text(path), path)["plugins"]["disabled"])
    return []


def _known_commands(plugin: Plugin) -> list[str] | None:
    """Returns the names of a disabled plugin's commands, or None if they cannot be known.

    A plugin that the user disabled is not imported for this, unless it is one of the bundled ones.
    """
    from oceancode.plugin.registry import Registry

    found = plugin.installed
    if plugin.disabled and found and (found.bundled or plugin.hooks):
        with suppress(*PLUGIN_FAULTS):
            alone = Registry()
            alone.add(plugin.id, found.load())
            return list(alone.subcommands)
    return None
