"""The command `oceancode sessions report`. It reads no settings, so broken ones do not stop it."""

import asyncio

import click

from oceancode import StoredSession, printable, session_argument
from oceancode_report.facts import read_facts
from oceancode_report.markdown import markdown


@click.command()
@session_argument
def report(session: StoredSession) -> None:
    """Print a session's outcome and evidence, as Markdown.

    It has the final answer, the plan, the files changed, the checks, the warnings and the spend by
    agent.
    """
    click.echo(printable(markdown(asyncio.run(read_facts(session)))))
