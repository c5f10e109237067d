"""The flags and arguments that the core's commands share with those of plugins."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from oceancode.cli import completers
from oceancode.cli.allow import AllowRule
from oceancode.host.launch import Launch
from oceancode.text import parse_duration

Function = TypeVar("Function", bound=Callable[..., Any])
_LIFTED = "none"


def _bound(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Keeps `none` as a word, so that lifting a bound differs from giving no flag."""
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


def _command_line(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank; write it like 'pytest -q'")
    return text.strip()


def flag(*names: str, **details: Any) -> Callable[[Function], Function]:
    """Makes an option that can also be set by an `OCEANCODE_` variable of the same name."""
    variable = "OCEANCODE_" + names[0].removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, **details)


def one_of(words: str) -> click.Choice[str]:
    return click.Choice(words.split(), case_sensitive=False)


_RUN_FLAGS = (
    flag(
        "--model", metavar="PROVIDER/ID", shell_complete=completers.model_names, help="The model."
    ),
    flag(
        "--effort",
        type=one_of("none minimal low medium high xhigh max"),
        metavar="LEVEL",
        help="How hard it thinks: none, minimal, low, medium, high, xhigh, max.",
    ),
    flag("--mode", metavar="ID", shell_complete=completers.mode_ids, help="The work mode."),
    flag("--agent", type=one_of("build ask plan"), help="The main agent; only build may write."),
    flag(
        "--access",
        type=one_of("sandbox ask"),
        help="Run commands unasked in the sandbox, or ask about each that may write.",
    ),
    flag(
        "--allow",
        type=AllowRule(),
        multiple=True,
        metavar="ACTION:PATTERN",
        help="Allow this for this call, like 'bash:pytest*'. May be repeated.",
    ),
    flag("--yes", is_flag=True, help="Allow whatever would be asked. Denials still hold."),
    flag(
        "--test-command",
        type=_command_line,
        metavar="COMMAND",
        help="The command that runs the tests. It wins over every settings file.",
    ),
    flag(
        "--max-cost",
        metavar="USD",
        type=_bound(_dollars),
        help="Stop before spending more. A session keeps its bounds; none lifts one.",
    ),
    flag(
        "--max-time", metavar="TIME", type=_bound(_duration), help="Stop after 90s, 45m, 8h, 1h30m."
    ),
    flag("--max-steps", type=_bound(_steps), metavar="N", help="Stop after this many steps."),
)


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a click command the run flags, such as `--model`, `--yes` and `--max-cost`.

    The command receives them as one argument, `launch`, which is not interactive.
    """

    @functools.wraps(function)
    def with_launch(*arguments: Any, **flags: Any) -> Any:
        choices = {key: flags.pop(key) for key in ("model", "effort", "mode", "agent", "access")}
        bounds = {key: flags.pop(key) for key in ("max_cost", "max_time", "max_steps")}
        launch = Launch(
            choices={key: value for key, value in choices.items() if value},
            bounds={
                key: None if value == _LIFTED else value
                for key, value in bounds.items()
                if value is not None
            },
            interactive=False,
            assume_yes=flags.pop("yes"),
            test_command=flags.pop("test_command"),
            allow=list(dict.fromkeys(pair for pairs in flags.pop("allow") for pair in pairs)),
        )
        return function(*arguments, launch=launch, **flags)

    for add_flag in reversed(_RUN_FLAGS):
        add_flag(with_launch)
    return with_launch


def session_argument(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a click command the argument `ID`, for which Tab offers the project's sessions.

    The command receives that session as `session`, a `StoredSession`.
    """

    @functools.wraps(function)
    def with_session(*arguments: Any, session: str, **flags: Any) -> Any:
        from oceancode.host.stored_session import StoredSession

        return function(*arguments, session=StoredSession(session), **flags)

    add = click.argument("session", metavar="ID", shell_complete=completers.session_ids)
    return add(with_session)
