"""`oceancode batch`."""

import asyncio
from pathlib import Path

import click

from oceancode import Launch, parse_duration, run_options


def _seconds(text: str) -> float:
    return parse_duration(text)


@click.command()
@click.argument("tasks", metavar="TASKS.jsonl", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, metavar="DIR", type=click.Path(), help="The folder for the results."
)
@click.option(
    "--attempts",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Try each task N times, and keep the best.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Attempts at once. By default 4, or on Ray the cluster's CPUs.",
)
@click.option("--ray", metavar="ADDRESS", help="Use this Ray cluster. Its workers need the keys.")
@click.option(
    "--verify-time",
    type=_seconds,
    default="10m",
    metavar="TIME",
    help="The longest that `verify` or the tests may take; by default 10m.",
)
@run_options
def batch(
    tasks: Path,
    out: str,
    attempts: int,
    jobs: int | None,
    ray: str | None,
    verify_time: float,
    launch: Launch,
) -> int:
    """Run each line of TASKS.jsonl in a clone of its own. Run again, it does only what is left.

    A line is {"id", "prompt"}, and perhaps "repo", "ref", "test_command", "verify", "mode" and
    "model". DIR gets results.jsonl, ID.patch and report.md. --max-cost and --max-time are for the
    whole batch, and --max-steps is for each attempt.
    """
    from oceancode_batch.starting import run_batch
    from oceancode_batch.terms import Options

    if not out.strip():
        raise click.BadParameter("it is blank; name a folder", param_hint="--out")
    options = Options(tasks, Path(out), attempts, jobs, ray, verify_time, launch)
    return asyncio.run(run_batch(options))
