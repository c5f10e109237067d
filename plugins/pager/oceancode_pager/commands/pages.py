"""These commands show a page to read: help, the diff, the cost, the plan or a job's output."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from textual.app import App
from textual.strip import Strip

from oceancode import CannotRun, Client, DockRow, PlanRow, Spending
from oceancode_pager.commands import Context
from oceancode_pager.drawing import lines
from oceancode_pager.tasks import attempt
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Block, Document
from oceancode_pager.widgets.plan import plan_row

KEYS = [
    ("Enter", "Send; during a run, queue it for the next step"),
    ("Ctrl+J", "New line (also Shift+Enter, or \\ then Enter)"),
    ("Esc", "Interrupt the run, or go back"),
    ("Esc Esc", "Rewind the conversation or the files to an earlier prompt"),
    ("Shift+Tab", "Build, Plan or Ask"),
    ("/", "Complete a command"),
    ("@", 'Attach a file or an image: @path, or @"path with spaces"'),
    ("!", "Run a shell command; the model sees it with your next prompt"),
    ("↑", "Take back a queued prompt, or recall an earlier one"),
    ("↓", "Go into the dock: Enter opens a row, x stops it"),
    ("Tab", "Go to a card that waits, or that you put aside"),
    ("PgUp PgDn", "Scroll; Ctrl+Home and Ctrl+End go to either end"),
    ("Mouse", "A click folds a call open; a drag selects and copies"),
    ("Ctrl+C", "Clear the draft, interrupt, or twice to quit (also Ctrl+D)"),
]


async def help(
    app: App[None], commands: Mapping[str, tuple[str, str]], keys: Mapping[str, str]
) -> None:
    rows = [
        (f"/{name} {usage}", summary + (f" ({keys[name].title()})" if keys.get(name) else ""))
        for name, (usage, summary) in commands.items()
    ]
    await view(app, "Help", [table("Keys", KEYS), table("Commands", rows)])


async def diff(ctx: Context) -> None:
    from oceancode_pager.screens.changes import SCOPES, ChangesViewer

    scope = next((each for each in SCOPES if each == (ctx.arguments.lower() or "run")), None)
    if scope is None:
        raise CannotRun("/diff takes only run, session or tree")
    await ctx.app.push_screen_wait(ChangesViewer(ctx.session.client, scope))


async def cost(ctx: Context) -> None:
    spend, status = await ctx.session.client.query("spend"), ctx.session.activity.status
    context = f"{status['context']:,} of {status['window']:,} tokens"
    run = "This run" if status["running"] else "The last run"
    tables = [
        table(run, _spending(spend["run"])),
        table("The session", [*_spending(spend["session"]), ("Context", context)]),
    ]
    await view(ctx.app, "Cost", tables)


async def todos(ctx: Context) -> None:
    def block(row: PlanRow) -> Block:
        mark, space, text = plan_row(row)
        head = lines.line(mark, space)
        return Block(
            lambda w, _: lines.hanging(head, lines.wrapped(lines.styled(text), w - 2)), True
        )

    if not (groups := ctx.session.activity.plan_groups()):
        raise CannotRun("This session has no plan rows")
    content: list[Block] = []
    for name, rows in groups:
        content += [blocks.plain(name, "bold")] if len(groups) > 1 else []
        content += map(block, rows)
    await view(ctx.app, "Plan", content)


def offer(ctx: Context, title: str, content: list[Block]) -> None:
    """Open a page that the session has sent, unless the keys are needed for something else."""
    main = ctx.main
    main.last_page = title, content
    if ctx.app.screen is main and not (main.prompt.text or main.cards.waiting):
        attempt(ctx.app, last_page(ctx))
    else:
        ctx.app.notify(f"{title}: F7 or /page shows it", timeout=20)


async def last_page(ctx: Context) -> None:
    if not ctx.main.last_page:
        raise CannotRun("No command has shown a page yet")
    await view(ctx.app, *ctx.main.last_page)


async def job(app: App[None], client: Client, row: DockRow) -> None:
    from oceancode_pager.screens.dialog import Viewer

    viewer, shown = Viewer(f"{row['kind']} · {row['title']}", [], follows=True), None

    async def update() -> None:
        nonlocal shown
        output = await client.query("job_output", id=row["id"])
        if output != shown and viewer.reader.document.following:
            shown = output
            text = lines.as_on_a_terminal(output) or "No output yet."
            viewer.reader.load(Document([blocks.plain(text)]))

    await update()
    await app.push_screen(viewer)
    viewer.set_interval(1, lambda: attempt(app, update()))


async def view(app: App[None], heading: str, content: Iterable[Block]) -> None:
    from oceancode_pager.screens.dialog import Viewer

    await app.push_screen_wait(Viewer(heading, content))


def _spending(totals: Spending) -> list[tuple[str, str]]:
    used = totals["tokens"]
    sources = sorted(totals["sources"].items(), key=lambda source: -source[1])
    cost = "unknown: a model has no price" if totals["cost"] is None else f"${totals['cost']:.4f}"
    return [
        ("Cost", cost),
        *((f"  {source}", f"${amount:.4f}") for source, amount in sources),
        ("Steps", f"{totals['steps']:,}"),
        ("Tokens", f"{used['input']:,} in ({used['cached']:,} cached), {used['output']:,} out"),
    ]


def table(heading: str, rows: Sequence[tuple[str, str]]) -> Block:
    def draw(width: int, _: bool) -> list[Strip]:
        column = min(width // 3, max(len(name) for name, _ in rows)) + 2
        drawn = [lines.line((heading, "bold"))]
        for name, text in rows:
            head = lines.padded(lines.fit(lines.line((name, "sky")), column - 1), column)
            drawn += lines.hanging(head, lines.paragraph(text, width - column))
        return drawn

    return Block(draw)
