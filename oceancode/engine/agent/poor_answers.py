"""Tells an answer that only looks like the end of the work: an empty one, or a call as text."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from oceancode.engine.services.profiles import prompt_text
from oceancode.model.messages import Json
from oceancode.model.response import Response
from oceancode.records import record

_EXAMPLES = r"(?m)^ {0,3}>.*|(?<!`)`[^`\n]{1,300}`(?!`)"
"""A block quote, or code within a line, is how an answer speaks of a call without making it."""
_SOURCE_CODE = r"```(?!json|xml|text|tool)\w+\n(?! *(<|\[?NAME\b|\{\s*\"))(?s:.*?)(```|\Z)"
"""So is a block in some language, unless it starts as a call would."""

# In these patterns NAME stands for an offered tool, KEY for an argument of one, and ' for a quote.
_SURE_CALLS = (
    # <tool_call>, [TOOL_CALLS], <|python_tag|>
    r"<(\w+:)?(tool_calls?|function_calls?|tool_use|tool_code)>|\[TOOL_(CALLS|REQUEST)\]",
    r"<[|｜]{1,2}(tool.calls?|python_tag|DSML)|```tool_(code|call)",
    # <function=bash>, <invoke name="bash">, to=functions.bash
    r"<(\w+:)?(function|invoke|tool)( name)?='?NAME\b|\bto=functions\.NAME\b",
    # "name": "bash", "arguments": {…}, in either order
    r"'(name|tool|tool_name|function|action)'\s*:\s*'(functions\.)?NAME'\s*,"
    r"\s*'(arguments|parameters|args|params|\w{0,9}input)'\s*:",
    r"'(arguments|parameters|args)'\s*:[^`]{0,2000}?\}\s*,\s*'name'\s*:\s*'NAME'",
    # <read><path>
    r"<NAME>\s*<KEY>",
)
_LIKELY_CALLS = (
    # "tool": "read", "path": …
    r"'(name|tool|tool_name|function|action)'\s*:\s*'NAME'\s*,\s*'KEY'\s*:",
    # {"bash": {"command": …
    r"(?m:^)[ \[]{0,9}\{\s*'NAME'\s*:\s*\{\s*'KEY'",
    # bash(command="…"), bash {"command": …, <bash command=
    r"(?m:^)[ \[]{0,9}(functions\.)?NAME ?(\(\s*KEY='|\(?\{\s*'KEY')|<NAME KEY=",
    # A call of a tool that does not exist, alone or from a model that says it is acting.
    r"\A(?:\W*(json\W*)?|(?=(?s:.*?)\b(I.ll|I will|[Ll]et me)\b)(?s:.*?))"
    r"'name'\s*:\s*'[\w.-]+'\s*,\s*'(arguments|parameters)'\s*:\s*\{",
)
"""Ordinary code can look like these, so they count only until the model has made a real call."""


@record
class PoorAnswer:
    fault: str
    """What the model kept doing, in words for the user."""
    note: str
    """What the model is told."""


def poor_answer(
    response: Response, tools: Collection[Json], *, has_called: bool
) -> PoorAnswer | None:
    """Say what is wrong with a response that has no call, if anything is."""
    if not response.text and response.finish and response.finish.reason == "length":
        fault = "spent its whole output limit on thinking; lower the effort or raise max_output"
        return PoorAnswer(fault, prompt_text("only_thinking"))
    if not response.text:
        return PoorAnswer("gave no answer; go on, or try another model", prompt_text("empty"))
    patterns = _SURE_CALLS if has_called else (*_SURE_CALLS, *_LIKELY_CALLS)
    if tools and _holds_a_call(response.text, tools, patterns):
        fault = "wrote tool calls as text, and none was run; check that its server parses calls"
        return PoorAnswer(f"{fault}, or try another model", prompt_text("call_as_text"))
    return None


def _holds_a_call(text: str, tools: Collection[Json], patterns: Sequence[str]) -> bool:
    if not re.search(r"[<{(\[]|```|to=", text):  # Most answers need no pattern compiled.
        return False
    keys = {key for tool in tools for key in tool["parameters"].get("properties", ())}
    words = {"NAME": _any_of([tool["name"] for tool in tools]), "KEY": _any_of(keys), "'": "[\"']"}

    def filled(pattern: str) -> str:
        return re.sub("NAME|KEY|'", lambda found: words[found[0]], pattern)

    said = re.sub(_EXAMPLES, "", re.sub(filled(_SOURCE_CODE), "", text))
    return bool(re.search(filled("|".join(patterns)), said))


def _any_of(words: Collection[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words)))})"
