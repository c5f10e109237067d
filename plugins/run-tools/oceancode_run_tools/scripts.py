"""`/abandon` and `/preflight`."""

from oceancode import CommandContext, SlashCommand


class Abandon(SlashCommand):
    async def run(self, ctx: CommandContext) -> None:
        ctx.send({"type": "abandon"})
        ctx.say("Given up. Its changes stay; /undo takes them back.")


class Preflight(SlashCommand):
    async def run(self, ctx: CommandContext) -> None:
        ctx.send({"type": "show_preflight"})
        ctx.say("The next script mode shows its card before it starts.")
