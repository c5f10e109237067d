"""These commands send the lead a prompt that is not simply the draft's text."""

from oceancode import CannotRun
from oceancode_pager import queued
from oceancode_pager.commands import Context


async def task(ctx: Context, text: str, mode: str | None = None) -> None:
    """Send the task that followed a command's name, with the images that it names."""
    images = ctx.main.prompt.attachments.images(text)
    await ctx.session.until_stopped()
    ctx.session.client.send({"type": "prompt", "text": text, "images": images, "mode": mode})


async def the_queue(ctx: Context) -> None:
    """Start the prompts that a stopped run has left waiting."""
    session, prompt = ctx.session, ctx.main.prompt
    await session.until_stopped()
    client = session.client
    waiting = queued.for_the_lead(client, set((await client.query("overview"))["queued"]))
    # A second Enter, here or in another pager, finds the run under way.
    if not waiting or client.running:
        return
    # A run first reads the waiting prompts that have no mode, so the last of them must start it.
    first = next(iter(waiting))
    chosen = first if waiting[first].mode else [k for k in waiting if not waiting[k].mode][-1]
    whole = waiting[chosen]
    images = [str(prompt.attachments.saved(each)) for each in whole.images]
    client.send({"type": "stop", "id": chosen})
    try:
        client.send({"type": "prompt", "text": whole.text, "images": images, "mode": whole.mode})
    except CannotRun:
        prompt.bring_back(whole)
        raise
    ctx.main.expect_routing(whole.as_typed(client))
