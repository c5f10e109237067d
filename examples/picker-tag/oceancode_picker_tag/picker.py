import re

from oceancode import Pick, PickContext, Picker


class Tag(Picker):
    async def pick(self, ctx: PickContext) -> Pick | None:
        for tag in re.findall(r"(?<!\S)#([\w-]+)", ctx.prompt.lower()):
            if tag in ctx.modes:
                return Pick(tag, label=f"#{tag}")
        return None
