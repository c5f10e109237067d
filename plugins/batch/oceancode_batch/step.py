"""A step of the batch's own, as a tool, so that it runs under a session's rules and sandbox."""

import asyncio
from collections.abc import Awaitable, Callable

from oceancode import Json, Tool, ToolContext, ToolHook, ToolHookSpec, ToolSpec, hookimpl

TOOL = "batch_step"


class Step:
    """This is a plugin. Its tool is withdrawn once it has been used, so no model sees it."""

    def __init__(self, work: Callable[[ToolContext], Awaitable[Json]]) -> None:
        self._work = work
        self.done: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    @hookimpl
    def oceancode_tools(self) -> list[ToolSpec]:
        work, done = self._work, self.done

        class Once(Tool):
            async def run(self, ctx: ToolContext, arguments: Json) -> str:
                try:
                    done.set_result(await work(ctx))
                except Exception as error:
                    done.set_exception(error)
                return ""

        return [ToolSpec(TOOL, Once, "A step of the batch.")]

    @hookimpl
    def oceancode_tool_hooks(self) -> list[ToolHookSpec]:
        done = self.done

        class Withdrawn(ToolHook):
            def offers(self, tool: str) -> bool:
                return not (tool == TOOL and done.done())

        return [ToolHookSpec(TOOL, Withdrawn)]
