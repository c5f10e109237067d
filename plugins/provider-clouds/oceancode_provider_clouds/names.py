"""This module tells which maker's model a cloud's id stands for."""

import re
from typing import NamedTuple

_WIRES = {"claude": "anthropic", "gpt": "openai", "gemini": "gemini"}
_MODEL = re.compile(r"(?<![a-z0-9])(?:(claude|gpt|gemini)-|o[1-9](?![a-z0-9])).*")
_CLAUDE_LINE = re.compile(r"(?<![a-z0-9])(?=(opus|sonnet|haiku|fable|mythos)(?![a-z]))")
_VERSION = re.compile(r"(-v\d+(:\w+)*|-\d+:\d+|@(default|latest))$")


class Name(NamedTuple):
    id: str
    """The cloud is sent this id."""
    wire: str
    """The maker's provider has this prefix. It is empty if the name tells of no maker."""
    original: str
    """The maker has this id for the model."""


def read_name(model: str) -> Name:
    """Read `ID`, or `ID=MODEL`, in which the user says what an opaque id stands for."""
    sent, _, stated = (part.strip() for part in model.partition("="))
    words = (stated or sent).rpartition("/")[2].lower().replace("_", "-")
    words = _VERSION.sub("", words).replace("@", "-")
    if not (found := _MODEL.search(words) or _MODEL.search(_CLAUDE_LINE.sub("claude-", words, 1))):
        return Name(sent, "", words)
    wire, original = _WIRES[found[1] or "gpt"], found[0]
    # People name a deployment with whichever of the dot and the dash they remember.
    if wire == "anthropic":
        return Name(sent, wire, original.replace(".", "-"))
    return Name(sent, wire, re.sub(r"^([a-z]+-\d)-(\d)(?![a-z0-9])", r"\1.\2", original))
