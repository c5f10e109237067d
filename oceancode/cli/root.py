"""Reads the command line, and turns every failure into a message and an exit code."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click
from click.core import ParameterSource

from oceancode.cli import completers, signals
from oceancode.cli.options import flag, one_of, run_options
from oceancode.errors import CannotRun, Stop, describe, describe_fault
from oceancode.host.launch import Launch
from oceancode.text import printable
from oceancode.version import __version__

_DASHED_PROSE = re.compile(r"-[^=\s]*\s")
"""This matches a prompt that begins as a list or with front matter. No flag has a space in it."""
_COMMAND_WORD = re.compile(r"[a-z][a-z0-9-]*")
SUBCOMMANDS = {
    "modes": ("oceancode.cli.modes:modes", "List, draw and check work modes."),
    "sessions": (
        "oceancode.cli.sessions:sessions",
        "List, read, steer and delete sessions.",
    ),
    "worktrees": (
        "oceancode.cli.worktrees.commands:worktrees",
        "List, bring back and drop worktrees.",
    ),
    "ps": ("oceancode.cli.ps:ps", "List the live sessions of every project."),
    "attach": ("oceancode.cli.front_end:attach", "Open a live session in this terminal too."),
    "plugins": ("oceancode.cli.plugins:plugins", "List plugins, or start a new one."),
    "models": ("oceancode.cli.models:models", "List the known models and their prices."),
    "doctor": ("oceancode.cli.doctor:doctor", "Check keys, sandbox, tools and plugins."),
    "trust": ("oceancode.cli.trust:trust", "Trust this project's settings and modes."),
    "undo": ("oceancode.cli.undo:undo", "Take back the last run's changes."),
    "redo": ("oceancode.cli.undo:redo", "Bring back what the last undo took back."),
    "diff": ("oceancode.cli.undo:diff", "Show the last run's changes."),
    "config": ("oceancode.cli.config:config", "Print the JSON Schema of oceancode.json."),
    "completion": (
        "oceancode.cli.completion:completion",
        "Print the completion script for a shell.",
    ),
}


class Root(click.Command):
    """The command that starts a run. If the first word names a subcommand, that runs instead."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        on_subcommand: Callable[[click.Command], object] | None = None,
        **extra: Any,
    ) -> click.Context:
        completing = bool(extra.get("resilient_parsing"))
        if args and (command := _find_subcommand(args[0], completing=completing)):
            if on_subcommand:
                on_subcommand(command)
            name = f"{info_name} {args[0]}"
            return command.make_context(name, args[1:], parent, **self.context_settings, **extra)
        typed = list(args)  # Parsing empties the list.
        if "--" not in args and (prose := [word for word in args if _DASHED_PROSE.match(word)]):
            args = [*(word for word in args if word not in prose), "--", *prose]
        context = super().make_context(info_name, args, parent, **extra)
        context.meta["oceancode.arguments"] = typed
        return context

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.command is self:
            return super().invoke(ctx)
        try:
            with signals.let_in():
                return ctx.command.invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, Stop, BrokenPipeError):
            raise
        except Exception as error:
            from oceancode.cli.plugin_commands import RUNNING_COMMAND

            if command := ctx.meta.get(RUNNING_COMMAND):
                raise _unexpected(error, f"{command.description} failed: ") from None
            raise

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(_summaries(completing=False))
        formatter.write_paragraph()
        formatter.write_text(
            "Each flag has a variable: OCEANCODE_MODEL, OCEANCODE_MAX_COST and so on."
        )


def _find_subcommand(word: str, *, completing: bool) -> click.Command | None:
    if word in SUBCOMMANDS:
        command: click.Command = resolve_name(SUBCOMMANDS[word][0])
        return command
    if not _COMMAND_WORD.fullmatch(word):  # A flag or a quoted prompt loads no plugin here.
        return None
    from oceancode.cli.plugin_commands import PluginCommands

    added = PluginCommands()
    if word not in added.by_word and not completing:
        added.explain_missing(word)
    return added.by_word.get(word)


def _summaries(*, completing: bool) -> list[tuple[str, str]]:
    """Returns each top-level command with its summary: the core's first, then the plugins'."""
    from oceancode.cli.plugin_commands import PluginCommands

    added = PluginCommands()
    if not completing:
        added.show_warnings()
    return [
        *((name, summary) for name, (_, summary) in SUBCOMMANDS.items()),
        *((name, added.by_word[name].short_help or "") for name in sorted(added.by_word)),
    ]


@completers.completer
def _subcommand_names(ctx: click.Context) -> completers.Offers:
    if not ctx.meta["oceancode.arguments"]:  # Only the first word can name a subcommand.
        yield from _summaries(completing=True)


@click.command("oceancode", cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("words", metavar="[PROMPT]", nargs=-1, shell_complete=_subcommand_names)
@click.option("-p", "--print", "headless", is_flag=True, help="Run PROMPT headless; - reads stdin.")
@run_options
@flag(
    "--image", "images", type=click.Path(), multiple=True, metavar="FILE", help="Attach an image."
)
@flag("--continue", "latest", is_flag=True, help="Go on with this project's last session.")
@flag(
    "--resume", metavar="ID", shell_complete=completers.session_ids, help="Go on with that session."
)
@flag(
    "--fork",
    metavar="ID",
    shell_complete=completers.session_ids,
    help="Begin a new session as a copy of that one.",
)
@flag(
    "--worktree",
    metavar="NAME",
    shell_complete=completers.worktree_names,
    help="Work on branch NAME, in a git worktree outside the project.",
)
@flag("--detach", is_flag=True, help="With -p: print the session's id, and leave it at work.")
@flag("--output", type=one_of("text json jsonl"), default="text", help="What -p prints.")
@flag(
    "--output-schema",
    type=click.Path(),
    metavar="FILE",
    help="With -p: the answer is JSON that fits this JSON Schema.",
)
@click.version_option(__version__, message="oceancode %(version)s")
def oceancode(
    words: Sequence[str],
    headless: bool,
    launch: Launch,
    images: Sequence[str],
    latest: bool,
    resume: str | None,
    fork: str | None,
    worktree: str | None,
    detach: bool,
    output: str,
    output_schema: str | None,
) -> int:
    """A coding agent that can be left alone with an afternoon's work.

    Opens the full-screen interface or, with -p, does one run and prints the answer.
    """
    named = _the_one_named({"latest": "last" if latest else None, "resume": resume, "fork": fork})
    launch = replace(
        launch,
        prompt=" ".join(words),
        images=images,
        resume=named.get("latest") or named.get("resume"),
        fork=named.get("fork"),
        output_schema=_output_schema(output_schema, headless or detach),
        interactive=not headless,
        preflight_card=True,
    )
    if headless or detach:
        from oceancode.cli.headless import require_work, with_piped_input

        require_work(launch := with_piped_input(launch))
    else:
        from oceancode.cli.front_end import require_terminal

        require_terminal()
    start = partial(_start, headless=headless, detach=detach, output=output)
    if worktree is None and not (launch.resume or launch.fork):
        return start(launch)
    from oceancode.cli.worktrees.choosing import start_in_its_tree

    return start_in_its_tree(launch, worktree, start, asks=not (headless or detach))


def _start(launch: Launch, *, headless: bool, detach: bool, output: str) -> int:
    if detach:
        from oceancode.cli.detached import run_detached

        with signals.let_in():
            return run_detached(launch, output)
    if headless:
        from oceancode.cli.headless import run_headless

        return run_headless(launch, output)
    from oceancode.cli.front_end import open_front_end

    with signals.let_in():
        return open_front_end(launch)


def _the_one_named(flags: dict[str, str | None]) -> dict[str, str]:
    """Keep the one flag that names a session. One that was typed wins over a variable."""
    source = click.get_current_context().get_parameter_source
    given = {key: value for key, value in flags.items() if value is not None}
    typed = {key: given[key] for key in given if source(key) == ParameterSource.COMMANDLINE}
    if len(named := typed or given) > 1:
        both = " and ".join("--continue" if key == "latest" else f"--{key}" for key in named)
        raise click.UsageError(f"{both} each name a session; give only one")
    return named


def _output_schema(file: str | None, is_headless: bool) -> dict[str, Any] | None:
    if file is None:
        return None
    if not is_headless:
        raise click.UsageError("--output-schema is for programs, so it needs -p")
    from oceancode.output_schema import read_schema

    return read_schema(Path(file))


def run(arguments: list[str]) -> int:
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115, PTH123 (closed by `2>&-`)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    subcommands: list[click.Command] = []
    try:
        code = oceancode.main(
            arguments, "oceancode", standalone_mode=False, on_subcommand=subcommands.append
        )
        return int(code) if isinstance(code, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        command = (
            error.ctx.command_path
            if isinstance(error, click.UsageError) and error.ctx
            else "oceancode"
        )
        message = re.sub(r"(?<![.?)])\Z", ".", error.format_message())
        stop: Stop = CannotRun(f"{message} See `{command} --help`.")
    except (click.Abort, KeyboardInterrupt):
        stop = Stop("interrupted", "stopped by the user")
    except Stop as error:
        stop = error
    except Exception as error:
        stop = _unexpected(error)
    is_run = all(getattr(each, "is_a_run", False) for each in subcommands)
    return _fail(stop, arguments, is_run=is_run)


def _unexpected(error: Exception, preface: str = "") -> Stop:
    """Turns an unexpected error into a message. With `OCEANCODE_DEBUG`, raises it again."""
    if os.environ.get("OCEANCODE_DEBUG"):
        raise error
    hint = "" if isinstance(error, OSError) else "; OCEANCODE_DEBUG=1 shows where"
    return Stop("failed", preface + (describe_fault if preface else describe)(error) + hint)


def _fail(stop: Stop, arguments: list[str], *, is_run: bool) -> int:
    """Reports a failure. A run that asked for JSON gets its result even if its flags were wrong."""
    import json

    from oceancode.cli.exit_codes import exit_code
    from oceancode.engine.run.results import result

    words = [part for argument in arguments for part in argument.split("=", 1)]
    after_flag = [words[index + 1] for index, word in enumerate(words[:-1]) if word == "--output"]
    output = after_flag[-1] if after_flag else os.environ.get("OCEANCODE_OUTPUT", "")
    if output.lower() in ("json", "jsonl") and is_run:
        print(json.dumps(result(None, stop)))
    print(f"oceancode: {printable(str(stop))}", file=sys.stderr)
    return exit_code(stop.reason)
