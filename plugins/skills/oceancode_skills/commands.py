"""Turns a Markdown file or a skill into a slash command that sends its text as the prompt."""

import re
from functools import partial

from oceancode import CannotRun, CommandContext, CommandSpec, Project, SlashCommand
from oceancode_skills import front_matter, library
from oceancode_skills.arguments import fill, note_on_commands, with_variables
from oceancode_skills.attachments import Attachments
from oceancode_skills.folders import CLAUDE, OURS
from oceancode_skills.library import Entry
from oceancode_skills.tool import instructions

_LONGEST_SUMMARY = 200
_MOST_STACKED = 6


def commands(project: Project) -> list[CommandSpec]:
    specs: list[CommandSpec] = []
    offered: dict[str, Entry] = {}
    for name, entry in library.by_slash_name(project).items():
        try:
            document = entry.read()
        except CannotRun as error:
            # The command is still listed, so that using it shows the cause.
            summary, usage = str(error), ""
        else:
            if not document.flag("user-invocable", default=True):
                continue
            summary, usage = document.description, document.get("argument-hint")
        offered[name] = entry
        target = partial(SendFile, entry, offered)
        specs.append(CommandSpec(name, target, summary[:_LONGEST_SUMMARY], usage))
    return specs


class SendFile(SlashCommand):
    def __init__(self, entry: Entry, offered: dict[str, Entry]) -> None:
        self._entry, self._offered = entry, offered

    async def run(self, ctx: CommandContext) -> None:
        entries, arguments = self._stacked(ctx.arguments)
        attachments, texts, mode = Attachments(ctx), [], ""
        for entry in entries:
            document = entry.read()
            if warning := front_matter.warning(entry, document):
                ctx.warn(warning)
            template = document.body or document.description
            template = with_variables(template, entry, ctx.session_id, ctx.effort)
            text = fill(attachments.resolve(template, entry), arguments, entry, document)
            text += note_on_commands(template)
            texts.append(instructions(entry, text) if entry.is_skill else text)
            # In other agents' files, `mode` means something else.
            mode = document.get("mode") if entry.folder.agent == OURS else ""
        if not (text := "\n\n".join(texts).strip() + attachments.text):
            raise CannotRun(f"/{ctx.name} says nothing without arguments; give some")
        ctx.send({"type": "prompt", "text": text, "mode": mode or None})

    def _stacked(self, arguments: str) -> tuple[list[Entry], str]:
        """In Claude Code, `/test /fix 12` sends both files, each with the argument 12."""
        entries = [self._entry]
        while self._entry.folder.agent == CLAUDE and len(entries) < _MOST_STACKED:
            typed = re.match(r"/([\w:.-]+)(?:\s+|\Z)", arguments)
            entry = self._offered.get(typed[1].lower()) if typed else None
            if not (typed and entry and entry.folder.agent == CLAUDE):
                break
            entries.append(entry)
            arguments = arguments[typed.end() :]
        return entries, arguments
