"""The `todo`, `question`, `recall` and `plan` tools."""

from oceancode import Json, Tool, ToolContext
from oceancode_run_tools.arguments import non_blank

_NOBODY_THERE = (
    "No user is here to answer. Decide for yourself, go on, and state the choice in your answer."
)


class Todo(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        return ctx.update_plan([{**row, "id": str(row["id"])} for row in arguments["rows"]])


class Question(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        options = [option for option in arguments.get("options", ()) if option.strip()]
        answer = await ctx.ask(non_blank(arguments, "question"), options)
        return _NOBODY_THERE if answer is None else f"The user answered: {answer}"


class Recall(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        return await ctx.recall(non_blank(arguments, "query"))


class Plan(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        path = ctx.propose_plan(arguments["topic"], arguments["markdown"])
        ctx.conclude({}, answer=str(path))
        return f"Saved as {path}."
