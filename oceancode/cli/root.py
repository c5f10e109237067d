"""Reads the command line, and turns every failure into a message and an exit code."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, TypeVar

import click

from oceancode import __version__
from oceancode.cli import signals
from oceancode.cli.shared import completer
from oceancode.errors import CannotRun, Stop, describe
from oceancode.host.launch import Launch
from oceancode.text import parse_duration, printable

Function = TypeVar("Function", bound=Callable[..., Any])
_DASHED_PROSE = re.compile(r"-[^=\s]*\s")
"""A prompt that begins as a list or with front matter. No flag has a space in its name."""
_LIFTED = "none"
SUBCOMMANDS = {
    "modes": ("oceancode.cli.modes:modes", "List, draw and check work modes."),
    "sessions": (
        "oceancode.cli.sessions:sessions",
        "List, read and delete this project's sessions.",
    ),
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
    """The run command. A first word that names a subcommand goes to that instead."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args and args[0] in SUBCOMMANDS:
            command: click.Command = resolve_name(SUBCOMMANDS[args[0]][0])
            name = f"{info_name} {args[0]}"
            return command.make_context(name, args[1:], parent, **self.context_settings, **extra)
        typed = list(args)  # parsing uses the list up
        if "--" not in args and (prose := [word for word in args if _DASHED_PROSE.match(word)]):
            args = [*(word for word in args if word not in prose), "--", *prose]
        context = super().make_context(info_name, args, parent, **extra)
        context.meta["oceancode.arguments"] = typed
        return context

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.command is self:
            return super().invoke(ctx)
        with signals.let_in():
            return ctx.command.invoke(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in SUBCOMMANDS.items()])
        formatter.write_paragraph()
        formatter.write_text(
            "Each flag has a variable: OCEANCODE_MODEL, OCEANCODE_MAX_COST and so on."
        )


def _bound(parse: Callable[[str], object]) -> Callable[[str], object]:
    """`none` stays a word, so that it differs from no flag."""
    return lambda text: _LIFTED if text.strip().lower() == _LIFTED else parse(text)


def _duration(text: str) -> str:
    parse_duration(text)
    return text


def _dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (amount := float(text.removeprefix("$"))) < float("inf"):
            return amount
    raise ValueError(f'"{text}" is not an amount of dollars; write it like 5 or 0.50')


def _steps(text: str) -> int:
    with suppress(ValueError):
        if (number := int(text)) >= 1:
            return number
    raise ValueError(f'"{text}" is not a number of steps; write it like 200')


def _flag(*names: str, **details: Any) -> Callable[[Function], Function]:
    variable = "OCEANCODE_" + names[0].removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, **details)


def _one_of(words: str) -> click.Choice[str]:
    return click.Choice(words.split(), case_sensitive=False)


@click.command("oceancode", cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("words", metavar="[PROMPT]", nargs=-1, shell_complete=completer("subcommands"))
@click.option("-p", "--print", "headless", is_flag=True, help="Run PROMPT headless; - reads stdin.")
@_flag("--model", metavar="PROVIDER/ID", shell_complete=completer("model_names"), help="The model.")
@_flag(
    "--effort",
    type=_one_of("none minimal low medium high xhigh max"),
    metavar="LEVEL",
    help="How hard it thinks: none, minimal, low, medium, high, xhigh, max.",
)
@_flag("--mode", metavar="ID", shell_complete=completer("mode_ids"), help="The work mode.")
@_flag("--agent", type=_one_of("build ask plan"), help="The main agent; only build may write.")
@_flag(
    "--image", "images", type=click.Path(), multiple=True, metavar="FILE", help="Attach an image."
)
@_flag("--yes", is_flag=True, help="Allow whatever would be asked. Denials still hold.")
@_flag(
    "--max-cost",
    metavar="USD",
    type=_bound(_dollars),
    help="Stop before spending more. A session keeps its bounds; none lifts one.",
)
@_flag("--max-time", metavar="TIME", type=_bound(_duration), help="Stop after 90s, 45m, 8h, 1h30m.")
@_flag("--max-steps", type=_bound(_steps), metavar="N", help="Stop after this many steps.")
@_flag("--continue", "latest", is_flag=True, help="Go on with this project's last session.")
@_flag(
    "--resume",
    metavar="ID",
    shell_complete=completer("session_ids"),
    help="Go on with that session.",
)
@_flag("--output", type=_one_of("text json jsonl"), default="text", help="What -p prints.")
@click.version_option(__version__, message="oceancode %(version)s")
def oceancode(words: Sequence[str], headless: bool, output: str, **flags: Any) -> int:
    """A coding agent that can be left alone with an afternoon's work.

    Opens the full-screen interface or, with -p, does one run and prints the answer.
    """
    if flags["latest"] and flags["resume"]:
        source = click.get_current_context().get_parameter_source
        if source("latest") == source("resume"):
            raise click.UsageError("--continue and --resume each name a session; give only one")
        flags["latest"] = source("latest") == click.core.ParameterSource.COMMANDLINE
    launch = Launch(
        " ".join(words),
        flags["images"],
        {key: flags[key] for key in ("model", "effort", "mode", "agent") if flags[key]},
        {
            key: None if flags[key] == _LIFTED else flags[key]
            for key in ("max_cost", "max_time", "max_steps")
            if flags[key] is not None
        },
        "last" if flags["latest"] else flags["resume"],
        interactive=not headless,
        assume_yes=flags["yes"],
    )
    if headless:
        from oceancode.cli.headless import run_headless

        return run_headless(launch, output)
    with signals.let_in():
        return _open_front_end(launch)


def run(arguments: list[str]) -> int:
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115, PTH123 (closed by `2>&-`)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        return int(oceancode.main(arguments, "oceancode", standalone_mode=False) or 0)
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
        return _fail(CannotRun(f"{message} See `{command} --help`."), arguments)
    except (click.Abort, KeyboardInterrupt):
        return _fail(Stop("interrupted", "stopped by the user"), arguments)
    except Stop as stop:
        return _fail(stop, arguments)
    except Exception as error:
        if os.environ.get("OCEANCODE_DEBUG"):
            raise
        hint = "" if isinstance(error, OSError) else "; OCEANCODE_DEBUG=1 shows where"
        return _fail(Stop("failed", describe(error) + hint), arguments)


def _fail(stop: Stop, arguments: list[str]) -> int:
    """A script that asked for JSON gets its one object, even if the flags could not be read."""
    import json

    from oceancode.cli.exit_codes import exit_code
    from oceancode.engine.run.results import result

    words = [part for argument in arguments for part in argument.split("=", 1)]
    after_flag = [words[index + 1] for index, word in enumerate(words[:-1]) if word == "--output"]
    output = after_flag[-1] if after_flag else os.environ.get("OCEANCODE_OUTPUT", "")
    if output.lower() in ("json", "jsonl") and not (arguments and arguments[0] in SUBCOMMANDS):
        print(json.dumps(result(None, stop)))
    print(f"oceancode: {printable(str(stop))}", file=sys.stderr)
    return exit_code(stop.reason)


def _open_front_end(launch: Launch) -> int:
    from oceancode.host.setup import load_setup
    from oceancode.plugin.specs import load

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CannotRun('this is not a terminal; for a headless run, use `oceancode -p "PROMPT"`')
    setup = load_setup()
    name = setup.project.settings.front_end
    if name not in setup.registry.front_ends:
        raise CannotRun(
            f'no enabled plugin has the front end "{name}"; see `oceancode doctor`, or use -p'
        )
    return int(load(setup.registry.front_ends[name].target)().run(launch))
