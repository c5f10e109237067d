"""This module has the model say what a prompt asks for, by choosing from fixed answers.

A wrong write is worse than a missed one, and a small model leans towards writing. So a file is
written only if two differently worded questions agree, and any doubt ends in an answer in words.
The model sees only the prompt here, so nothing in a file can talk it into a write.
"""

import math
from itertools import permutations

from oceancode_provider_local.small.asking import Asker
from oceancode_provider_local.small.turn import File, Turn

WRITING = ("fix", "edit", "create")

_ODDS = 2
"""A "Yes" counts only if the model finds it this many times as likely as "No"."""


async def action(model: Asker, turn: Turn) -> str:
    """Return `explain`, `shell` or one of `WRITING`. An earlier prompt has no say in this."""
    return await model.choose("action", turn.prompt, ["explain", *WRITING, "shell"]) or "explain"


async def targets(model: Asker, turn: Turn, action: str) -> list[File]:
    """Return the files to write, or none unless the model is sure that it was told to write."""
    if not await _is_sure(model, "told", turn):
        return []
    new = [file for file in turn.files if file.missing and action == "create"]
    named = {file.name: file for file in new or turn.files}
    if len(named) == 1:
        return list(named.values())
    lists = (each for size in range(len(named)) for each in permutations(named, size + 1))
    reply = await model.choose("which", turn.task, [", ".join(each) for each in lists])
    return [named[name] for name in reply.split(", ")] if reply else []


async def may_shrink(model: Asker, turn: Turn) -> bool:
    return await _is_sure(model, "shrink", turn)


async def _is_sure(model: Asker, prompt: str, turn: Turn) -> bool:
    bias = [["No", math.log(_ODDS)]]
    return await model.choose(prompt, turn.prompt, ["Yes", "No"], logit_bias=bias) == "Yes"
