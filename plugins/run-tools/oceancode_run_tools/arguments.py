"""Checks that a text argument is not blank, which the tools' schemas do not."""

from oceancode import Json, ToolError


def non_blank(arguments: Json, name: str) -> str:
    text: str = arguments[name]
    if not text.strip():
        raise ToolError(f"`{name}` is empty")
    return text
