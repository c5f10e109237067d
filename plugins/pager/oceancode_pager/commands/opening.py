"""Before the first prompt, the pager asks for trust, for a model, and about a waiting plan."""

from pathlib import Path

from oceancode import CannotRun
from oceancode_pager.commands import Context
from oceancode_pager.tasks import attempt


async def begin(ctx: Context) -> None:
    session, prompt = ctx.session, ctx.main.prompt
    launch = session.launch
    prompt.past_prompts = await session.client.query("prompts")
    # The command line's prompt waits in the draft, so that nothing below can lose it.
    images = (prompt.attachments.image(Path(path)) for path in launch.images)
    if draft := "".join(images) + prompt.attachments.shortened(launch.prompt):
        prompt.type_in(draft)
    if await session.client.query("withheld"):
        await trust(ctx)
    await session.first_status.wait()
    has_model = session.activity.status["model"] or await set_up_model(ctx)
    if launch.prompt and has_model:
        prompt.submit()
    else:
        offer_plan(ctx)


async def trust(ctx: Context) -> None:
    client = ctx.session.client
    if not (withheld := await client.query("withheld")):
        raise CannotRun("Nothing in this project waits for trust")
    title = "This project's files loosen your settings or reach out. Trust them?"
    options = "Trust this, until it changes", "Not now: go on without it"
    if await ctx.main.confirm("trust", title, *options, body="\n".join(withheld)) == 0:
        await client.query("trust")
        changed = "The files changed meanwhile, so they are not trusted; /trust shows them again"
        ctx.app.notify("Trusted" if client.project.trusted else changed)


async def set_up_model(ctx: Context) -> bool:
    from oceancode_pager.commands import setup

    return await setup.guide(ctx.app, ctx.session.client)


def offer_plan(ctx: Context) -> None:
    """Open the plan that waits for review, unless it was offered before or a run is under way."""
    activity = ctx.session.activity
    if activity.proposed_plan and not activity.plan_offered and not ctx.session.client.running:
        activity.plan_offered = True
        attempt(ctx.app, review_plan(ctx))


async def review_plan(ctx: Context) -> None:
    from oceancode_pager.screens.plan import PlanViewer

    if path := ctx.session.activity.proposed_plan:
        viewer = PlanViewer(Path(path), ctx.session, ctx.terminal, ctx.main.prompt.type_in)
        await ctx.app.push_screen_wait(viewer)
