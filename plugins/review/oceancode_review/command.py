"""`oceancode review`."""

import shlex
from dataclasses import replace

import click

from oceancode import CannotRun, CommandSpec, Launch, clip, hookimpl, run_headless, run_options
from oceancode_review import slash_command
from oceancode_review.task import task_for


class _OurSlashCommand:
    """Within this one call, `/review` is ours even if the user has a command of that name."""

    @hookimpl(tryfirst=True)
    def oceancode_commands(self) -> list[CommandSpec]:
        return [slash_command("review")]


@click.command(context_settings={"allow_extra_args": True})
@click.option("--base", metavar="REF", help="Review all since the merge base with REF.")
@click.option(
    "--output",
    type=click.Choice(["text", "json", "jsonl"], case_sensitive=False),
    default="text",
    envvar="OCEANCODE_OUTPUT",
    help="What is printed.",
)
@run_options
def review(base: str | None, output: str, launch: Launch) -> int:
    """Have sceptics look for faults in your uncommitted change. Exits with 3 if they find any.

    Nothing is changed. To have the findings fixed: oceancode -p "fix those" --continue
    """
    if words := click.get_current_context().args:
        prompt = shlex.quote(clip(" ".join(["review", *words]), 200))
        ref = shlex.quote(words[0]) if len(words) == 1 else "REF"
        raise CannotRun(
            "`oceancode review` reviews your uncommitted change, and takes no words. To compare"
            f" with a branch, write `--base {ref}`. For a prompt, write `oceancode {prompt}`"
        )
    task_for(base)  # An empty base, as from an unset variable, must not pass for none.
    plugins = {**launch.plugins, "review-command": _OurSlashCommand()}
    return run_headless(replace(launch, prompt=f"/review {base or ''}", plugins=plugins), output)
