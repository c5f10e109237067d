"""Tells an answer that only looks like the end of the work: an empty one, or a call as text."""

from __future__ import annotations

import re
from collections.abc import Collection

from oceancode.engine.services.profiles import prompt_text
from oceancode.model.messages import Json
from oceancode.model.response import Response
from oceancode.records import record

_EXAMPLES = r"(?m)^ {0,3}>.*|(?<!`)`[^`\n]{1,300}`(?!`)"
"""A block quote, or code within a line, is how an answer speaks of a call without making it."""
_CALL_MARKS = (
    r"<(\w+:)?(tool_calls?|function_calls?|tool_use|tool_code)>|\[TOOL_(CALLS|REQUEST)\]"
    r"|<[|｜]{1,2}(tool.calls?|python_tag|DSML)|```tool_(code|call)"
)
_CALLS_BY_NAME = (
    r"""<(\w+:)?(function|invoke|tool)( name)?=["']?NAME\b""",
    r"\bto=functions\.NAME\b",
    r"""["'](name|tool|tool_name|function|action)["']\s{0,9}:\s{0,9}["'](functions\.)?NAME["']"""
    r"""\s{0,40},\s{0,40}["'](arguments|parameters|args|params|\w{0,9}input|KEY)["']\s{0,9}:""",
    r"""["'](arguments|parameters|args)["']\s{0,9}:[^`]{0,2000}?\}\s{0,40},\s{0,40}"""
    r"""["']name["']\s{0,9}:\s{0,9}["']NAME["']""",
    r"""(?m:^)[ \[]{0,9}\{\s{0,40}["']NAME["']\s{0,9}:\s{0,9}\{\s{0,40}["']KEY["']""",
    r"""(?m:^)[ \[]{0,9}(functions\.)?NAME ?(\(\s{0,40}KEY=["']|\(?\{\s{0,40}["']KEY["'])""",
    r"<NAME>\s{0,40}<KEY>|<NAME KEY=",
)
"""NAME stands for a tool that is offered, and KEY for an argument of one."""


@record
class PoorAnswer:
    fault: str
    """What the model kept doing, in words for the user."""
    note: str
    """What the model is told."""


def poor_answer(response: Response, tools: Collection[Json]) -> PoorAnswer | None:
    """Say what is wrong with a response that has no call, if anything is."""
    if not response.text and response.finish and response.finish.reason == "length":
        fault = "spent its whole output limit on thinking; lower the effort or raise max_output"
        return PoorAnswer(fault, prompt_text("only_thinking"))
    if not response.text:
        return PoorAnswer("gave no answer; go on, or try another model", prompt_text("empty"))
    if tools and holds_a_call(response.text, tools):
        fault = "wrote tool calls as text, and none was run; check that its server parses calls"
        return PoorAnswer(f"{fault}, or try another model", prompt_text("call_as_text"))
    return None


def holds_a_call(text: str, tools: Collection[Json]) -> bool:
    if not re.search(r"[<{(\[]|```|to=", text):  # Most answers need no pattern compiled.
        return False
    keys = {key for tool in tools for key in tool["parameters"].get("properties", ())}
    pattern = re.sub(
        "NAME|KEY",
        lambda found: _any_of([t["name"] for t in tools] if found[0] == "NAME" else keys),
        "|".join((_CALL_MARKS, *_CALLS_BY_NAME)),
    )
    return bool(re.search(pattern, re.sub(_EXAMPLES, "", text)))


def _any_of(words: Collection[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words)))})"
