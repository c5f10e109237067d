"""`/review [BASE]`."""

from oceancode import CannotRun, CommandContext, SlashCommand
from oceancode_review.task import task_for


class ReviewCommand(SlashCommand):
    async def run(self, ctx: CommandContext) -> None:
        task = task_for(ctx.arguments.strip() or None)
        if not (ctx.project.root / ".git").exists():
            raise CannotRun(
                f"a review needs a git project, and {ctx.project.root} is in none;"
                " start in your project's folder, or run `git init` there"
            )
        # The mode is that of this prompt alone, so the next one can have the findings fixed.
        ctx.send({"type": "prompt", "text": task, "mode": "review-changes"})
