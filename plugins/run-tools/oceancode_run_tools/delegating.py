"""The `agent` and `workflow` tools, which hand a task to other agents."""

from oceancode import Json, Tool, ToolContext
from oceancode_run_tools.arguments import non_blank


class Agent(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        return await ctx.start_agent(
            non_blank(arguments, "task"),
            type=arguments.get("type") or None,
            background=arguments.get("background", False),
            resume=arguments.get("resume") or None,
        )


class Workflow(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        task = non_blank(arguments, "task")
        return await ctx.run_workflow(task, arguments["agents"], arguments["steps"])
