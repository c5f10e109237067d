"""Picks a mode by fixed rules. The first rule that fits, and whose mode can run here, wins."""

from oceancode import Pick, PickContext, Picker
from oceancode_picker_rules import features

MANY = 3
SHORT = 100


class Rules(Picker):
    async def pick(self, ctx: PickContext) -> Pick | None:
        prompt = ctx.prompt.strip()
        prose = features.prose(prompt)
        parts = max(len(features.file_paths(prose)), features.list_lines(prose))
        is_short = len(prompt) <= SHORT and len(prompt.splitlines()) == 1
        for fits, mode, why in (
            (parts >= MANY, "orchestrate", "many parts"),
            (features.has_finish_line(prose), "goal", "finish line"),
            (is_short and not features.has_question(prose), "solo", "short task"),
            (True, "model", "open task"),
        ):
            if fits and mode in ctx.modes:
                return Pick(mode, f"rules: {why}")
        return None
